#include "symbols/go.h"

/** Places in the runtime's moduledata, in words, and in its inlinedCall, in bytes. */
struct layout {
	unsigned function_data_word, call_size, name_offset;
};

static struct layout layout_of(const struct clew_pclntab *table)
{
	if (table->is_before_1_20)
		return (struct layout){ .function_data_word = 38, .call_size = 20, .name_offset = 12 };
	return (struct layout){ .function_data_word = 40, .call_size = 16, .name_offset = 4 };
}

struct clew_bytes clew_go_function_data(const struct clew_pclntab *table, const struct clew_elf *elf)
{
	uint64_t address = clew_pclntab_module_pointer(table, elf, layout_of(table).function_data_word);
	return address ? clew_elf_bytes_at(elf, address) : (struct clew_bytes){ 0 };
}

static struct clew_source_frame frame_at(const struct clew_pclntab *table,
					 const struct clew_go_function *function, const char *name,
					 uint64_t address)
{
	const char *file = clew_pclntab_file(table, function, address);
	int32_t line = clew_pclntab_value(table, function, function->lines, address);
	return (struct clew_source_frame){ *name ? name : NULL, *file ? file : NULL,
					   (uint32_t)CLEW_MAX(line, 0) };
}

void clew_go_frames(const struct clew_pclntab *table, struct clew_bytes function_data, uint64_t address,
		    clew_source_frames *frames)
{
	struct clew_go_function function;
	if (!clew_pclntab_find(table, address, &function))
		return;
	struct layout layout = layout_of(table);
	// A caller comes before its calls in the tree, and is found by an address that stands for the call.
	for (int32_t callee = INT32_MAX, call;
	     (call = clew_pclntab_value(table, &function, function.inlined_calls, address)) >= 0;
	     callee = call) {
		struct clew_reader r = clew_reader_at(
			function_data,
			function.inline_tree + (uint64_t)call * layout.call_size + layout.name_offset);
		const char *name = clew_elf_string(table->names, clew_read_u32(&r));
		uint64_t call_address = function.start + clew_read_u32(&r);
		if (r.failed || call >= callee)
			break;
		CLEW_PUSH(frames, frame_at(table, &function, name, address));
		address = call_address;
	}
	CLEW_PUSH(frames, frame_at(table, &function, function.name, address));
}
