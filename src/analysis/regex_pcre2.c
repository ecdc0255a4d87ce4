#include "analysis/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "support/memory.h"

enum {
	JIT_STACK_FIRST_BYTES = 32 << 10,
	JIT_STACK_MOST_BYTES = 16 << 20,
	/* Steps for one name: PerfView's class preset needs millions on a template of some kilobytes. */
	MATCH_LIMIT = 50 * 1000 * 1000,
};

struct clew_regex {
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *context;
	pcre2_jit_stack *stack;
};

struct clew_regex *clew_regex_compile(const char *source)
{
	int problem;
	PCRE2_SIZE offset;
	uint32_t options = PCRE2_CASELESS | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_MATCH_INVALID_UTF;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &problem, &offset, NULL);
	if (!code)
		return NULL;
	pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); // Where that is forbidden, PCRE2 interprets.
	struct clew_regex *regex = CLEW_NEW(struct clew_regex);
	*regex = (struct clew_regex){
		.code = code,
		.match = pcre2_match_data_create(CLEW_CAPTURES, NULL),
		.context = pcre2_match_context_create(NULL),
		.stack = pcre2_jit_stack_create(JIT_STACK_FIRST_BYTES, JIT_STACK_MOST_BYTES, NULL),
	};
	if (!regex->match || !regex->context)
		clew_out_of_memory();
	pcre2_set_match_limit(regex->context, MATCH_LIMIT);
	pcre2_jit_stack_assign(regex->context, NULL, regex->stack);
	return regex;
}

enum clew_match clew_regex_match(struct clew_regex *regex, const char *text, size_t length,
				 struct clew_capture *captures)
{
	int groups = pcre2_match(regex->code, (PCRE2_SPTR)text, length, 0, 0, regex->match, regex->context);
	if (groups < 0)
		return groups == PCRE2_ERROR_NOMATCH ? CLEW_MATCH_NONE : CLEW_MATCH_GAVE_UP;
	const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(regex->match);
	for (int i = 0; captures && i < CLEW_CAPTURES; i++, offsets += 2) {
		// With more groups than room for them, the count is 0.
		bool took_part = (!groups || i < groups) && offsets[0] != PCRE2_UNSET;
		captures[i] = took_part ? (struct clew_capture){ (uint32_t)offsets[0], (uint32_t)offsets[1] }
					: (struct clew_capture){ 0 };
	}
	return CLEW_MATCH_FOUND;
}

void clew_regex_destroy(struct clew_regex *regex)
{
	if (!regex)
		return;
	pcre2_jit_stack_free(regex->stack);
	pcre2_match_context_free(regex->context);
	pcre2_match_data_free(regex->match);
	pcre2_code_free(regex->code);
	free(regex);
}
