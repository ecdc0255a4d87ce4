/* The recording's file. It takes an earlier one's place only when that was named and recording has begun. */
#ifndef CLEW_RECORD_DESTINATION_H
#define CLEW_RECORD_DESTINATION_H

#include "io/output.h"
#include "record/pieces.h"

struct clew_destination {
	char *path;
	char *provisional_path; /**< What to remove if recording does not begin. It may be the path. */
	struct clew_output *output;
	struct clew_pieces *pieces; /**< NULL unless the file is one of many. */
};

/** @param wanted A file, or a folder or NULL to get a name that is not in use. */
CLEW_MUST_USE struct clew_error *clew_destination_open(const char *wanted,
						       const struct clew_continuous *continuous,
						       struct clew_destination *ret);

/** Call it when recording has begun. */
CLEW_MUST_USE struct clew_error *clew_destination_commit(struct clew_destination *destination);

/** Ends the file. */
CLEW_MUST_USE struct clew_error *clew_destination_finish(struct clew_destination *destination);
/** Follows a piece that has ended with a new one. */
CLEW_MUST_USE struct clew_error *clew_destination_advance(struct clew_destination *destination);

void clew_destination_cleanup(struct clew_destination *destination);

#endif
