#ifndef CLEW_ANALYSIS_SUMS_H
#define CLEW_ANALYSIS_SUMS_H

#include <math.h>

#include "base/macros.h"

/** What a set of samples adds up to. */
struct clew_sums {
	double weight, count;
	double first, last; /**< Times. */
};

#define CLEW_NO_SUMS ((struct clew_sums){ .first = INFINITY, .last = -INFINITY })

CLEW_INLINE void clew_sums_add(struct clew_sums *sums, struct clew_sums more)
{
	sums->weight += more.weight;
	sums->count += more.count;
	sums->first = CLEW_MIN(sums->first, more.first);
	sums->last = CLEW_MAX(sums->last, more.last);
}

#endif
