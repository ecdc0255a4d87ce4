/* Several profiles as one. */
#ifndef CLEW_FORMATS_MERGE_H
#define CLEW_FORMATS_MERGE_H

#include "profile/profile.h"

/** All zeros but the profile is a new one. */
struct clew_merger {
	struct clew_profile *profile;
	struct clew_table processes, threads; /**< Equal ones of different parts are the same. */
};

/**
 * @param name Of the part, for warnings.
 * @param start_ms Where the part's time 0 is in the profile.
 */
void clew_merge(struct clew_merger *merger, const struct clew_profile *part, const char *name,
		double start_ms);
void clew_merger_cleanup(struct clew_merger *merger);

#endif
