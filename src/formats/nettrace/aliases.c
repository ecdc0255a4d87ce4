#include "formats/nettrace/aliases.h"

#include <inttypes.h>

#include "formats/json_writer.h"
#include "profile/names.h"

/* Code keeps its layout below CODE_LIMIT. A module that does not fit there gets pseudo-addresses. */
#define CODE_LIMIT UINT64_C(0xc0000000)
#define ADDRESS_LIMIT UINT64_C(0xffff0000)

enum {
	FIRST_ADDRESS = 1 << 16,
	FIRST_REGION_SIZE = 1 << 12,
	FIRST_BLOCK_SIZE = 8,
	MOST_DETAIL_BYTES = 1 << 15,
};

/**
 * TraceEvent loses the module of a symbol that is older than the process's mapping. So the first process
 * to map a region has the symbols as they come, under one mapping id. All others share a second id, whose
 * symbols are written at the end.
 */
struct region {
	uint32_t module, start, size;
	uint64_t file_offset;
	bool has_metadata, is_shared;
	uint32_t last_process; /**< Plus one. */
};

struct symbol {
	struct clew_alias start;
	uint32_t size;
	uint32_t subject; /**< A function; in the truncated region, a frame. */
};

/** Pseudo-addresses that are handed out in turn. Each pool that follows another is twice as large. */
struct pool {
	uint32_t region, next, end, size;
};

struct module_state {
	uint32_t code_region;
	struct pool pool;
};

struct function_state {
	bool has_code_symbol;
	struct pool pool; /**< One symbol covers it. */
};

struct clew_aliases {
	const struct clew_profile *profile;
	struct clew_encoder *encoder;
	CLEW_VECTOR(struct clew_alias) frames;
	CLEW_VECTOR(struct region) regions; /**< From 1. */
	CLEW_VECTOR(struct module_state) modules;
	CLEW_VECTOR(struct function_state) functions;
	CLEW_VECTOR(struct symbol) symbols;
	clew_u32_vector unnamed_frames;
	uint32_t truncated_region, symbol_count, file_count;
	uint64_t next_address;
	struct clew_table used_code, mapped, file_ids;
	clew_buffer name, details;
	uint64_t previous_alias, previous_address; /**< In the details. */
};

struct clew_aliases *clew_aliases_create(const struct clew_profile *profile, struct clew_encoder *encoder)
{
	struct clew_aliases *aliases = CLEW_NEW(struct clew_aliases);
	aliases->profile = profile;
	aliases->encoder = encoder;
	aliases->next_address = FIRST_ADDRESS;
	CLEW_PUSH(&aliases->regions, { 0 });
	return aliases;
}

void clew_aliases_destroy(struct clew_aliases *aliases)
{
	CLEW_RELEASE(&aliases->frames);
	CLEW_RELEASE(&aliases->regions);
	CLEW_RELEASE(&aliases->modules);
	CLEW_RELEASE(&aliases->functions);
	CLEW_RELEASE(&aliases->symbols);
	CLEW_RELEASE(&aliases->unnamed_frames);
	CLEW_RELEASE(&aliases->name);
	CLEW_RELEASE(&aliases->details);
	clew_table_cleanup(&aliases->used_code);
	clew_table_cleanup(&aliases->mapped);
	clew_table_cleanup(&aliases->file_ids);
	free(aliases);
}

static void put_string(struct clew_aliases *aliases, uint32_t id)
{
	struct clew_string string = clew_strings_get(&aliases->profile->strings, id);
	clew_encoder_text(aliases->encoder, string.text, string.length);
}

static uint32_t reserve(struct clew_aliases *aliases, uint64_t size)
{
	uint64_t start = aliases->next_address;
	// Each starts on a page of its own, as a real mapping does.
	aliases->next_address += (size / CLEW_ENCODER_PAGE_SIZE + 1) * CLEW_ENCODER_PAGE_SIZE;
	return (uint32_t)start;
}

static void write_mapping_metadata(struct clew_aliases *aliases, uint32_t id,
				   const struct clew_module *module)
{
	CLEW_AUTO(free) char *start = clew_format("0x%" PRIx64, module->start);
	CLEW_AUTO(free) char *offset = clew_format("0x%" PRIx64, module->file_offset);
	aliases->name.count = 0;
	CLEW_AUTO(json) struct clew_json *json = clew_json_create(&aliases->name);
	clew_json_open_object(json);
	clew_json_member_text(json, "type", "ELF");
	clew_json_member_text(json, "build_id", clew_profile_text(aliases->profile, module->build_id));
	clew_json_member_text(json, "debug_link", clew_profile_text(aliases->profile, module->debug_link));
	clew_json_member_text(json, "p_vaddr", start);
	clew_json_member_text(json, "p_offset", offset);
	clew_json_close_object(json);
	clew_encoder_number(aliases->encoder, id);
	clew_encoder_text(aliases->encoder, aliases->name.items, aliases->name.count);
	clew_encoder_text(aliases->encoder, "", 0);
	clew_encoder_system_event(aliases->encoder, SYSTEM_MAPPING_METADATA);
}

static uint32_t add_region(struct clew_aliases *aliases, uint32_t module_id, uint64_t size, bool is_code)
{
	struct clew_encoder *encoder = aliases->encoder;
	const struct clew_module *module = &aliases->profile->modules.items[module_id];
	struct region region = { .module = module_id,
				 .start = reserve(aliases, size),
				 .size = (uint32_t)size };
	uint32_t id = (uint32_t)aliases->regions.count;
	if (is_code) {
		uint64_t lead = module->start % CLEW_ENCODER_PAGE_SIZE;
		region.file_offset = module->file_offset - CLEW_MIN(lead, module->file_offset);
		region.has_metadata = module->build_id;
	}
	CLEW_PUSH(&aliases->regions, region);
	clew_encoder_number(encoder, region.start);
	clew_encoder_number(encoder, region.size);
	clew_encoder_number(encoder, is_code);
	clew_encoder_number(encoder, module_id != 0);
	put_string(aliases, module->path);
	put_string(aliases, module->build_id);
	put_string(aliases, module->debug_link);
	clew_encoder_number(encoder, module->kind);
	clew_encoder_number(encoder, module->start);
	clew_encoder_number(encoder, module->end);
	clew_encoder_number(encoder, module->file_offset);
	clew_encoder_own_event(encoder, OWN_REGION, 0);
	if (region.has_metadata)
		write_mapping_metadata(aliases, id, module);
	return id;
}

static uint32_t mapping_id(uint32_t region, bool is_shared)
{
	return region * 2 + is_shared;
}

void clew_aliases_map(struct clew_aliases *aliases, uint32_t id, uint32_t process)
{
	struct region *region = &aliases->regions.items[id];
	if (!id || region->last_process == process + 1)
		return;
	bool is_first = !region->last_process;
	region->last_process = process + 1;
	if (clew_table_get(&aliases->mapped, clew_pair(process, id)))
		return;
	clew_table_set(&aliases->mapped, clew_pair(process, id), true);
	struct clew_encoder *encoder = aliases->encoder;
	region->is_shared = !is_first;
	clew_encoder_number(encoder, mapping_id(id, region->is_shared));
	clew_encoder_number(encoder, region->start);
	clew_encoder_number(encoder, (uint64_t)region->start + region->size);
	clew_encoder_number(encoder, region->file_offset);
	if (id == aliases->truncated_region)
		clew_encoder_text(encoder, "[truncated]", strlen("[truncated]"));
	else
		put_string(aliases, aliases->profile->modules.items[region->module].path);
	clew_encoder_number(encoder, region->has_metadata ? id : 0);
	clew_encoder_system_event(encoder, SYSTEM_MAPPING);
}

static const char *reason_words(uint32_t frame)
{
	if (!frame)
		return "too deep";
	return frame == CLEW_FRAME_BROKEN_UNEXPLAINED ? "unexplained" : clew_verdict_words(frame);
}

static void write_symbol(struct clew_aliases *aliases, const struct symbol *symbol, bool is_shared)
{
	clew_buffer *name = &aliases->name;
	name->count = 0;
	if (symbol->start.region == aliases->truncated_region)
		clew_put_text(name, reason_words(symbol->subject));
	else
		clew_put_function_name(name, aliases->profile, symbol->subject);
	if (clew_symbol_is_padded((struct clew_string){ name->items, name->count }))
		clew_put_byte(name, ' ');
	struct clew_encoder *encoder = aliases->encoder;
	clew_encoder_number(encoder, ++aliases->symbol_count);
	clew_encoder_number(encoder, mapping_id(symbol->start.region, is_shared));
	clew_encoder_number(encoder, symbol->start.address);
	clew_encoder_number(encoder, symbol->start.address + symbol->size - 1);
	clew_encoder_text(encoder, name->items, name->count);
	uint64_t ticks = encoder->ticks;
	encoder->ticks = CLEW_MAX(ticks, encoder->highest_ticks);
	clew_encoder_system_event(encoder, SYSTEM_SYMBOL);
	encoder->ticks = ticks;
}

static void add_symbol(struct clew_aliases *aliases, struct symbol symbol)
{
	CLEW_PUSH(&aliases->symbols, symbol);
	write_symbol(aliases, &symbol, false);
}

static void write_function(struct clew_aliases *aliases, struct clew_alias start, uint64_t size, uint32_t id)
{
	const struct clew_function *function = &aliases->profile->functions.items[id];
	if (function->name || function->size)
		add_symbol(aliases, (struct symbol){ start, (uint32_t)size, id });
}

static struct clew_alias alias_in_truncated(struct clew_aliases *aliases, uint32_t frame)
{
	if (!aliases->truncated_region)
		aliases->truncated_region = add_region(aliases, 0, CLEW_FRAME_FIRST_ORDINARY, false);
	uint32_t region = aliases->truncated_region;
	struct clew_alias alias = { aliases->regions.items[region].start + frame, region };
	add_symbol(aliases, (struct symbol){ alias, 1, frame });
	if (frame) {
		clew_encoder_number(aliases->encoder, alias.address);
		clew_encoder_number(aliases->encoder, frame);
		clew_encoder_own_event(aliases->encoder, OWN_VERDICT, 0);
	}
	return alias;
}

/** The frame's own place in a copy of its module's layout, or no address if it cannot have that. */
static struct clew_alias alias_in_code(struct clew_aliases *aliases, const struct clew_frame *frame)
{
	const struct clew_function *function = &aliases->profile->functions.items[frame->function];
	const struct clew_module *module = &aliases->profile->modules.items[function->module];
	bool in_module = frame->address && frame->address >= module->start && frame->address < module->end;
	bool in_function = frame->address - function->start < function->size &&
			   function->start >= module->start &&
			   function->size <= module->end - function->start;
	if (frame->inlined || !in_module || (!in_function && (function->name || function->size)))
		return (struct clew_alias){ 0 };

	uint64_t first_page = module->start - module->start % CLEW_ENCODER_PAGE_SIZE;
	uint64_t size = module->end - first_page;
	struct module_state *state = CLEW_AT(&aliases->modules, function->module);
	if (!state->code_region && size < CODE_LIMIT && aliases->next_address + size < CODE_LIMIT)
		state->code_region = add_region(aliases, function->module, size, true);
	if (!state->code_region)
		return (struct clew_alias){ 0 };

	uint64_t bias = aliases->regions.items[state->code_region].start - first_page;
	struct clew_alias alias = { (uint32_t)(frame->address + bias), state->code_region };
	if (clew_table_get(&aliases->used_code, alias.address))
		return (struct clew_alias){ 0 };
	clew_table_set(&aliases->used_code, alias.address, true);
	bool *has_symbol = &CLEW_AT(&aliases->functions, frame->function)->has_code_symbol;
	if (!*has_symbol)
		write_function(aliases,
			       (struct clew_alias){ (uint32_t)(function->start + bias), alias.region },
			       function->size, frame->function);
	*has_symbol = true;
	return alias;
}

static struct clew_alias take(struct pool *pool, uint32_t count)
{
	pool->next += count;
	return (struct clew_alias){ pool->next - count, pool->region };
}

static void refill(struct pool *pool, struct clew_alias start, uint32_t size)
{
	*pool = (struct pool){ start.region, start.address, start.address + size, size };
}

static struct clew_alias take_from_module(struct clew_aliases *aliases, uint32_t module, uint32_t count)
{
	struct pool *pool = &CLEW_AT(&aliases->modules, module)->pool;
	if (pool->end - pool->next < count) {
		uint32_t size = CLEW_MAX(CLEW_MAX(pool->size * 2, count), FIRST_REGION_SIZE);
		uint32_t region = add_region(aliases, module, size, false);
		refill(pool, (struct clew_alias){ aliases->regions.items[region].start, region }, size);
	}
	return take(pool, count);
}

static struct clew_alias take_from_function(struct clew_aliases *aliases, uint32_t id)
{
	const struct clew_function *function = &aliases->profile->functions.items[id];
	struct pool *pool = &CLEW_AT(&aliases->functions, id)->pool;
	if (pool->next == pool->end) {
		uint32_t size = CLEW_MAX(pool->size * 2, FIRST_BLOCK_SIZE);
		struct clew_alias start = id ? take_from_module(aliases, function->module, size)
					     : (struct clew_alias){ reserve(aliases, size), 0 };
		refill(pool, start, size);
		write_function(aliases, start, size, id);
	}
	return take(pool, 1);
}

static uint32_t source_file_id(struct clew_aliases *aliases, uint32_t file)
{
	uint32_t id = clew_table_get(&aliases->file_ids, file);
	if (id || !file)
		return id;
	clew_table_set(&aliases->file_ids, file, id = ++aliases->file_count);
	clew_encoder_number(aliases->encoder, id);
	put_string(aliases, file);
	clew_encoder_own_event(aliases->encoder, OWN_SOURCE_FILE, 0);
	return id;
}

static void flush_details(struct clew_aliases *aliases)
{
	if (!aliases->details.count)
		return;
	clew_encoder_text(aliases->encoder, aliases->details.items, aliases->details.count);
	clew_encoder_own_event(aliases->encoder, OWN_FRAMES, 0);
	aliases->details.count = 0;
	aliases->previous_alias = aliases->previous_address = 0;
}

/** Records what the alias and its symbol do not say about the frame. */
static void add_details(struct clew_aliases *aliases, const struct clew_frame *frame, struct clew_alias alias,
			bool is_code)
{
	const struct clew_function *function = &aliases->profile->functions.items[frame->function];
	bool has_moved = function->module != aliases->regions.items[alias.region].module;
	unsigned items = (frame->address && !is_code ? FRAME_ADDRESS : 0) |
			 (frame->file || frame->line ? FRAME_LINE : 0) |
			 (function->size && !is_code ? FRAME_FUNCTION_RANGE : 0) |
			 (has_moved ? FRAME_MODULE : 0) | (frame->inlined ? FRAME_INLINED : 0);
	if (!items)
		return;
	clew_buffer *out = &aliases->details;
	clew_put_zigzag(out, alias.address - aliases->previous_alias);
	aliases->previous_alias = alias.address;
	clew_put_byte(out, items);
	if (items & FRAME_ADDRESS) {
		clew_put_zigzag(out, frame->address - aliases->previous_address);
		aliases->previous_address = frame->address;
	}
	if (items & FRAME_LINE) {
		clew_put_uleb(out, source_file_id(aliases, frame->file));
		clew_put_uleb(out, frame->line);
	}
	if (items & FRAME_FUNCTION_RANGE) {
		clew_put_zigzag(out, frame->address - function->start);
		clew_put_uleb(out, function->size);
	}
	if (items & FRAME_MODULE)
		clew_put_uleb(out, take_from_module(aliases, function->module, 1).address);
	if (out->count >= MOST_DETAIL_BYTES)
		flush_details(aliases);
}

static bool awaits_name(const struct clew_profile *profile, const struct clew_frame *frame)
{
	const struct clew_function *function = &profile->functions.items[frame->function];
	return !function->name && !function->size &&
	       profile->modules.items[function->module].kind == CLEW_MODULE_GENERATED;
}

static struct clew_alias new_alias(struct clew_aliases *aliases, uint32_t id)
{
	if (id < CLEW_FRAME_FIRST_ORDINARY)
		return alias_in_truncated(aliases, id);
	const struct clew_frame *frame = &aliases->profile->frames.items[id];
	bool is_unnamed = awaits_name(aliases->profile, frame);
	if (is_unnamed)
		CLEW_PUSH(&aliases->unnamed_frames, id);
	struct clew_alias alias = is_unnamed ? (struct clew_alias){ 0 } : alias_in_code(aliases, frame);
	bool is_code = alias.address;
	if (!is_code)
		alias = take_from_function(aliases, frame->function);
	add_details(aliases, frame, alias, is_code);
	return alias;
}

struct clew_alias clew_aliases_get(struct clew_aliases *aliases, uint32_t frame)
{
	struct clew_alias *alias = CLEW_AT(&aliases->frames, frame);
	if (!alias->address)
		*alias = new_alias(aliases, frame);
	return *alias;
}

struct clew_error *clew_aliases_flush(struct clew_aliases *aliases)
{
	size_t kept = 0;
	CLEW_EACH(id, &aliases->unnamed_frames) {
		const struct clew_frame *frame = &aliases->profile->frames.items[*id];
		if (awaits_name(aliases->profile, frame)) {
			aliases->unnamed_frames.items[kept++] = *id;
			continue;
		}
		write_function(aliases, aliases->frames.items[*id], 1, frame->function);
		add_details(aliases, frame, aliases->frames.items[*id], false);
	}
	aliases->unnamed_frames.count = kept;
	flush_details(aliases);
	if (aliases->next_address > ADDRESS_LIMIT)
		return clew_error_new("there are more distinct modules and frames than a .nettrace can hold");
	return NULL;
}

void clew_aliases_finish(struct clew_aliases *aliases)
{
	CLEW_EACH(symbol, &aliases->symbols) {
		if (aliases->regions.items[symbol->start.region].is_shared)
			write_symbol(aliases, symbol, true);
	}
}
