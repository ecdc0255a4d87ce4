/* From the two syntaxes that users write to regular expressions that PCRE2 and RegExp read alike. */
#ifndef CLEW_ANALYSIS_DIALECT_H
#define CLEW_ANALYSIS_DIALECT_H

#include "support/buffer.h"

struct clew_syntax_fault {
	const char *cause; /**< NULL if all is well. */
	const char *where; /**< In the pattern. */
};

/** Appends the translation of one of PerfView's patterns, or of a regular expression after '@'. */
struct clew_syntax_fault clew_translate_pattern(const char *pattern, clew_buffer *regex);

/** Appends a regular expression for just this text, with no ';' or arrow that would split a list. */
void clew_put_regex_literal(clew_buffer *regex, const char *text, size_t length);

#endif
