#include "analysis/find.h"

#include "analysis/patterns.h"
#include "analysis/shorten.h"
#include "support/text.h"
#include "support/typos.h"

enum {
	MOST_SUGGESTIONS = 5,
};

enum verdict {
	UNTRIED,
	MISSES,
	MATCHES,
};

struct clew_error *clew_find(const struct clew_result *result, const char *pattern, struct clew_matches *ret)
{
	CLEW_AUTO(patterns) struct clew_patterns patterns;
	clew_patterns_parse(pattern, false, &patterns);
	const struct clew_strings *names = &result->source->names;
	CLEW_AUTO(free) uint8_t *verdicts = CLEW_NEW_ARRAY(uint8_t, names->all.count);
	*ret = (struct clew_matches){ 0 };
	uint32_t first_match = UINT32_MAX; // Its depth in the present stack.
	CLEW_EACH(path, &result->paths.all) {
		if (first_match >= path->shared)
			first_match = UINT32_MAX;
		for (uint32_t depth = path->shared; depth < path->length; depth++) {
			uint32_t name = clew_paths_frame(&result->paths, path, depth);
			if (CLEW_UNLIKELY(verdicts[name] == UNTRIED)) {
				bool matches =
					clew_patterns_match_any(&patterns, clew_strings_get(names, name));
				verdicts[name] = matches ? MATCHES : MISSES;
				*CLEW_AT(&ret->names, name) = matches;
				ret->count += matches;
			}
			if (verdicts[name] == MATCHES)
				first_match = CLEW_MIN(first_match, depth);
		}
		if (first_match != UINT32_MAX)
			ret->weight += result->sums[path->origin].weight;
	}
	if (patterns.fault)
		clew_matches_cleanup(ret);
	return clew_patterns_error(&patterns);
}

bool clew_find_next(struct clew_view *view, const struct clew_matches *matches, uint32_t *row)
{
	if (!matches->count)
		return false;
	uint32_t next = *row;
	do {
		next = clew_view_next(view, next, true);
		if (clew_matches_has(matches, view->rows.items[next].name)) {
			*row = next;
			return true;
		}
	} while (next != *row);
	return false;
}

static const char *function_of(const char *name)
{
	const char *bang = strchr(name, '!');
	return bang ? bang + 1 : name;
}

/** Whether @p name is @p text, but for the group, module or parameters that the text leaves out. */
static bool is_meant(const char *name, const char *text)
{
	if (!strchr(text, '!'))
		name = function_of(name);
	if (!clew_starts_with(name, text))
		return false;
	const char *rest = name + strlen(text);
	return !*rest || *rest == '(' || strcmp(rest, ">>") == 0;
}

/** Whether @p name has the module that @p text names, if any, perhaps by its start and "…". */
static bool has_module_of(const char *name, const char *text)
{
	size_t length = (size_t)(function_of(text) - text);
	const char *cut = strstr(text, "…!");
	return strncmp(name, text, cut ? (size_t)(cut - text) : length) == 0;
}

/** Whether @p text is @p name without some outer scopes and template arguments, as views shorten it. */
static bool is_abbreviated(const char *name, const char *text)
{
	if (!has_module_of(name, text))
		return false;
	CLEW_AUTO(vector) clew_buffer whole = { 0 };
	CLEW_AUTO(vector) clew_buffer end = { 0 };
	clew_put_text(&whole, function_of(name));
	clew_put_text(&end, function_of(text));
	clew_make_name_bare(&whole);
	clew_make_name_bare(&end);
	return end.count && clew_ends_with(clew_buffer_text(&whole), clew_buffer_text(&end)) &&
	       (whole.count == end.count || strchr(":./ ", whole.items[whole.count - end.count - 1]));
}

static bool is_near(const char *name, const char *text)
{
	name = function_of(name);
	text = function_of(text);
	return strcasestr(name, text) || clew_count_typos(text, name, strcspn(name, "(")) != CLEW_UNLIKE;
}

/** Lists the first names that pass @p test, a line each. Returns how many it listed, and the last. */
static size_t list_names(const struct clew_view *view, const char *text,
			 bool (*test)(const char *, const char *), clew_buffer *list, uint32_t *last)
{
	size_t count = 0;
	CLEW_EACH(row, &view->rows) {
		const char *name = clew_source_name(view->result->source, row->name);
		if (count == MOST_SUGGESTIONS || !test(name, text))
			continue;
		clew_put_format(list, "\n%s", name);
		*last = row->name;
		count++;
	}
	return count;
}

struct clew_error *clew_find_name(const struct clew_view *view, const char *text, uint32_t *ret)
{
	CLEW_EACH(row, &view->rows) {
		if (strcmp(clew_source_name(view->result->source, row->name), text) == 0) {
			*ret = row->name;
			return NULL;
		}
	}
	CLEW_AUTO(vector) clew_buffer list = { 0 };
	uint32_t last = 0;
	size_t count = list_names(view, text, is_meant, &list, &last);
	if (!count)
		count = list_names(view, text, is_abbreviated, &list, &last);
	if (count == 1) {
		*ret = last;
		return NULL;
	}
	if (count)
		return clew_error_new("several names fit '%s'; give one in full:%s", text,
				      clew_buffer_text(&list));
	if (list_names(view, text, is_near, &list, &last))
		return clew_error_new("no stack has '%s'; did you mean:%s", text, clew_buffer_text(&list));
	return clew_error_new("no stack has '%s'; the view by name lists those that the filters leave", text);
}

struct clew_error *clew_find_focus(struct clew_result *result, const char *text, uint32_t *ret)
{
	CLEW_AUTO(view) struct clew_view *view = clew_view_create(result, CLEW_VIEW_BY_NAME, 0);
	return clew_find_name(view, text, ret);
}
