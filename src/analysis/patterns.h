/* Lists of patterns and of group rules, with ';' between them. */
#ifndef CLEW_ANALYSIS_PATTERNS_H
#define CLEW_ANALYSIS_PATTERNS_H

#include "analysis/regex.h"
#include "support/buffer.h"
#include "support/error.h"
#include "support/strings.h"

struct clew_pattern {
	struct clew_regex *regex;
	size_t offset;	     /**< In the list's text. */
	char *group;	     /**< The right side of a group rule. */
	bool is_entry_group; /**< The arrow is "=>". */
};

struct clew_patterns {
	const char *text; /**< The caller's. */
	CLEW_VECTOR(struct clew_pattern) all;
	/** The first thing that went wrong, in parsing or in matching. After it, nothing matches. */
	const char *fault;
	size_t fault_offset;
};

/** Empty patterns are left out. @p text may be NULL. */
void clew_patterns_parse(const char *text, bool are_group_rules, struct clew_patterns *ret);
void clew_patterns_cleanup(struct clew_patterns *patterns);

/** NULL, or the fault with the text and a mark under the place. */
CLEW_MUST_USE struct clew_error *clew_patterns_error(const struct clew_patterns *patterns);

/** @param captures As for clew_regex_match(). */
bool clew_patterns_match(struct clew_patterns *patterns, size_t index, struct clew_string name,
			 struct clew_capture *captures);
bool clew_patterns_match_any(struct clew_patterns *patterns, struct clew_string name);

/** Appends the right side of a group rule, with $0 to $9 and $& replaced by what they matched. */
void clew_put_group_name(clew_buffer *buffer, const struct clew_pattern *rule, const char *name,
			 const struct clew_capture *captures);

/** The length of the "[comment]" that a list of group rules may start with, or 0. */
size_t clew_group_comment_length(const char *text);

#endif
