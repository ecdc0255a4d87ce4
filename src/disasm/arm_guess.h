/* Tells ARM code from Thumb code by its look, where no symbol does. */
#ifndef CLEW_DISASM_ARM_GUESS_H
#define CLEW_DISASM_ARM_GUESS_H

#include "unwind/memory.h"

enum clew_arm_guess {
	CLEW_SURELY_ARM,
	CLEW_LIKELY_ARM,
	CLEW_LIKELY_THUMB,
	CLEW_SURELY_THUMB,
};

/** @p address is that of an instruction. */
enum clew_arm_guess clew_guess_arm_mode(const struct clew_window *code, uint64_t address);

#endif
