/* Can I trust this profile? What is missing from it, whose fault that is, and how to get it. */
#ifndef CLEW_ANALYSIS_TRUST_H
#define CLEW_ANALYSIS_TRUST_H

#include "analysis/source.h"

enum clew_topic {
	CLEW_TOPIC_COVERAGE, /**< Sampled time against what the kernel charged. */
	CLEW_TOPIC_LOST,
	CLEW_TOPIC_THROTTLED,
	CLEW_TOPIC_BROKEN,  /**< One finding for each reason and module. */
	CLEW_TOPIC_UNNAMED, /**< One for each module. */
	CLEW_TOPIC_NOTE,
};

struct clew_finding {
	enum clew_topic topic;
	const char *what;   /**< "stack cut" */
	const char *module; /**< Its path, or "". */
	const char *remedy; /**< "" if none is needed. */
	double percent;	    /**< Of the samples' weight; NaN where that means nothing. */
};

/** Its texts are not escaped. */
struct clew_trust {
	const char *headline; /**< "99.8% of stacks whole, 100% of CPU time sampled, none lost" */
	bool is_doubtful;     /**< Something is large enough to mislead. */
	double whole_percent, named_percent;
	double sampled_cpu_ms;
	CLEW_VECTOR(struct clew_finding) findings; /**< By topic, then largest first. */
	struct clew_strings texts;
};

/** Of the whole source, whatever the filters; in a diff, of its part @p part. Otherwise that is 0. */
void clew_trust_assess(const struct clew_source *source, size_t part, struct clew_trust *ret);
void clew_trust_cleanup(struct clew_trust *trust);

#define CLEW_NO_FINDINGS "The file shows no broken stack, unnamed frame or lost sample."

/** "stack cut in /usr/bin/app". The caller frees it. */
char *clew_finding_describe(const struct clew_finding *finding);

/** A heading for the findings of a topic. */
const char *clew_topic_title(enum clew_topic topic);

#endif
