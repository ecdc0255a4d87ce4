/* Opening the profile, and running queries on it. */
#include "web/session.wasm.h"

#include <math.h>

#include "analysis/presets.h"
#include "analysis/trust.h"
#include "support/text.h"
#include "web/pack.h"

struct clew_session clew_session;
static struct clew_session *const session = &clew_session;

/* The script keeps the names that patterns are matched against, by their addresses. */
CLEW_FROM_SCRIPT(learnName) void script_learn_name(const char *text, size_t length);
CLEW_FROM_SCRIPT(forgetNames) void script_forget_names(void);

CLEW_TO_SCRIPT(allocate) void *allocate(size_t size)
{
	return clew_reallocate(NULL, size, 1);
}

CLEW_TO_SCRIPT(release) void release(void *memory)
{
	free(memory);
}

void clew_reply_printable(const char *key, const char *text, size_t length)
{
	CLEW_AUTO(vector) clew_buffer printable = { 0 };
	clew_put_printable(&printable, text, length);
	clew_reply_text(key, clew_buffer_text(&printable));
}

/** Replies with the first line of @p error, and destroys it. Returns whether there was one. */
static bool failed(struct clew_error *error)
{
	if (!error)
		return false;
	clew_reply_printable("error", error->message, strcspn(error->message, "\n"));
	clew_error_destroy(error);
	return true;
}

static void reply_settings(struct clew_reader *in)
{
	clew_reply_list("settings");
	for (const char *key; *(key = clew_read_string(in));) {
		clew_reply_list(NULL);
		clew_reply_text(NULL, key);
		clew_reply_text(NULL, clew_read_string(in));
		clew_reply_end();
	}
	clew_reply_end();
}

static struct clew_profile *read_profile(struct clew_reader *in)
{
	struct clew_profile *profile = clew_unpack_profile(in);
	clew_profile_add_wall_time(profile);
	return profile;
}

static void read_comparison(struct clew_reader *in)
{
	static double drift_percent;
	session->page.baseline_metric =
		clew_profile_find_metric(session->page.baseline, clew_read_string(in));
	if (clew_read_u8(in)) {
		drift_percent = clew_unpack_double(in);
		session->page.drift_percent = &drift_percent;
	}
}

CLEW_TO_SCRIPT(load) void load(const uint8_t *data, size_t size)
{
	struct clew_reader in = { .data = data, .size = size };
	clew_reply_name("title", clew_read_string(&in));
	reply_settings(&in);
	const struct clew_profile *profile = session->page.profile = read_profile(&in);
	const struct clew_profile *baseline = session->page.baseline =
		clew_read_u8(&in) ? read_profile(&in) : NULL;
	if (baseline)
		read_comparison(&in);
	if (in.failed)
		__builtin_trap();

	size_t rest = clew_reader_left(&in);
	session->listings = (struct clew_reader){ memcpy(allocate(rest), data + in.pos, rest), .size = rest };

	clew_reply_flag("hasListings", rest);
	clew_reply_flag("isDiff", baseline);
	const struct clew_process *first = profile->processes.items;
	while (!first->name && first < &CLEW_LAST(&profile->processes))
		first++;
	clew_reply_name("command",
			clew_profile_text(profile, first->arguments ? first->arguments : first->name));
	clew_reply_list("metrics");
	CLEW_EACH(metric, &profile->metrics) {
		const char *name = clew_profile_text(profile, (*metric)->name);
		if (!baseline || clew_profile_find_metric(baseline, name))
			clew_reply_text(NULL, name);
	}
	clew_reply_end();
}

static void drop_result(void)
{
	for (size_t kind = 0; kind < CLEW_VIEW_KIND_COUNT; kind++)
		clew_view_destroy(CLEW_TAKE(session->views[kind]));
	clew_result_destroy(CLEW_TAKE(session->result));
}

CLEW_TO_SCRIPT(setTheme) void set_theme(bool is_dark)
{
	clew_palette_cleanup(&session->palette);
	clew_palette_init(&session->palette, session->source, is_dark);
}

CLEW_TO_SCRIPT(undrill) void undrill(void)
{
	free(CLEW_TAKE(session->drilled));
}

/** A query must run next. */
CLEW_TO_SCRIPT(chooseMetric) void choose_metric(const char *name)
{
	const struct clew_profile *profile = session->page.profile;
	const struct clew_metric *metric = clew_profile_find_metric(profile, name);
	if (!metric && profile->metrics.count)
		metric = profile->metrics.items[0];
	drop_result();
	undrill();
	script_forget_names();
	clew_source_destroy(session->source);
	struct clew_page page = session->page;
	page.metric = metric;
	// Files of two formats may name their metric differently: then the exporter's choice stands.
	if (page.baseline && clew_profile_find_metric(page.baseline, name))
		page.baseline_metric = clew_profile_find_metric(page.baseline, name);
	session->source = clew_page_source(&page);
	session->focus = 0;
	set_theme(session->palette.is_dark);

	clew_reply_text("name", metric ? clew_profile_text(profile, metric->name) : "");
	clew_reply_number("unit", session->source->unit);
	clew_reply_number("period", metric ? metric->period : 0);
	clew_reply_number("threads", (double)session->source->lanes.count - 1);
	clew_reply_flag("hasTimes", session->source->has_times);
	clew_reply_number("start", session->source->start_ms);
	clew_reply_number("end", session->source->end_ms);
}

CLEW_TO_SCRIPT(prepare) void prepare(void)
{
	CLEW_EACH(name, &session->source->frames.all)
		script_learn_name(name->text, name->length);
	CLEW_EACH(name, &session->source->names.all)
		script_learn_name(name->text, name->length);
	clew_session_view(CLEW_VIEW_BY_NAME);
}

/** An open end of the range is NaN. After a bad pattern, the last result stays. */
CLEW_TO_SCRIPT(runQuery)
void run_query(const char *group, const char *fold, const char *include, const char *exclude,
	       const char *process, const char *thread, double fold_percent, double start_ms, double end_ms)
{
	struct clew_query query = {
		.filters = { group, fold, include, exclude, process, thread },
		.fold_percent = fold_percent,
		.has_start = !isnan(start_ms),
		.has_end = !isnan(end_ms),
		.start_ms = start_ms,
		.end_ms = end_ms,
		.selection = session->drilled,
	};
	struct clew_fault fault = { 0 };
	struct clew_result *result;
	if (failed(clew_query_run(session->source, &query, &fault, &result))) {
		const char *text = fault.filter < CLEW_FILTER_COUNT ? query.filters[fault.filter] : "";
		clew_reply_number("filter", fault.filter);
		clew_reply_printable("before", text, fault.offset);
		clew_reply_name("after", text + fault.offset);
		return;
	}
	drop_result();
	session->result = result;
	for (size_t filter = 0; filter < CLEW_FILTER_COUNT; filter++) {
		free((char *)session->query.filters[filter]);
		query.filters[filter] = clew_copy_text(query.filters[filter]);
	}
	query.selection = NULL;
	session->query = query;
	clew_reply_number("weight", result->total.weight);
	clew_reply_number("count", result->total.count);
	clew_reply_number("stacks", (double)result->paths.all.count);
	clew_reply_number("baseline", result->baseline);
	clew_reply_number("percent", clew_result_percent(result, result->total.weight));
}

struct clew_view *clew_session_view(enum clew_view_kind kind)
{
	struct clew_view **view = &session->views[kind];
	uint32_t focus = clew_view_needs_focus(kind) ? session->focus : 0;
	if (*view && focus && (*view)->focus != focus)
		clew_view_destroy(CLEW_TAKE(*view));
	if (!*view)
		*view = clew_view_create(session->result, kind, focus);
	return *view;
}

/** With "", or a name that no stack has, the hottest name is the focus. */
CLEW_TO_SCRIPT(setFocus) void set_focus(const char *name)
{
	const struct clew_view *names = clew_session_view(CLEW_VIEW_BY_NAME);
	session->focus = names->rows.items[0].name;
	if (*name)
		failed(clew_find_name(names, name, &session->focus));
}

/** Later queries see only the samples of this row. */
CLEW_TO_SCRIPT(drill) void drill(enum clew_view_kind kind, uint32_t row, bool exclusive)
{
	undrill();
	session->drilled = clew_selection_create(session->source);
	clew_view_select(clew_session_view(kind), row, exclusive, session->drilled);
}

CLEW_TO_SCRIPT(find) void find(const char *pattern)
{
	clew_matches_cleanup(&session->matches);
	session->is_searching = *pattern && !failed(clew_find(session->result, pattern, &session->matches));
	clew_reply_number("count", (double)session->matches.count);
	clew_reply_number("percent", clew_result_percent(session->result, session->matches.weight));
}

CLEW_TO_SCRIPT(applyAction) void apply_action(enum clew_action action, uint32_t name)
{
	enum clew_filter filter;
	CLEW_AUTO(free)
	char *text =
		clew_action_apply(&session->query, action, clew_source_name(session->source, name), &filter);
	if (text) {
		clew_reply_number("filter", filter);
		clew_reply_text("text", text);
	}
}

CLEW_TO_SCRIPT(describe) void describe(const char *filter)
{
	CLEW_AUTO(free) char *text = clew_filter_describe(filter);
	clew_reply_name("text", text);
}

CLEW_TO_SCRIPT(presets) void list_presets(void)
{
	clew_reply_list("presets");
	for (const struct clew_preset *preset = clew_presets; preset->name; preset++) {
		CLEW_AUTO(free) char *toggled = clew_preset_toggle(&session->query, preset);
		clew_reply_object(NULL);
		clew_reply_text("name", preset->name);
		clew_reply_text("about", preset->about);
		clew_reply_flag("isOn", clew_preset_is_on(&session->query, preset));
		clew_reply_number("filter", preset->filter);
		clew_reply_text("text", toggled);
		clew_reply_end();
	}
	clew_reply_end();
}

CLEW_TO_SCRIPT(trust) void assess_trust(size_t part)
{
	CLEW_AUTO(trust) struct clew_trust trust = { 0 };
	clew_trust_assess(session->source, part, &trust);
	clew_reply_name("headline", trust.headline);
	clew_reply_flag("isDoubtful", trust.is_doubtful);
	clew_reply_number("wholePercent", trust.whole_percent);
	clew_reply_number("namedPercent", trust.named_percent);
	clew_reply_list("findings");
	CLEW_EACH(finding, &trust.findings) {
		clew_reply_object(NULL);
		clew_reply_number("topic", finding->topic);
		clew_reply_name("what", finding->what);
		clew_reply_name("module", finding->module);
		clew_reply_name("remedy", finding->remedy);
		clew_reply_number("percent", finding->percent);
		clew_reply_end();
	}
	clew_reply_end();
}
