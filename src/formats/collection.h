/* The files that a command names, and the recordings in its folders, read on all cores into one profile. */
#ifndef CLEW_FORMATS_COLLECTION_H
#define CLEW_FORMATS_COLLECTION_H

#include "formats/formats.h"

struct clew_member {
	char *path;
	/** Of a recording in a folder, which keeps its place in time; else 0. It ended before the second. */
	int64_t start_unix_ns, end_unix_ns;
	/** Set by the load: a bit for each metric, of the profile's first 64, that it has samples of. */
	uint64_t metrics;
};

/** All zeros is an empty one. */
struct clew_collection {
	CLEW_VECTOR(struct clew_member) members;
	int64_t start_unix_ns; /**< The earliest of theirs, which is time 0. */
};

/** Adds a file, "-", a perf.data that is a folder, or each .nettrace of another folder. */
CLEW_MUST_USE struct clew_error *clew_collection_add(struct clew_collection *collection, const char *path);

/** Leaves out the recordings that cannot have a sample in this range. */
void clew_collection_narrow(struct clew_collection *collection, double start_ms, double end_ms);

/** @param profile A new one. */
CLEW_MUST_USE struct clew_error *clew_collection_load(struct clew_collection *collection,
						      struct clew_profile *profile,
						      struct clew_load_options options);
void clew_collection_cleanup(struct clew_collection *collection);

#endif
