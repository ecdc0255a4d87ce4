/* Which of a 32-bit ARM file's code is Thumb. A sample's registers do not say. */
#ifndef CLEW_SYMBOLS_ARM_MODES_H
#define CLEW_SYMBOLS_ARM_MODES_H

#include "symbols/ranges.h"
#include "symbols/symbol_tables.h"

/** Flat ranges whose value is 1 for Thumb and 0 for ARM, by the symbols of @p count tables. */
clew_ranges clew_arm_modes(const struct clew_symbol_table *tables, size_t count);

/** Where @p modes are silent, as in most of a stripped file, it goes by the look of the code. */
bool clew_arm_is_thumb(const clew_ranges *modes, const struct clew_elf *image, uint64_t address);

#endif
