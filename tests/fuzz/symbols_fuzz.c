/* ELF, symbol tables, DWARF, Go's tables and USDT notes. A second ELF file in the input is the first's
 * companion. */
#include <unistd.h>

#include "fuzz.h"
#include "record/events/probe.h"
#include "symbols/symbols.h"

static void name_address(struct clew_symbols *symbols, uint64_t address)
{
	struct clew_symbol symbol;
	if (clew_symbols_find(symbols, address, &symbol)) {
		if (address - symbol.start >= symbol.size)
			abort();
		fuzz_touch(clew_symbols_readable(symbols, symbol.name));
	}
	clew_symbols_arm_mode(symbols, address);
	clew_symbols_code(symbols, address, sizeof(address));
	CLEW_AUTO(vector) clew_source_frames frames = { 0 };
	clew_symbols_sources(symbols, address, &frames);
	CLEW_EACH(frame, &frames) {
		fuzz_touch(frame->name ? clew_symbols_readable(symbols, frame->name) : NULL);
		fuzz_touch(frame->file);
	}
}

/** Returns the first file. The seeds name their .dwo, dwz or debug file "program.dwp" too. */
static struct clew_bytes save_companion(struct clew_bytes input)
{
	static const char path[] = "program.dwp", magic[] = "\177ELF";
	const uint8_t *second =
		input.size ? memmem(input.data + 1, input.size - 1, magic, strlen(magic)) : NULL;
	if (!second) {
		unlink(path);
		return input;
	}
	size_t size = (size_t)(second - input.data);
	fuzz_save(path, (struct clew_bytes){ second, input.size - size });
	return (struct clew_bytes){ input.data, size };
}

void fuzz(struct clew_bytes input)
{
	input = save_companion(input);
	struct clew_elf elf;
	if (!clew_elf_open(input, &elf))
		return;
	CLEW_AUTO(symbols)
	struct clew_symbols *symbols = clew_symbols_create(input, "/program", fuzz_root(), NULL);
	CLEW_AUTO(vector) fuzz_addresses addresses = fuzz_code_addresses(&elf);
	CLEW_EACH(address, &addresses)
		name_address(symbols, *address);
	struct clew_symbol symbol;
	clew_symbols_find_name(symbols, "main", &symbol);
	clew_symbols_debug_frame(symbols);
	fuzz_touch(clew_symbols_next_warning(symbols));
	CLEW_AUTO(vector) clew_usdt_marks marks = { 0 };
	clew_list_usdt_marks(&elf, &marks);
}
