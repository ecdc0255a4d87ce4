/*
 * Gives each frame of a profile a 32-bit address that is the same in every process, and writes the
 * mappings, symbols and details that make such addresses frames again.
 */
#ifndef CLEW_FORMATS_NETTRACE_ALIASES_H
#define CLEW_FORMATS_NETTRACE_ALIASES_H

#include "formats/nettrace/encoder.h"
#include "profile/profile.h"

struct clew_alias {
	uint32_t address;
	uint32_t region; /**< The id of the mapping that holds it, or 0. */
};

struct clew_aliases;

struct clew_aliases *clew_aliases_create(const struct clew_profile *profile, struct clew_encoder *encoder);
void clew_aliases_destroy(struct clew_aliases *aliases);

/** Frame 0 stands for the outer part of a stack that is too deep for TraceEvent. */
struct clew_alias clew_aliases_get(struct clew_aliases *aliases, uint32_t frame);

/** Declares the region @p id for @p process, on the encoder's present thread, unless that is done. */
void clew_aliases_map(struct clew_aliases *aliases, uint32_t id, uint32_t process);

/** Writes the details that wait, and the names that frames have been given since. */
CLEW_MUST_USE struct clew_error *clew_aliases_flush(struct clew_aliases *aliases);

/** Writes what TraceEvent needs at the end of a file. */
void clew_aliases_finish(struct clew_aliases *aliases);

#endif
