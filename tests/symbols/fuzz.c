/* A libFuzzer target. An input that starts as ELF does is named; any other is read as a JIT's files. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "elf/elf.h"
#include "symbols/jit.h"
#include "symbols/kallsyms.h"

enum {
	ADDRESSES_PER_SECTION = 24,
	MOST_SECTIONS = 48,
	SHF_EXECINSTR = 4,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static volatile size_t text_read;

static void read_text(const char *text)
{
	text_read += text ? strlen(text) : 0;
}

static void name_address(struct clew_symbols *symbols, uint64_t address)
{
	struct clew_symbol symbol;
	if (clew_symbols_find(symbols, address, &symbol)) {
		if (address - symbol.start >= symbol.size)
			abort();
		read_text(clew_symbols_readable(symbols, symbol.name));
	}
	CLEW_AUTO(vector) clew_source_frames frames = { 0 };
	clew_symbols_sources(symbols, address, &frames);
	CLEW_EACH(frame, &frames) {
		read_text(frame->name ? clew_symbols_readable(symbols, frame->name) : NULL);
		read_text(frame->file);
	}
}

static void name_file(const struct clew_elf *elf, int root_fd)
{
	CLEW_AUTO(symbols)
	struct clew_symbols *symbols = clew_symbols_create(elf->file, "/program", root_fd, NULL);
	for (size_t i = 0; i < elf->sections.count && i < MOST_SECTIONS; i++) {
		struct clew_elf_section section = clew_elf_section(elf, i);
		for (unsigned k = 0; k < ADDRESSES_PER_SECTION && (section.flags & SHF_EXECINSTR); k++)
			name_address(symbols, section.address + section.size * k / ADDRESSES_PER_SECTION);
	}
	name_address(symbols, elf->entry);
	struct clew_symbol symbol;
	clew_symbols_find_name(symbols, "main", &symbol);
	clew_symbols_debug_frame(symbols);
	read_text(clew_symbols_next_warning(symbols));
}

static void name_generated_code(const uint8_t *data, size_t size, int root_fd)
{
	static const char path[] = "tmp/perf-1.map";
	static const uint64_t address = 0x1000;
	FILE *file = fopen(path, "wb");
	if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
		abort();
	struct clew_symbol symbol;
	CLEW_AUTO(jit) struct clew_jit *jit = clew_jit_create(root_fd, 1, getuid());
	clew_jit_add_dump(jit, path);
	clew_jit_update(jit);
	clew_jit_finish(jit);
	if (clew_jit_find(jit, address, address, &symbol))
		read_text(symbol.name);
	CLEW_AUTO(kallsyms) struct clew_kallsyms *kallsyms = NULL;
	const char *module;
	if (!clew_kallsyms_open(path, &kallsyms) && clew_kallsyms_find(kallsyms, address, &symbol, &module))
		read_text(symbol.name);
}

/** The working directory is the root, so that no path in an input leads anywhere else. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int root_fd = open(".", O_PATH | O_DIRECTORY);
	mkdir("tmp", S_IRWXU);
	struct clew_elf elf;
	if (clew_elf_open((struct clew_bytes){ data, size }, &elf))
		name_file(&elf, root_fd);
	else
		name_generated_code(data, size, root_fd);
	close(root_fd);
	return 0;
}
