/* What a reader works on, and what all readers share. */
#ifndef CLEW_FORMATS_IMPORT_H
#define CLEW_FORMATS_IMPORT_H

#include "io/input.h"
#include "profile/profile.h"

struct clew_symbol_search;

/** For files that hold raw stacks, whose binaries are needed to read them. */
struct clew_load_options {
	const char *sysroot;			 /**< Where the recorded machine's files are, or NULL. */
	const struct clew_symbol_search *search; /**< Where else to look for symbols, or NULL. */
};

/** A reader adds to the profile. */
struct clew_import {
	struct clew_profile *profile;
	struct clew_input *input;
	const char *path; /**< For warnings. Errors get it from the caller. */
	struct clew_load_options options;
	bool is_cut; /**< Set by clew_import_warn_cut(). */
};

/** The metric of that name, with a warning if it has another unit already. Too many fail the input. */
struct clew_metric *clew_import_metric(struct clew_import *import, const char *name, enum clew_unit unit);

/** Warns that the file ends early. */
void clew_import_warn_cut(struct clew_import *import);
/** Warns that a line before the first sample was passed over. */
void clew_import_warn_title(struct clew_import *import, uint64_t line);

/* These add one unless @p known has it already: an equal process, or a thread by process and tid. */
uint32_t clew_intern_process(struct clew_profile *profile, struct clew_table *known,
			     struct clew_process process);
uint32_t clew_intern_thread(struct clew_profile *profile, struct clew_table *known,
			    struct clew_thread thread);

/** A unit of another format, such as "nanoseconds". */
struct clew_named_unit {
	enum clew_unit unit;
	double multiplier, divisor; /**< Apart, so that whole numbers convert as exactly as they can. */
};

#define CLEW_PLAIN_COUNT ((struct clew_named_unit){ CLEW_UNIT_COUNT, 1, 1 })

/** Any unknown name is a count. */
struct clew_named_unit clew_unit_named(struct clew_string name);

static inline double clew_in_own_unit(struct clew_named_unit unit, double value)
{
	return value * unit.multiplier / unit.divisor;
}

#endif
