#include "analysis/patterns.h"

#include <ctype.h>

#include "analysis/dialect.h"
#include "analysis/shorten.h"
#include "support/text.h"

static const char white_space[] = " \t\r\n";

static void fail(struct clew_patterns *patterns, size_t offset, const char *cause)
{
	if (!patterns->fault) {
		patterns->fault = cause;
		patterns->fault_offset = offset;
	}
}

static char *trim(char *text)
{
	text += strspn(text, white_space);
	for (char *end = text + strlen(text); end > text && strchr(white_space, end[-1]);)
		*--end = '\0';
	return text;
}

/** Cuts the arrow and the right side from @p text. */
static void split_rule(char *text, struct clew_pattern *rule)
{
	char *arrow = strstr(text, "=>");
	rule->is_entry_group = arrow != NULL;
	if (!arrow)
		arrow = strstr(text, "->");
	rule->group = clew_copy_text(arrow ? trim(arrow + strlen("->")) : "$&");
	if (arrow)
		*arrow = '\0';
}

static void add_pattern(struct clew_patterns *patterns, char *text, size_t offset, bool is_group_rule)
{
	struct clew_pattern pattern = { .offset = offset };
	if (is_group_rule)
		split_rule(text, &pattern);
	CLEW_AUTO(vector) clew_buffer regex = { 0 };
	struct clew_syntax_fault fault = clew_translate_pattern(text, &regex);
	if (fault.cause)
		fail(patterns, offset + (size_t)(fault.where - text), fault.cause);
	else
		pattern.regex = clew_regex_compile(clew_buffer_text(&regex));
	if (!pattern.regex)
		fail(patterns, offset, "this pattern is too complex, or is not valid UTF-8");
	CLEW_PUSH(&patterns->all, pattern);
}

size_t clew_group_comment_length(const char *text)
{
	const char *start = text + strspn(text, white_space);
	const char *end = *start == '[' ? strchr(start, ']') : NULL;
	return end ? (size_t)(end + 1 - text) : 0;
}

void clew_patterns_parse(const char *text, bool are_group_rules, struct clew_patterns *ret)
{
	*ret = (struct clew_patterns){ .text = text ? text : "" };
	CLEW_AUTO(free) char *copy = clew_copy_text(ret->text);
	char *rest = copy + (are_group_rules ? clew_group_comment_length(copy) : 0);
	while (rest && !ret->fault) {
		char *pattern = trim(strsep(&rest, ";"));
		if (*pattern)
			add_pattern(ret, pattern, (size_t)(pattern - copy), are_group_rules);
	}
}

void clew_patterns_cleanup(struct clew_patterns *patterns)
{
	CLEW_EACH(pattern, &patterns->all) {
		if (pattern->regex)
			clew_regex_destroy(pattern->regex);
		free(pattern->group);
	}
	CLEW_RELEASE(&patterns->all);
}

struct clew_error *clew_patterns_error(const struct clew_patterns *patterns)
{
	if (!patterns->fault)
		return NULL;
	CLEW_AUTO(vector) clew_buffer shown = { 0 };
	clew_put_printable(&shown, patterns->text, patterns->fault_offset);
	int indent = (int)clew_text_width(shown.items, shown.count);
	const char *rest = patterns->text + patterns->fault_offset;
	clew_put_printable(&shown, rest, strlen(rest));
	return clew_error_new("%s\n%s\n%*s^", patterns->fault, clew_buffer_text(&shown), indent, "");
}

bool clew_patterns_match(struct clew_patterns *patterns, size_t index, struct clew_string name,
			 struct clew_capture *captures)
{
	if (patterns->fault)
		return false;
	const struct clew_pattern *pattern = &patterns->all.items[index];
	enum clew_match match = clew_regex_match(pattern->regex, name.text, name.length, captures);
	if (match == CLEW_MATCH_GAVE_UP)
		fail(patterns, pattern->offset,
		     "this pattern takes too long; use fewer wildcards, or start it with '^'");
	return match == CLEW_MATCH_FOUND;
}

bool clew_patterns_match_any(struct clew_patterns *patterns, struct clew_string name)
{
	for (size_t i = 0; i < patterns->all.count; i++) {
		if (clew_patterns_match(patterns, i, name, NULL))
			return true;
	}
	return false;
}

void clew_put_group_name(clew_buffer *buffer, const struct clew_pattern *rule, const char *name,
			 const struct clew_capture *captures)
{
	for (const char *at = rule->group; *at; at++) {
		if (at[0] != '$' || (at[1] != '&' && !isdigit((unsigned char)at[1]))) {
			CLEW_PUSH(buffer, *at);
			continue;
		}
		at++;
		struct clew_capture capture = captures[*at == '&' ? 0 : *at - '0'];
		clew_put(buffer, name + capture.start, capture.end - capture.start);
	}
}
