/* Finding the other files that describe a program. None is used unless it proves to belong. */
#ifndef CLEW_SYMBOLS_DEBUG_FILES_H
#define CLEW_SYMBOLS_DEBUG_FILES_H

#include "elf/elf.h"
#include "symbols/symbols.h"

/** An ELF file, and where it is. All zeros is none. */
struct clew_located_elf {
	struct clew_elf elf;
	int root_fd;
	char *path;
};

/** For one that a search returned: it owns its mapping. */
void clew_located_elf_cleanup(struct clew_located_elf *file);

/** A debug file keeps the program's headers, and none of its code. */
bool clew_file_has_code(const struct clew_elf *elf);

/** The file with the symbols or the DWARF that @p image was stripped of, by build id or debug link. */
struct clew_located_elf clew_find_debug_file(const struct clew_located_elf *image,
					     const struct clew_symbol_search *search);

/** The same from the search's server. */
struct clew_located_elf clew_download_debug_file(const struct clew_located_elf *image,
						 const struct clew_symbol_search *search);

/** See clew_symbols_open(). */
struct clew_located_elf clew_find_recorded_file(struct clew_recorded_file file,
						const struct clew_symbol_search *search);

/** The name of the file that dwz moved part of @p elf's DWARF to, or "". */
const char *clew_supplement_name(const struct clew_elf *elf);
struct clew_located_elf clew_find_supplement(const struct clew_located_elf *debug,
					     const struct clew_symbol_search *search);

/** Tells whether a file is the one sought. */
struct clew_file_test {
	bool (*passes)(const struct clew_elf *elf, void *context);
	void *context;
};

/** A file that @p image calls @p name, from the compiler's @p working_directory, which may be NULL. */
struct clew_located_elf clew_find_named_file(const struct clew_located_elf *image,
					     const struct clew_symbol_search *search,
					     const char *working_directory, const char *name,
					     struct clew_file_test test);

#endif
