#include "symbols/dwarf/functions.h"

#include "support/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/lines.h"

/* Against references that go round in a circle. */
enum {
	MOST_ORIGINS = 8,
	MOST_SCOPES = 16,
};

/** A function's own entry, or that of a call inlined into it. */
struct instance {
	uint32_t entry;
	uint32_t caller; /**< An instance, or 0. */
};

/** The ranges of the instances in one function. Callers come before the calls in them. */
struct body {
	uint32_t root;
	uint32_t first_range, range_count;
};

struct clew_functions {
	clew_ranges code;   /**< To the entries of functions. */
	clew_ranges scopes; /**< From offsets in the unit to the entry of the innermost C++ scope. */

	struct clew_table body_ids; /**< By entry, from 1. */
	CLEW_VECTOR(struct body) bodies;
	CLEW_VECTOR(struct instance) instances; /**< From 1. */
	clew_ranges instance_code;

	struct clew_table name_ids; /**< By entry, from 1. */
	CLEW_VECTOR(char *) qualified_names;
};

void clew_functions_destroy(struct clew_functions *functions)
{
	if (!functions)
		return;
	CLEW_EACH(name, &functions->qualified_names)
		free(*name);
	CLEW_RELEASE(&functions->code);
	CLEW_RELEASE(&functions->scopes);
	CLEW_RELEASE(&functions->bodies);
	CLEW_RELEASE(&functions->instances);
	CLEW_RELEASE(&functions->instance_code);
	CLEW_RELEASE(&functions->qualified_names);
	clew_table_cleanup(&functions->body_ids);
	clew_table_cleanup(&functions->name_ids);
	free(functions);
}

static void read_ranges(struct clew_reader *r, const struct clew_unit *unit, struct clew_abbreviation kind,
			uint32_t value, clew_ranges *ranges)
{
	struct clew_entry entry;
	entry.kind = kind;
	clew_read_entry_values(r, unit->abbreviations, &entry);
	if (!r->failed)
		clew_unit_add_ranges(unit, &entry, value, ranges);
}

static bool is_scope(uint16_t tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

/** An entry whose children are being read. */
struct parent {
	uint32_t scope;	      /**< Its place in the scopes, from 1; or 0. */
	bool has_unqualified; /**< A function below it has no mangled name. */
};

typedef CLEW_VECTOR(struct parent) parent_stack;

/** Nearly all scopes hold only functions with mangled names, and are not kept. */
static void close_parent(clew_ranges *scopes, parent_stack *parents, size_t end)
{
	struct parent closed = parents->items[--parents->count];
	if (closed.has_unqualified && parents->count)
		CLEW_LAST(parents).has_unqualified = true;
	if (closed.scope && closed.has_unqualified)
		scopes->items[closed.scope - 1].size =
			(uint32_t)(end - scopes->items[closed.scope - 1].start);
	else if (closed.scope)
		scopes->count = closed.scope - 1;
}

static void index_functions(struct clew_unit *unit, struct clew_functions *functions)
{
	CLEW_AUTO(vector) parent_stack parents = { 0 };
	struct clew_reader r = clew_reader_at(unit->bytes, unit->root);
	do {
		uint32_t offset = (uint32_t)r.pos;
		struct clew_abbreviation kind = clew_read_entry_kind(&r, unit->abbreviations);
		if (kind.tag == DW_TAG_subprogram && clew_kind_has_code(kind))
			read_ranges(&r, unit, kind, offset, &functions->code);
		else
			clew_skip_entry_values(&r, unit->abbreviations, kind);
		if (parents.count && !kind.tag)
			close_parent(&functions->scopes, &parents, r.pos);
		else if (parents.count && kind.tag == DW_TAG_subprogram)
			CLEW_LAST(&parents).has_unqualified |= clew_kind_has(kind, CLEW_AT_NAME) &&
							       !clew_kind_has(kind, CLEW_AT_LINKAGE_NAME);
		if (!kind.has_children)
			continue;
		bool opens_scope = unit->may_be_cplusplus && is_scope(kind.tag);
		if (opens_scope)
			CLEW_PUSH(&functions->scopes, { .start = r.pos, .value = offset });
		CLEW_PUSH(&parents, { .scope = opens_scope ? (uint32_t)functions->scopes.count : 0 });
	} while (parents.count); // A failed reader ends every list.
	clew_ranges_flatten(&functions->code);
	clew_ranges_flatten(&functions->scopes);
}

static struct clew_functions *functions_of(struct clew_unit *unit)
{
	if (!unit->functions) {
		unit->functions = CLEW_NEW(struct clew_functions);
		CLEW_PUSH(&unit->functions->instances, { 0 });
		index_functions(unit, unit->functions);
	}
	return unit->functions;
}

static uint32_t add_instance(struct clew_functions *functions, uint32_t entry, uint32_t caller)
{
	CLEW_PUSH(&functions->instances, { entry, caller });
	return (uint32_t)functions->instances.count - 1;
}

static struct body index_body(struct clew_unit *unit, uint32_t function)
{
	struct clew_functions *functions = unit->functions;
	struct body body = { .root = add_instance(functions, function, 0),
			     .first_range = (uint32_t)functions->instance_code.count };
	CLEW_AUTO(vector) clew_u32_vector callers = { 0 };
	struct clew_reader r = clew_reader_at(unit->bytes, function);
	do {
		uint32_t offset = (uint32_t)r.pos;
		struct clew_abbreviation kind = clew_read_entry_kind(&r, unit->abbreviations);
		uint32_t instance = callers.count ? CLEW_LAST(&callers) : body.root;
		if (kind.tag == DW_TAG_inlined_subroutine) {
			instance = add_instance(functions, offset, instance);
			read_ranges(&r, unit, kind, instance, &functions->instance_code);
		} else {
			clew_skip_entry_values(&r, unit->abbreviations, kind);
		}
		if (kind.has_children)
			CLEW_PUSH(&callers, instance);
		else if (!kind.tag && callers.count)
			callers.count--;
	} while (callers.count);
	body.range_count = (uint32_t)functions->instance_code.count - body.first_range;
	return body;
}

/** Returns 0 if no function holds @p address. */
static uint32_t innermost_instance(struct clew_unit *unit, uint64_t address)
{
	struct clew_functions *functions = functions_of(unit);
	const struct clew_interval *function = clew_ranges_find(&functions->code, address);
	if (!function)
		return 0;
	uint32_t id = clew_table_get(&functions->body_ids, function->value);
	if (!id) {
		CLEW_PUSH(&functions->bodies, index_body(unit, function->value));
		id = (uint32_t)functions->bodies.count;
		clew_table_set(&functions->body_ids, function->value, id);
	}
	struct body body = functions->bodies.items[id - 1];
	for (uint32_t i = body.range_count; i--;) {
		const struct clew_interval *range = &functions->instance_code.items[body.first_range + i];
		if (clew_range_holds(range, address))
			return range->value;
	}
	return body.root;
}

struct declaration {
	const char *name;
	bool is_mangled;
	uint16_t tag;
	struct clew_entry_place place; /**< Of the last origin, which stands in its scope. */
};

/** A linkage name that is not mangled is an assembler label, such as glibc's __GI_strlen. */
static struct declaration declaration_of(struct clew_entry_place place)
{
	struct declaration found = { 0 };
	struct clew_entry entry;
	for (unsigned hops = 0; hops < MOST_ORIGINS && clew_read_entry(place, &entry); hops++) {
		const char *linkage =
			clew_unit_string(place.unit, clew_entry_value(&entry, CLEW_AT_LINKAGE_NAME));
		if (linkage && (clew_starts_with(linkage, "_Z") || clew_starts_with(linkage, "_R")))
			return (struct declaration){ linkage, true, entry.kind.tag, place };
		const char *name = clew_unit_string(place.unit, clew_entry_value(&entry, CLEW_AT_NAME));
		found = (struct declaration){ found.name ? found.name : name, false, entry.kind.tag, place };
		place = clew_unit_reference(place.unit, clew_entry_value(&entry, CLEW_AT_ORIGIN));
	}
	return found;
}

static const struct clew_interval *scope_around(struct declaration declaration)
{
	struct clew_unit *unit = declaration.place.unit;
	if (declaration.is_mangled || !unit || !unit->may_be_cplusplus)
		return NULL;
	return clew_ranges_find(&functions_of(unit)->scopes, declaration.place.offset);
}

static void put_qualified(clew_buffer *buffer, struct declaration declaration, unsigned depth)
{
	const struct clew_interval *scope = depth < MOST_SCOPES ? scope_around(declaration) : NULL;
	if (scope) {
		put_qualified(
			buffer,
			declaration_of((struct clew_entry_place){ declaration.place.unit, scope->value }),
			depth + 1);
		clew_put_text(buffer, "::");
	}
	if (declaration.name)
		clew_put_demangled(buffer, declaration.name);
	else
		clew_put_text(buffer, declaration.tag == DW_TAG_namespace ? "(anonymous namespace)"
									  : "{unnamed type}");
}

/** GCC gives no mangled name to a function with internal linkage, such as a lambda's operator(). */
static const char *name_of(struct clew_entry_place place)
{
	struct declaration declaration = declaration_of(place);
	if (!declaration.name || !scope_around(declaration))
		return declaration.name;
	struct clew_functions *functions = declaration.place.unit->functions;
	uint32_t id = clew_table_get(&functions->name_ids, declaration.place.offset);
	if (!id) {
		clew_buffer name = { 0 };
		put_qualified(&name, declaration, 0);
		CLEW_PUSH(&functions->qualified_names, clew_buffer_text(&name));
		id = (uint32_t)functions->qualified_names.count;
		clew_table_set(&functions->name_ids, declaration.place.offset, id);
	}
	return functions->qualified_names.items[id - 1];
}

static struct clew_source_frame call_site_of(struct clew_entry_place place)
{
	struct clew_entry entry;
	if (!clew_read_entry(place, &entry) || !clew_kind_has(entry.kind, CLEW_AT_CALL_FILE))
		return (struct clew_source_frame){ 0 };
	return (struct clew_source_frame){
		.file = clew_unit_file(place.unit, entry.values[CLEW_AT_CALL_FILE].number),
		.line = (uint32_t)clew_entry_value(&entry, CLEW_AT_CALL_LINE).number
	};
}

void clew_unit_frames(struct clew_unit *unit, uint64_t address, clew_source_frames *frames)
{
	struct clew_source_frame frame = clew_unit_line(unit, address);
	uint32_t next = innermost_instance(unit, address);
	if (!next && frame.file)
		CLEW_PUSH(frames, frame);
	while (next) {
		struct instance instance = unit->functions->instances.items[next];
		struct clew_entry_place place = { unit, instance.entry };
		frame.name = name_of(place);
		CLEW_PUSH(frames, frame);
		frame = call_site_of(place);
		next = instance.caller;
	}
}
