/* What every owner of a clew_space does with an ELF file's tables. Addresses are link-time. */
#ifndef CLEW_UNWIND_TABLES_H
#define CLEW_UNWIND_TABLES_H

#include "unwind/cfi_table.h"
#include "unwind/ehabi.h"
#include "unwind/walk.h"

/** The loaded segment that holds @p address, or an empty window. */
struct clew_window clew_segment_window(const struct clew_elf *elf, uint64_t address);

/** Gives @p table an index, which the caller frees. Returns false if @p allocate, a calloc(), fails. */
bool clew_make_searchable(struct clew_cfi_table *table, void *(*allocate)(size_t count, size_t size));

/** ARM's own tables hold only at calls. Anywhere else, the row's caller has to be checked. */
enum clew_outcome clew_ehabi_row_at(const struct clew_ehabi_table *table, struct clew_place place,
				    struct clew_row *ret);

#endif
