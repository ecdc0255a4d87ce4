#include "analysis/presets.h"

#include "analysis/dialect.h"
#include "analysis/lanes.h"
#include "analysis/patterns.h"
#include "support/text.h"

/* The dot of .NET, Java and Go, but not that before the suffix which a compiler gives to a copy. */
#define SCOPE_DOT "\\.(?!(?:part|isra|constprop|cold|lto_priv|llvm|localalias|__uniq)\\b|\\d)"
#define KERNEL "^[kernel|^vmlinux|/vmlinux|.ko!|.ko.%!|.ko]!"

const struct clew_preset clew_presets[] = {
	{ "my-code", "just my code: the system's libraries by their entry points", CLEW_FILTER_GROUP,
	  "@^(/usr)?/lib[^!]*\\.(so|ko)[^/!]*!|^(\\[(?!eval]|stdin])|node:|vmlinux|ld-|lib(c|m|pthread|gcc_s|stdc\\+\\+)\\.so)[^!]*!=>OTHER" },
	{ "modules", "one row for each module", CLEW_FILTER_GROUP,
	  "@^(?!Process\\d* )(?:[^!]*/)?([^/!]*)!->module $1" },
	{ "module-entries", "modules by their entry points", CLEW_FILTER_GROUP,
	  "@^(?!Process\\d* )(?:[^!]*/)?([^/!]*)!=>module $1" },
	{ "namespaces", "one row for each outermost namespace or crate", CLEW_FILTER_GROUP,
	  "@^[^!]*!(?:[^(<]* )?<?(\\w+)::->namespace $1;"
	  "@^[^!]*!((?:[\\w.-]+/)*[\\w-]+)" SCOPE_DOT "->namespace $1" },
	{ "classes", "one row for each class or type", CLEW_FILTER_GROUP,
	  "@^[^!]*!(?:[^(<]* )?<?((?:\\w+::)*\\w+)(?:<.*>| as .*>)?::[^:]->class $1;"
	  "@^[^!]*!([\\w./+`-]+" SCOPE_DOT
	  "(?:[\\w+`$]+|\\(\\*\\w+\\)))(?:\\[[^(]*\\])?\\.(?!func\\d)->class $1" },
	{ "no-kernel", "kernel time goes to the code that called it", CLEW_FILTER_FOLD, KERNEL },
	{ "wait-sites", "time off the CPU goes to the code that waited", CLEW_FILTER_FOLD,
	  "^BLOCKED_TIME|^RUNNABLE_TIME|^WOKEN_BY |" KERNEL },
	{ "merge-threads", "one tree for all threads of a process", CLEW_FILTER_GROUP, "^Thread (->Threads" },
	{ "merge-processes", "one tree for all processes of one name", CLEW_FILTER_GROUP,
	  CLEW_MERGE_PROCESSES },
	{ .name = NULL },
};

/* How the patterns of actions start. Filters see the path in front of a name, or else a group's text. */
static const char after_path[] = "@(^|[/\\\\])";
static const char after_path_or_group[] = "@(^|[/\\\\ <])";

static const char *text_of(const struct clew_query *query, enum clew_filter filter)
{
	return query->filters[filter] ? query->filters[filter] : "";
}

static char *append(const char *list, const char *patterns)
{
	return clew_format("%s%s%s", list, *list && !clew_ends_with(list, ";") ? ";" : "", patterns);
}

/** The first group rule that matches decides, so a new one goes in front. */
static char *prepend_rule(const char *list, const char *rule)
{
	int comment = (int)clew_group_comment_length(list);
	return clew_format("%.*s%s%s%s", comment, list, rule, list[comment] ? ";" : "", list + comment);
}

/** Where @p patterns stand whole in the list, or NULL. */
static const char *find_patterns(const char *list, const char *patterns)
{
	for (const char *at = list; (at = strstr(at, patterns)); at++) {
		char after = at[strlen(patterns)];
		if ((at == list || strchr("; ]", at[-1])) && (!after || after == ';'))
			return at;
	}
	return NULL;
}

static char *remove_patterns(const char *list, const char *start, size_t length)
{
	const char *end = start + length;
	if (*end)
		end++;
	else if (start > list && start[-1] == ';')
		start--;
	return clew_format("%.*s%s", (int)(start - list), list, end);
}

bool clew_preset_is_on(const struct clew_query *query, const struct clew_preset *preset)
{
	return find_patterns(text_of(query, preset->filter), preset->patterns) != NULL;
}

char *clew_preset_toggle(const struct clew_query *query, const struct clew_preset *preset)
{
	const char *list = text_of(query, preset->filter), *found = find_patterns(list, preset->patterns);
	return found ? remove_patterns(list, found, strlen(preset->patterns))
		     : append(list, preset->patterns);
}

/** Of "libc.so.6!f", "OTHER <<libc.so.6!f>>" or "module libc.so.6". Empty if there is none. */
static struct clew_string module_of(const char *name)
{
	const char *bang = strchr(name, '!'), *entry = strstr(name, " <<");
	if (bang && !clew_is_lane_name(name)) {
		const char *start = entry && entry < bang ? entry + strlen(" <<") : name;
		return (struct clew_string){ start, (size_t)(bang - start) };
	}
	name = clew_starts_with(name, "module ") ? name + strlen("module ") : "";
	return (struct clew_string){ name, strlen(name) };
}

static void put_name_pattern(clew_buffer *pattern, const char *name)
{
	clew_put_text(pattern, strchr(name, '!') ? after_path : "@^");
	clew_put_regex_literal(pattern, name, strlen(name));
	clew_put_byte(pattern, '$');
}

static char *apply_to_module(const char *list, enum clew_action action, struct clew_string module)
{
	CLEW_AUTO(vector) clew_buffer pattern = { 0 };
	clew_put_format(&pattern, "%s(",
			action == CLEW_ACTION_FOLD_MODULE ? after_path_or_group : after_path);
	clew_put_regex_literal(&pattern, module.text, module.length);
	if (action == CLEW_ACTION_FOLD_MODULE) {
		clew_put_text(&pattern, ")(!|$)");
		return append(list, clew_buffer_text(&pattern));
	}
	CLEW_AUTO(free) char *group = clew_format("%s)!->module $2", clew_buffer_text(&pattern));
	CLEW_AUTO(free) char *ungroup = clew_format("%s)!->", clew_buffer_text(&pattern));
	if (action == CLEW_ACTION_GROUP_MODULE)
		return prepend_rule(list, group);
	const char *found = find_patterns(list, group);
	return found ? remove_patterns(list, found, strlen(group)) : prepend_rule(list, ungroup);
}

char *clew_action_apply(const struct clew_query *query, enum clew_action action, const char *name,
			enum clew_filter *filter)
{
	static const enum clew_filter filters[] = {
		[CLEW_ACTION_FOLD] = CLEW_FILTER_FOLD,		[CLEW_ACTION_FOLD_MODULE] = CLEW_FILTER_FOLD,
		[CLEW_ACTION_GROUP_MODULE] = CLEW_FILTER_GROUP, [CLEW_ACTION_UNGROUP] = CLEW_FILTER_GROUP,
		[CLEW_ACTION_INCLUDE] = CLEW_FILTER_INCLUDE,	[CLEW_ACTION_EXCLUDE] = CLEW_FILTER_EXCLUDE,
	};
	*filter = filters[action];
	const char *list = text_of(query, *filter);
	if (*filter == CLEW_FILTER_GROUP || action == CLEW_ACTION_FOLD_MODULE) {
		struct clew_string module = module_of(name);
		return module.length ? apply_to_module(list, action, module) : NULL;
	}
	CLEW_AUTO(vector) clew_buffer pattern = { 0 };
	put_name_pattern(&pattern, name);
	return append(list, clew_buffer_text(&pattern));
}

/** Returns the length of the pattern at @p text, which an action made and whose start is skipped. */
static size_t put_unescaped(clew_buffer *buffer, const char *text)
{
	size_t length = strcspn(text, ";");
	for (const char *at = text; at < text + length; at++) {
		if (*at == '\\' && at + 1 < text + length && at[1] != 'x') {
			clew_put_byte(buffer, (uint8_t) * ++at);
		} else if (clew_starts_with(at, ")!->") || clew_starts_with(at, ")(!|$)")) {
			clew_put_text(buffer, clew_starts_with(at, ")!->module") || at[1] == '('
						      ? " (module)"
						      : " (not grouped)");
			break;
		} else if (*at != '(' && *at != '$') {
			CLEW_PUSH(buffer, *at);
		}
	}
	return length;
}

char *clew_filter_describe(const char *text)
{
	clew_buffer plain = { 0 };
	while (*(text += strspn(text, "; "))) {
		clew_put_text(&plain, plain.count ? "; " : "");
		const struct clew_preset *preset = clew_presets;
		while (preset->name && find_patterns(text, preset->patterns) != text)
			preset++;
		if (preset->name) {
			clew_put_format(&plain, "%s (preset)", preset->name);
			text += strlen(preset->patterns);
		} else if (clew_starts_with(text, after_path) ||
			   clew_starts_with(text, after_path_or_group)) {
			text = strchr(text, ')') + 1;
			text += put_unescaped(&plain, text);
		} else {
			clew_put(&plain, text, strcspn(text, ";"));
			text += strcspn(text, ";");
		}
	}
	return clew_buffer_text(&plain);
}
