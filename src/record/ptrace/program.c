#include "record/ptrace/program.h"

#include <elf.h>

#include "elf/elf.h"
#include "io/descriptor.h"
#include "io/mapping.h"
#include "record/ptrace/task_state.h"
#include "support/text.h"
#include "trace/procfs.h"

struct signs {
	bool traces, checks_leaks;
};

static struct signs read_symbols(const struct clew_elf *elf)
{
	struct signs signs = { 0 };
	struct clew_elf_segment loader;
	struct clew_elf_section table;
	if (!clew_elf_find_section(
		    elf, clew_elf_find_segment(elf, PT_INTERP, &loader) ? ".dynsym" : ".symtab", &table))
		return signs;
	struct clew_bytes names = clew_elf_section(elf, table.link).bytes;
	struct clew_reader symbols = clew_reader_at(table.bytes, 0);
	for (struct clew_elf_symbol symbol; clew_elf_next_symbol(&symbols, elf->word_size, &symbol);) {
		const char *name = clew_elf_string(names, symbol.name);
		signs.traces |= strcmp(name, "ptrace") == 0;
		signs.checks_leaks |= strcmp(name, "__asan_init") == 0 || strcmp(name, "__lsan_init") == 0;
	}
	// The sanitizers define a ptrace of their own, whether or not the program calls it.
	signs.traces &= !signs.checks_leaks;
	return signs;
}

/** A sanitizer can be preloaded, and its leak check turned off. */
static bool checks_leaks(uint32_t tid, bool is_linked_in)
{
	CLEW_AUTO(vector) clew_buffer environment = { 0 };
	if (!clew_read_proc_file(tid, "environ", &environment))
		return is_linked_in;
	bool is_preloaded = false, is_off = false;
	for (size_t at = 0; at < environment.count; at += strlen(environment.items + at) + 1) {
		const char *entry = environment.items + at;
		if (clew_starts_with(entry, "LD_PRELOAD="))
			is_preloaded = strstr(entry, "libasan") || strstr(entry, "liblsan") ||
				       strstr(entry, "libclang_rt.asan");
		if (clew_starts_with(entry, "ASAN_OPTIONS=") || clew_starts_with(entry, "LSAN_OPTIONS="))
			is_off |= strstr(entry, "detect_leaks=0") && !strstr(entry, "detect_leaks=1");
	}
	return (is_linked_in || is_preloaded) && !is_off;
}

enum clew_program_kind clew_classify_program(uint32_t tid)
{
	CLEW_AUTO(fd) int fd = clew_task_open(tid, "exe");
	CLEW_AUTO(mapping) struct clew_bytes image = { 0 };
	CLEW_AUTO(error) struct clew_error *error = clew_map_file(fd, &image);
	struct clew_elf elf;
	if (error || !clew_elf_open(image, &elf))
		return CLEW_PROGRAM_ORDINARY;
	struct signs signs = read_symbols(&elf);
	if (checks_leaks(tid, signs.checks_leaks))
		return CLEW_PROGRAM_LEAK_CHECKER;
	if (signs.traces)
		return CLEW_PROGRAM_DEBUGGER;
	struct clew_elf_section section;
	return clew_elf_find_section(&elf, ".go.buildinfo", &section) ? CLEW_PROGRAM_GO
								      : CLEW_PROGRAM_ORDINARY;
}

const char *clew_reason_to_let_go(enum clew_program_kind kind)
{
	switch (kind) {
	case CLEW_PROGRAM_PRIVILEGED:
		return "it is setuid, or otherwise closed to ptrace";
	case CLEW_PROGRAM_DEBUGGER:
		return "it is a debugger, which needs ptrace for itself and its children";
	case CLEW_PROGRAM_LEAK_CHECKER:
		return "LeakSanitizer needs ptrace for itself (ASAN_OPTIONS=detect_leaks=0 turns it off)";
	default:
		return NULL;
	}
}
