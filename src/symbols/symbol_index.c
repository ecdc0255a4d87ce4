#include "symbols/symbol_index.h"

#include <elf.h>

#include "io/mapping.h"
#include "support/arena.h"
#include "support/table.h"
#include "support/text.h"
#include "symbols/aliases.h"
#include "symbols/arm_modes.h"
#include "symbols/plt.h"
#include "symbols/ranges.h"
#include "symbols/symbol_tables.h"

/* The value of a range is a symbol's place in its table, or a PLT's section number, and these bits. */
enum {
	IN_SECOND_TABLE = 1 << 28,
	SIZELESS = 1 << 29,
	PLT_SECTION = 1 << 30,
	PLACE_MASK = IN_SECOND_TABLE - 1,
};

enum {
	/** Each name that is read makes 64 KB of its table resident. */
	NAMES_BETWEEN_RELEASES = 64,
	LARGE_NAME_TABLE = 2 << 20,
	MOST_VDSO_FUNCTIONS = 64,
};

struct clew_symbol_index {
	struct clew_elf image;
	struct clew_symbol_table tables[2];
	bool is_partial; /**< Some functions have no symbol. */
	clew_buffer embedded_file;
	clew_ranges functions;
	clew_ranges aliases; /**< The further symbols that start where a function does. */
	clew_ranges arm_modes;
	bool has_arm_modes;

	/* Names are read only for the functions that are asked for. */
	struct clew_table name_ids; /**< By start, from 1. */
	CLEW_VECTOR(const char *) names;
	struct clew_arena arena;
};

static size_t entry_size(const struct clew_symbol_table *table)
{
	return table->elf.word_size == sizeof(uint64_t) ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static uint64_t code_address(const struct clew_elf *elf, uint64_t value)
{
	return elf->machine == EM_ARM ? value & ~UINT64_C(1) : value; // The low bit marks Thumb code.
}

struct alias {
	const char *name;
	uint64_t start, rank;
};

static struct alias read_alias(const struct clew_symbol_index *index, uint32_t value)
{
	const struct clew_symbol_table *table = &index->tables[!!(value & IN_SECOND_TABLE)];
	struct clew_reader r = clew_reader_at(table->entries, (value & PLACE_MASK) * entry_size(table));
	struct clew_elf_symbol symbol = { 0 };
	clew_elf_next_symbol(&r, table->elf.word_size, &symbol);
	const char *name = clew_elf_string(table->names, symbol.name);
	enum clew_binding binding = symbol.binding == STB_LOCAL	 ? CLEW_BINDING_LOCAL
				    : symbol.binding == STB_WEAK ? CLEW_BINDING_WEAK
								 : CLEW_BINDING_GLOBAL;
	return (struct alias){ name, code_address(&table->elf, symbol.value),
			       clew_alias_rank(name, binding) };
}

/** Assembly often gives its functions no type. ARM's "$x" and "$d" mark code and data. */
static bool names_function(const struct clew_symbol_table *table, struct clew_elf_symbol symbol)
{
	if (symbol.type != STT_NOTYPE)
		return symbol.name && (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC);
	const char *name = clew_elf_string(table->names, symbol.name);
	return *name && *name != '$' && !clew_starts_with(name, ".L") && !clew_starts_with(name, ".annobin");
}

/** By section number. A section that holds no code has no size. */
static clew_ranges code_sections(const struct clew_elf *elf)
{
	clew_ranges sections = { 0 };
	for (size_t i = 0; i < elf->sections.count; i++) {
		struct clew_elf_section section = clew_elf_section(elf, i);
		CLEW_PUSH(&sections, { .start = section.address,
				       .size = section.flags & SHF_EXECINSTR
						       ? clew_range_size(section.address, section.size)
						       : 0 });
	}
	return sections;
}

static void add_table(struct clew_symbol_index *index, const struct clew_symbol_table *table, uint32_t value)
{
	CLEW_AUTO(vector) clew_ranges sections = code_sections(&table->elf);
	struct clew_reader r = clew_reader_at(table->entries, 0);
	struct clew_elf_symbol symbol;
	for (; clew_elf_next_symbol(&r, table->elf.word_size, &symbol) && (value & PLACE_MASK) < PLACE_MASK;
	     value++) {
		uint64_t start = code_address(&table->elf, symbol.value);
		const struct clew_interval *section =
			symbol.section < sections.count ? &sections.items[symbol.section] : NULL;
		bool is_code = section ? clew_range_holds(section, start)
				       : !sections.count && symbol.section != SHN_UNDEF && symbol.size;
		if (!is_code || !names_function(table, symbol))
			continue;
		if (symbol.size)
			clew_ranges_add(&index->functions, start, start + symbol.size, value);
		else
			clew_ranges_add(&index->functions, start, clew_range_end(section), value | SIZELESS);
	}
	clew_release_pages(table->entries);
}

static void add_plt_sections(struct clew_symbol_index *index)
{
	for (uint32_t i = 0; i < index->image.sections.count && i < PLACE_MASK; i++) {
		struct clew_elf_section section = clew_elf_section(&index->image, i);
		if (clew_is_plt(&section))
			clew_ranges_add(&index->functions, section.address,
					section.address + section.bytes.size, i | PLT_SECTION);
	}
}

/** Many kernels' __vdso_clock_gettime only jumps to a function without a symbol, which does the work. */
static void add_vdso_bodies(struct clew_symbol_index *index)
{
	for (size_t i = index->functions.count; i--;) {
		struct clew_interval thunk = index->functions.items[i];
		const char *name = thunk.value & PLT_SECTION ? "" : read_alias(index, thunk.value).name;
		uint64_t body = clew_thunk_target(&index->image, thunk.start, thunk.size);
		if (body && (clew_starts_with(name, "__vdso_") || clew_starts_with(name, "__kernel_")))
			clew_ranges_add(&index->functions, body,
					body + clew_elf_bytes_at(&index->image, body).size,
					thunk.value | SIZELESS);
	}
}

static bool stands_for_group(struct clew_interval candidate, struct clew_interval best)
{
	return (candidate.value & SIZELESS) == (best.value & SIZELESS) ? candidate.size > best.size
								       : best.value & SIZELESS;
}

/**
 * Leaves one function for each start. A symbol without a size runs until the next, unless it is only a
 * label in a function that has one.
 */
static void separate_aliases(struct clew_symbol_index *index)
{
	struct clew_interval *all = index->functions.items;
	size_t count = index->functions.count, kept = 0;
	uint64_t sized_until = 0;
	for (size_t first = 0, next; first < count; first = next) {
		struct clew_interval best = all[first];
		for (next = first + 1; next < count && all[next].start == best.start; next++)
			best = stands_for_group(all[next], best) ? all[next] : best;
		for (size_t i = first; i < next; i++) {
			if (all[i].value != best.value &&
			    (all[i].value & (SIZELESS | PLT_SECTION)) == (best.value & SIZELESS))
				CLEW_PUSH(&index->aliases, all[i]);
		}
		if (!(best.value & SIZELESS))
			sized_until = CLEW_MAX(sized_until, clew_range_end(&best));
		else if (best.start < sized_until)
			continue;
		else if (next < count)
			best.size = (uint32_t)CLEW_MIN(best.size, all[next].start - best.start);
		all[kept++] = best;
	}
	index->functions.count = kept;
}

struct clew_symbol_index *clew_symbol_index_create(const struct clew_elf *image, const struct clew_elf *debug)
{
	struct clew_symbol_index *index = CLEW_NEW(struct clew_symbol_index);
	struct clew_symbol_table *tables = index->tables;
	index->image = *image;
	tables[0] = clew_full_symbol_table(debug);
	if (!tables[0].entries.size)
		tables[0] = clew_full_symbol_table(image);
	if (!tables[0].entries.size) {
		tables[0] = clew_dynamic_symbol_table(image);
		tables[1] = clew_embedded_symbol_table(image, &index->embedded_file);
		index->is_partial = !tables[1].entries.size;
	}
	add_plt_sections(index);
	add_table(index, &tables[0], 0);
	add_table(index, &tables[1], IN_SECOND_TABLE);
	if (index->is_partial && index->functions.count <= MOST_VDSO_FUNCTIONS)
		add_vdso_bodies(index);
	clew_ranges_sort(&index->functions);
	separate_aliases(index);
	clew_ranges_flatten(&index->functions);
	return index;
}

void clew_symbol_index_destroy(struct clew_symbol_index *index)
{
	if (!index)
		return;
	CLEW_RELEASE(&index->embedded_file);
	CLEW_RELEASE(&index->functions);
	CLEW_RELEASE(&index->aliases);
	CLEW_RELEASE(&index->arm_modes);
	CLEW_RELEASE(&index->names);
	clew_table_cleanup(&index->name_ids);
	clew_arena_cleanup(&index->arena);
	free(index);
}

static const char *best_name(struct clew_symbol_index *index, uint32_t value)
{
	struct alias best = read_alias(index, value);
	const struct clew_interval *aliases = index->aliases.items;
	for (size_t i = clew_ranges_rank(&index->aliases, best.start);
	     i-- && aliases[i].start == best.start;) {
		struct alias alias = read_alias(index, aliases[i].value);
		best = alias.rank < best.rank ? alias : best;
	}
	// The copy has no version, and reading it again brings no pages of the file back.
	return clew_arena_copy(&index->arena, best.name, strcspn(best.name, "@"));
}

static const char *stub_name(struct clew_symbol_index *index, uint64_t slot, const char *section_name)
{
	struct clew_plt_target target = clew_plt_target(&index->image, slot);
	const struct clew_interval *resolver =
		clew_ranges_find(&index->functions, code_address(&index->image, target.resolver));
	if (!target.name && resolver && !(resolver->value & PLT_SECTION))
		target.name = best_name(index, resolver->value);
	if (!target.name)
		return section_name;
	CLEW_AUTO(free) char *name = clew_format("%s@plt", target.name);
	return clew_arena_copy(&index->arena, name, strlen(name));
}

static void release_names(const struct clew_symbol_index *index)
{
	if (index->tables[0].names.size < LARGE_NAME_TABLE)
		return;
	clew_release_pages(index->tables[0].names);
	clew_release_pages(index->tables[0].entries);
}

/** Where the name of the function at @p start is kept. */
static const char **name_slot(struct clew_symbol_index *index, uint64_t start)
{
	uint32_t id = clew_table_get(&index->name_ids, start);
	if (!id) {
		CLEW_PUSH(&index->names, NULL);
		id = (uint32_t)index->names.count;
		clew_table_set(&index->name_ids, start, id);
		if (id % NAMES_BETWEEN_RELEASES == 0)
			release_names(index);
	}
	return &index->names.items[id - 1];
}

static struct clew_symbol stub_at(struct clew_symbol_index *index, const struct clew_interval *range,
				  uint64_t address)
{
	struct clew_elf_section plt = clew_elf_section(&index->image, range->value & PLACE_MASK);
	if (address - plt.address >= plt.bytes.size) // The file has changed.
		return (struct clew_symbol){ .name = plt.name, .start = range->start, .size = range->size };
	struct clew_plt_stub stub = clew_plt_stub_at(&index->image, &plt, address);
	uint64_t start = CLEW_MAX(stub.start, range->start);
	const char **name = name_slot(index, start);
	*name = *name ? *name : stub_name(index, stub.slot, plt.name);
	return (struct clew_symbol){ .name = *name,
				     .start = start,
				     .size = CLEW_MIN(stub.start + stub.size, clew_range_end(range)) -
					     start };
}

static struct clew_symbol gap_at(const clew_ranges *functions, uint64_t address)
{
	size_t rank = clew_ranges_rank(functions, address);
	uint64_t start = rank ? clew_range_end(&functions->items[rank - 1]) : 0;
	return (struct clew_symbol){
		.start = start,
		.size = (rank < functions->count ? functions->items[rank].start : UINT64_MAX) - start
	};
}

static struct clew_symbol function_of(struct clew_symbol_index *index, const struct clew_interval *range)
{
	const char **name = name_slot(index, range->start);
	*name = *name ? *name : best_name(index, range->value);
	return (struct clew_symbol){ *name, range->start, range->size,
				     index->is_partial && (range->value & SIZELESS) };
}

/** On both ARMs, glibc has a new thread's first instructions in a short gap after clone. */
static void name_clone_tail(struct clew_symbol_index *index, struct clew_symbol *gap)
{
	enum {
		LONGEST_TAIL = 48
	};
	const struct clew_interval *before = clew_ranges_find(&index->functions, gap->start - 1);
	if ((index->image.machine != EM_ARM && index->image.machine != EM_AARCH64) ||
	    gap->size > LONGEST_TAIL || !before || (before->value & PLT_SECTION))
		return;
	const char *name = function_of(index, before).name;
	if (strcmp(name + strspn(name, "_"), "clone") == 0)
		gap->name = name;
}

bool clew_symbol_index_find(struct clew_symbol_index *index, uint64_t address, struct clew_symbol *ret)
{
	const struct clew_interval *range = clew_ranges_find(&index->functions, address);
	if (range) {
		*ret = range->value & PLT_SECTION ? stub_at(index, range, address)
						  : function_of(index, range);
		return true;
	}
	*ret = gap_at(&index->functions, address);
	name_clone_tail(index, ret);
	return ret->name;
}

bool clew_symbol_index_is_stub(const struct clew_symbol_index *index, uint64_t address)
{
	const struct clew_interval *range = clew_ranges_find(&index->functions, address);
	return range && (range->value & PLT_SECTION);
}

enum clew_arm_mode clew_symbol_index_arm_mode(struct clew_symbol_index *index, uint64_t address)
{
	if (!index->has_arm_modes)
		index->arm_modes = clew_arm_modes(index->tables, CLEW_COUNT(index->tables));
	index->has_arm_modes = true;
	return clew_arm_mode_at(&index->arm_modes, address);
}

static uint64_t address_in_table(const struct clew_symbol_table *table, const char *name)
{
	size_t length = strlen(name);
	struct clew_reader r = clew_reader_at(table->entries, 0);
	for (struct clew_elf_symbol symbol; clew_elf_next_symbol(&r, table->elf.word_size, &symbol);) {
		const char *text = clew_elf_string(table->names, symbol.name);
		if (symbol.section != SHN_UNDEF && strncmp(text, name, length) == 0 &&
		    (!text[length] || text[length] == '@'))
			return symbol.type == STT_OBJECT ? symbol.value
							 : code_address(&table->elf, symbol.value);
	}
	return 0;
}

uint64_t clew_symbol_index_address_of(struct clew_symbol_index *index, const char *name)
{
	uint64_t address = address_in_table(&index->tables[0], name);
	address = address ? address : address_in_table(&index->tables[1], name);
	release_names(index);
	return address;
}
