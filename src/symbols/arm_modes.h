/* What a 32-bit ARM file's symbols say of its code. A sample's registers do not tell ARM from Thumb. */
#ifndef CLEW_SYMBOLS_ARM_MODES_H
#define CLEW_SYMBOLS_ARM_MODES_H

#include "symbols/ranges.h"
#include "symbols/symbol_tables.h"

enum clew_arm_mode {
	CLEW_MODE_UNKNOWN, /**< As in most of a stripped file. */
	CLEW_MODE_ARM,
	CLEW_MODE_THUMB,
	CLEW_MODE_DATA, /**< Literals or a jump table. */
};

/** Flat ranges whose values are modes, by the symbols of @p count tables. */
clew_ranges clew_arm_modes(const struct clew_symbol_table *tables, size_t count);

enum clew_arm_mode clew_arm_mode_at(const clew_ranges *modes, uint64_t address);

#endif
