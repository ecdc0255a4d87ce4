#include "elf/pclntab.h"

#include "elf/pointers.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

enum {
	INDEX_ENTRY_SIZE = 8, /**< The offsets of a function's code and of its record. */
	PCDATA_INLINED_CALLS = 2,
	FUNCDATA_INLINE_TREE = 3,
	MODULE_NAMES_WORD = 1,
	MODULE_TEXT_WORD = 22,
};

static uint32_t u32_at(struct clew_bytes bytes, uint64_t offset)
{
	struct clew_reader r = clew_reader_at(bytes, offset);
	return clew_read_u32(&r);
}

static uint64_t start_of(const struct clew_pclntab *table, uint32_t index)
{
	return table->start + u32_at(table->functions, (uint64_t)index * INDEX_ENTRY_SIZE);
}

static struct clew_bytes read_part(struct clew_reader *header, unsigned word_size)
{
	uint64_t offset = clew_read_word(header, word_size);
	return clew_bytes_slice((struct clew_bytes){ header->data, header->size }, offset,
				header->size - offset);
}

static bool read_header(struct clew_bytes bytes, unsigned word_size, struct clew_pclntab *table)
{
	struct clew_reader r = clew_reader_at(bytes, 0);
	uint32_t magic = clew_read_u32(&r);
	clew_read_u16(&r); // padding
	table->is_before_1_20 = magic == MAGIC_1_18;
	table->instruction_size = clew_read_u8(&r);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || clew_read_u8(&r) != word_size)
		return false;
	table->count = (uint32_t)clew_read_word(&r, word_size);
	clew_read_word(&r, word_size); // the number of files
	clew_read_word(&r, word_size); // the start of the code, which Go 1.26 leaves out
	table->names = read_part(&r, word_size);
	table->unit_files = read_part(&r, word_size);
	table->file_names = read_part(&r, word_size);
	table->pc_values = read_part(&r, word_size);
	table->functions = read_part(&r, word_size);
	return !r.failed && table->count < table->functions.size / INDEX_ENTRY_SIZE;
}

struct search {
	const struct clew_elf *elf;
	struct clew_elf_section section; /**< The one that holds the table. */
	struct clew_pclntab *found;
};

/** The runtime's record of the module starts with pointers to the table and to the table's names. */
static bool starts_module(void *context, uint64_t place, uint64_t target)
{
	const struct search *search = context;
	const struct clew_elf *elf = search->elf;
	uint64_t offset = target - search->section.address;
	if (offset >= search->section.size)
		return false;
	struct clew_pclntab table = { .module = place };
	if (!read_header(clew_bytes_slice(search->section.bytes, offset, search->section.size - offset),
			 elf->word_size, &table) ||
	    clew_elf_bytes_at(elf, clew_pclntab_module_pointer(&table, elf, MODULE_NAMES_WORD)).data !=
		    table.names.data)
		return false;
	table.start = clew_pclntab_module_pointer(&table, elf, MODULE_TEXT_WORD);
	table.end = start_of(&table, table.count);
	*search->found = table;
	return true;
}

bool clew_pclntab_open(const struct clew_elf *elf, struct clew_pclntab *ret)
{
	*ret = (struct clew_pclntab){ 0 };
	struct search search = { elf, .found = ret };
	struct clew_elf_section data;
	if (!clew_elf_find_section(elf, ".go.module", &data) &&
	    !clew_elf_find_section(elf, ".noptrdata", &data))
		return false;
	// The system's linker, which cgo and hardened builds use, merges the second into the third.
	return (clew_elf_find_section(elf, ".gopclntab", &search.section) ||
		clew_elf_find_section(elf, ".data.rel.ro.gopclntab", &search.section) ||
		clew_elf_find_section(elf, ".data.rel.ro", &search.section)) &&
	       clew_elf_find_pointer(elf, data.address, data.size, starts_module, &search);
}

struct clew_go_function clew_pclntab_function(const struct clew_pclntab *table, uint32_t index)
{
	struct clew_go_function function = { .start = start_of(table, index) };
	function.size = (uint32_t)(start_of(table, index + 1) - function.start);
	struct clew_reader r =
		clew_reader_at(table->functions, u32_at(table->functions, (uint64_t)index * INDEX_ENTRY_SIZE +
										  sizeof(uint32_t)));
	clew_read_u32(&r); // start
	function.name = clew_elf_string(table->names, clew_read_u32(&r));
	clew_read_u64(&r); // size of arguments, place of deferreturn
	function.frame_sizes = clew_read_u32(&r);
	function.files = clew_read_u32(&r);
	function.lines = clew_read_u32(&r);
	uint32_t pcdata_count = clew_read_u32(&r);
	function.first_file = clew_read_u32(&r);
	if (!table->is_before_1_20)
		clew_read_u32(&r); // first line
	clew_read_u8(&r);	   // kind
	function.flags = clew_read_u8(&r);
	clew_read_u8(&r); // padding
	uint8_t funcdata_count = clew_read_u8(&r);
	if (pcdata_count > PCDATA_INLINED_CALLS)
		function.inlined_calls =
			u32_at(table->functions, r.pos + PCDATA_INLINED_CALLS * sizeof(uint32_t));
	function.inline_tree = UINT32_MAX;
	if (funcdata_count > FUNCDATA_INLINE_TREE)
		function.inline_tree =
			u32_at(table->functions,
			       r.pos + ((uint64_t)pcdata_count + FUNCDATA_INLINE_TREE) * sizeof(uint32_t));
	return function;
}

bool clew_pclntab_find(const struct clew_pclntab *table, uint64_t address, struct clew_go_function *ret)
{
	if (address < table->start || address >= table->end)
		return false;
	uint32_t low = 0;
	for (uint32_t high = table->count; high - low > 1;) {
		uint32_t middle = low + (high - low) / 2;
		*(start_of(table, middle) <= address ? &low : &high) = middle;
	}
	*ret = clew_pclntab_function(table, low);
	return address - ret->start < ret->size;
}

int32_t clew_pclntab_value(const struct clew_pclntab *table, const struct clew_go_function *function,
			   uint32_t values, uint64_t address)
{
	// Pairs of a zigzag change of the value and the length of code for which it then holds.
	struct clew_reader r = clew_reader_at(table->pc_values, values);
	uint32_t value = UINT32_MAX;
	for (uint64_t end = function->start; values && !r.failed;) {
		uint32_t change = (uint32_t)clew_read_leb128(&r, false);
		if (!change && end != function->start)
			break;
		value += change >> 1 ^ -(change & 1);
		end += clew_read_leb128(&r, false) * table->instruction_size;
		if (address < end)
			return (int32_t)value;
	}
	return -1;
}

const char *clew_pclntab_file(const struct clew_pclntab *table, const struct clew_go_function *function,
			      uint64_t address)
{
	int32_t file = clew_pclntab_value(table, function, function->files, address);
	if (file < 0)
		return "";
	uint64_t index = (uint64_t)function->first_file + (uint32_t)file;
	return clew_elf_string(table->file_names, u32_at(table->unit_files, index * sizeof(uint32_t)));
}

uint64_t clew_pclntab_module_pointer(const struct clew_pclntab *table, const struct clew_elf *elf,
				     unsigned index)
{
	return clew_elf_pointer_at(elf, table->module + index * elf->word_size);
}
