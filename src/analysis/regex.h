/*
 * The only part of the analysis that differs by target: regex_pcre2.c natively, the browser's RegExp
 * with the flags "isu" in the page. It is given only the syntax on which the two agree.
 */
#ifndef CLEW_ANALYSIS_REGEX_H
#define CLEW_ANALYSIS_REGEX_H

#include "base/macros.h"

enum {
	CLEW_CAPTURES = 10 /**< The whole match, then $1 to $9. */
};

/** Byte offsets into the UTF-8 text. A group that took no part is empty. */
struct clew_capture {
	uint32_t start, end;
};

enum clew_match {
	CLEW_MATCH_NONE,
	CLEW_MATCH_FOUND,
	CLEW_MATCH_GAVE_UP, /**< It backtracked past the engine's limit. */
};

struct clew_regex;

/** Ignores case. Returns NULL if the engine refuses @p source. */
struct clew_regex *clew_regex_compile(const char *source);

/** @param captures NULL, or CLEW_CAPTURES elements, all of which a match fills. */
enum clew_match clew_regex_match(struct clew_regex *regex, const char *text, size_t length,
				 struct clew_capture *captures);

void clew_regex_destroy(struct clew_regex *regex);

#endif
