/* Where a file keeps its symbols. */
#ifndef CLEW_SYMBOLS_SYMBOL_TABLES_H
#define CLEW_SYMBOLS_SYMBOL_TABLES_H

#include "elf/elf.h"
#include "support/buffer.h"

/** It has no entries if the file lacks it. */
struct clew_symbol_table {
	struct clew_elf elf;
	struct clew_bytes entries, names;
};

/** .symtab, which lists every function. */
struct clew_symbol_table clew_full_symbol_table(const struct clew_elf *elf);

/** .dynsym, which is found even in a file without section headers. */
struct clew_symbol_table clew_dynamic_symbol_table(const struct clew_elf *elf);

/** MiniDebugInfo: the functions that .dynsym lacks. They are decompressed into @p storage. */
struct clew_symbol_table clew_embedded_symbol_table(const struct clew_elf *elf, clew_buffer *storage);

#endif
