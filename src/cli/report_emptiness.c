/* Why a report has no rows. */
#include "analysis/amounts.h"
#include "cli/query_options.h"
#include "cli/report.h"

enum {
	MOST_LISTED = 12
};

static bool leaves_samples(struct clew_source *source, const struct clew_query *query)
{
	CLEW_AUTO(result) struct clew_result *result = NULL;
	CLEW_AUTO(error) struct clew_error *error = clew_query_run(source, query, NULL, &result);
	return error || result->paths.all.count;
}

/** The distinct names, or ids for want of them, that --process or --thread can choose from. */
static void put_choices(clew_buffer *text, const struct clew_source *source, enum clew_filter filter)
{
	CLEW_AUTO(table) struct clew_table listed = { 0 };
	CLEW_EACH(lane, &source->lanes) {
		uint32_t id = filter == CLEW_FILTER_PROCESS ? lane->pid : lane->tid;
		uint32_t name = filter == CLEW_FILTER_PROCESS ? lane->process_name : lane->thread_name;
		uint64_t key = clew_pair(name, name ? 0 : id);
		if (!key || clew_table_get(&listed, key))
			continue;
		if (listed.count == MOST_LISTED) {
			clew_put_text(text, " and more");
			break;
		}
		clew_put_format(text, "%s %s%s(%u)",
				listed.count ? "," : " There are:", clew_source_name(source, name),
				name ? " " : "", id);
		clew_table_set(&listed, key, true);
	}
	clew_put_text(text, listed.count ? "." : " The profile names none.");
}

/** Adds the filters one by one, in the order in which they work, until nothing is left. */
static void put_cause(clew_buffer *text, struct clew_source *source, const struct clew_query *query)
{
	static const enum clew_filter sieves[] = { CLEW_FILTER_PROCESS, CLEW_FILTER_THREAD,
						   CLEW_FILTER_EXCLUDE, CLEW_FILTER_INCLUDE };
	struct clew_query part = *query;
	for (size_t i = 0; i < CLEW_COUNT(sieves); i++)
		part.filters[sieves[i]] = NULL;
	if (!leaves_samples(source, &part)) {
		clew_put_format(text, " None is in that time range; the last ends at %s ms.",
				clew_number(source->end_ms).text);
		return;
	}
	for (size_t i = 0; i < CLEW_COUNT(sieves); i++) {
		enum clew_filter filter = sieves[i];
		part.filters[filter] = query->filters[filter];
		if (!part.filters[filter] || leaves_samples(source, &part))
			continue;
		clew_put_format(text, " None passes --%s '%s'.", clew_filter_option(filter),
				part.filters[filter]);
		if (filter == CLEW_FILTER_PROCESS || filter == CLEW_FILTER_THREAD)
			put_choices(text, source, filter);
		else if (filter == CLEW_FILTER_INCLUDE &&
			 (part.filters[CLEW_FILTER_GROUP] || part.filters[CLEW_FILTER_FOLD]))
			clew_put_text(text, " It sees the frames that groups and folds leave.");
		return;
	}
}

bool clew_report_emptiness(struct clew_report *report)
{
	struct clew_source *source = report->result->source;
	if (report->result->paths.all.count)
		return false;
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_put_text(&text,
		      source->paths.all.count ? "The filters leave no sample." : "There are no samples.");
	if (source->paths.all.count)
		put_cause(&text, source, report->query);
	clew_print_paragraph(&report->printer, CLEW_INK_PLAIN, clew_buffer_text(&text));
	return true;
}
