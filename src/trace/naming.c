#include "trace/naming.h"

#include "disasm/reach.h"

static uint32_t readable_string(struct clew_profile *profile, struct clew_symbols *symbols, const char *name)
{
	return name ? clew_profile_string(profile, clew_symbols_readable(symbols, name)) : 0;
}

/** The part of the unwind tables' range that lies in @p room. */
static struct clew_symbol clip(struct clew_symbol room, uint64_t start, uint64_t size)
{
	uint64_t end = CLEW_MIN(start + size, room.start + room.size);
	start = CLEW_MAX(start, room.start);
	return start < end ? (struct clew_symbol){ .start = start, .size = end - start }
			   : (struct clew_symbol){ 0 };
}

static uint64_t reach_of(struct clew_symbols *symbols, struct clew_symbol symbol)
{
	struct clew_machine_code code = clew_symbols_code(symbols, symbol.start, symbol.size);
	const struct clew_arch *arch = clew_arch_find(code.machine);
	return arch ? clew_code_reach(arch, (struct clew_window){ symbol.start, code.bytes }) : 0;
}

static struct clew_symbol physical_function(struct clew_symbols *symbols, uint64_t address,
					    uint64_t unnamed_start, uint64_t unnamed_size)
{
	struct clew_symbol symbol = { .size = UINT64_MAX };
	bool is_named = symbols && clew_symbols_find(symbols, address, &symbol);
	if (is_named && !symbol.may_overrun)
		return symbol;
	if (is_named && !unnamed_size) {
		symbol.size = reach_of(symbols, symbol);
		return address - symbol.start < symbol.size ? symbol : (struct clew_symbol){ 0 };
	}
	struct clew_symbol function = clip(symbol, unnamed_start, unnamed_size);
	function.name = function.start == symbol.start ? symbol.name : NULL;
	return function;
}

static void add_frame(struct clew_profile *profile, struct clew_function function,
		      struct clew_source_frame source, struct clew_frame frame, clew_u32_vector *frames)
{
	frame.function = clew_profile_function(profile, function);
	frame.file = source.file ? clew_profile_string(profile, source.file) : 0;
	frame.line = source.line;
	CLEW_PUSH(frames, clew_profile_frame(profile, frame));
}

void clew_name_address(struct clew_profile *profile, uint32_t module, struct clew_symbols *symbols,
		       uint64_t address, uint64_t unnamed_start, uint64_t unnamed_size,
		       clew_u32_vector *frames)
{
	CLEW_AUTO(vector) clew_source_frames sources = { 0 };
	if (symbols) {
		clew_symbols_sources(symbols, address, &sources);
		for (const char *warning; (warning = clew_symbols_next_warning(symbols));)
			clew_profile_warn(profile, "%s", warning);
	}
	struct clew_source_frame outermost = *CLEW_AT(&sources, 0);
	struct clew_symbol symbol = physical_function(symbols, address, unnamed_start, unnamed_size);
	uint32_t name = readable_string(profile, symbols, symbol.name ? symbol.name : outermost.name);
	add_frame(profile, (struct clew_function){ module, name, symbol.start, symbol.size }, outermost,
		  (struct clew_frame){ .address = address }, frames);
	for (size_t i = 1; i < sources.count; i++) {
		if (!sources.items[i].name)
			continue;
		struct clew_function function = {
			.module = module, .name = readable_string(profile, symbols, sources.items[i].name)
		};
		add_frame(profile, function, sources.items[i],
			  (struct clew_frame){ .inlined = 1, .address = address }, frames);
	}
}
