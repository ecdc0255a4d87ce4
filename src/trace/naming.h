/* Addresses to the frames of a profile. */
#ifndef CLEW_TRACE_NAMING_H
#define CLEW_TRACE_NAMING_H

#include "profile/profile.h"
#include "symbols/symbols.h"

/**
 * Appends the frames at link-time @p address, outermost first: the physical function, then each that
 * is inlined there. Missing debug files become warnings of the profile.
 * @param symbols May be NULL.
 * @param unnamed_start, unnamed_size The function's range in the unwind tables, or zeros. It tells
 * functions without a symbol apart.
 */
void clew_name_address(struct clew_profile *profile, uint32_t module, struct clew_symbols *symbols,
		       uint64_t address, uint64_t unnamed_start, uint64_t unnamed_size,
		       clew_u32_vector *frames);

#endif
