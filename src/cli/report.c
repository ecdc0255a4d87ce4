#include "cli/report.h"

#include "analysis/amounts.h"
#include "analysis/find.h"
#include "analysis/trust.h"
#include "support/text.h"

static const char *first_name(const struct clew_inputs *inputs, bool with_folder)
{
	const char *path = inputs->paths.items[0];
	return strcmp(path, "-") == 0 ? "standard input" : with_folder ? path : clew_base_name(path);
}

char *clew_title_of(const struct clew_inputs *inputs, const struct clew_inputs *baseline)
{
	clew_buffer title = { 0 };
	bool is_diff = baseline && baseline->profile;
	bool with_folder = is_diff && strcmp(first_name(inputs, false), first_name(baseline, false)) == 0;
	if (is_diff)
		clew_put_format(&title, "%s to ", first_name(baseline, with_folder));
	clew_put_text(&title, first_name(inputs, with_folder));
	if (inputs->paths.count > 1)
		clew_put_format(&title, " and %zu more", inputs->paths.count - 1);
	return clew_buffer_text(&title);
}

struct clew_error *clew_report_open(const struct clew_report_options *options, struct clew_printer *ret)
{
	return clew_printer_open(options->output, (enum clew_style)options->format, options->width, ret);
}

struct clew_error *clew_report_draw(const struct clew_report_options *options,
				    const struct clew_picture *picture)
{
	return clew_write_picture(options->format == CLEW_FORMAT_HTML ? clew_put_page : clew_put_flame_svg,
				  picture, options->output);
}

/** Opens what a row hides: its samples without the groups, or, for its own, without the folds either. */
static struct clew_error *drill(struct clew_report *report, struct clew_query query)
{
	const struct clew_report_options *options = report->options;
	CLEW_AUTO(result) struct clew_result *outer = CLEW_TAKE(report->result);
	uint32_t name;
	CLEW_TRY(clew_find_focus(outer, options->drill, &name));
	CLEW_AUTO(view) struct clew_view *callees = clew_view_create(outer, CLEW_VIEW_CALLEES, name);
	CLEW_AUTO(free) uint8_t *selection = clew_selection_create(outer->source);
	clew_view_select(callees, 0, options->drills_exclusive, selection);
	query.selection = selection;
	query.filters[CLEW_FILTER_GROUP] = query.filters[CLEW_FILTER_INCLUDE] =
		query.filters[CLEW_FILTER_EXCLUDE] = NULL;
	if (options->drills_exclusive) {
		query.filters[CLEW_FILTER_FOLD] = NULL;
		query.fold_percent = 0;
	}
	return clew_query_run(outer->source, &query, NULL, &report->result);
}

struct clew_error *clew_report_run(struct clew_report *report, struct clew_source *source,
				   const struct clew_query *query)
{
	report->query = query;
	CLEW_TRY(clew_query_run(source, query, NULL, &report->result));
	return report->options->drill ? drill(report, *query) : NULL;
}

void clew_report_cleanup(struct clew_report *report)
{
	clew_result_destroy(report->result);
	clew_printer_cleanup(&report->printer);
}

static void print_trust_line(struct clew_report *report, size_t part)
{
	static const char *const labels[] = { "Trust", "Before", "After" };
	static const char *const keys[] = { "trust", "trust_before", "trust_after" };
	const struct clew_source *source = report->result->source;
	size_t which = part + clew_source_is_diff(source);
	CLEW_AUTO(trust) struct clew_trust trust;
	clew_trust_assess(source, part, &trust);
	if (report->printer.json) {
		clew_json_member_text(report->printer.json, keys[which], trust.headline);
		return;
	}
	CLEW_AUTO(free)
	char *line =
		clew_format("%s%s", trust.headline, trust.is_doubtful && !which ? "; see --view trust" : "");
	clew_print(&report->printer, CLEW_INK_PLAIN, "%s: ", labels[which]);
	clew_print_paragraph(&report->printer, trust.is_doubtful ? CLEW_INK_YELLOW : CLEW_INK_PLAIN, line);
}

static void add_json_members(struct clew_json *json, const struct clew_result *result)
{
	static const char *const units[] = {
		[CLEW_UNIT_COUNT] = "count", [CLEW_UNIT_MILLISECONDS] = "ms", [CLEW_UNIT_BYTES] = "bytes"
	};
	const struct clew_part *part = &CLEW_LAST(&result->source->parts);
	clew_json_member_text(json, "metric", clew_profile_text(part->profile, part->metric->name));
	clew_json_member_text(json, "unit", units[result->source->unit]);
	clew_json_member_number(json, "total", result->total.weight);
	clew_json_member_number(json, "count", result->total.count);
	if (result->source->has_times) {
		clew_json_member_number(json, "start", result->start_ms);
		clew_json_member_number(json, "end", result->end_ms);
	}
}

static void print_other_metrics(struct clew_printer *printer, const struct clew_part *part)
{
	CLEW_AUTO(vector) clew_buffer names = { 0 };
	CLEW_EACH(metric, &part->profile->metrics) {
		if (*metric != part->metric && (*metric)->count)
			clew_put_format(&names, "%s%s", names.count ? ", " : "Also recorded, for --metric: ",
					clew_profile_text(part->profile, (*metric)->name));
	}
	if (names.count && clew_profile_can_add_wall_time(part->profile))
		clew_put_text(&names, ", wall");
	if (names.count)
		clew_print_paragraph(printer, CLEW_INK_FAINT, clew_buffer_text(&names));
}

void clew_report_heading(struct clew_report *report)
{
	struct clew_printer *printer = &report->printer;
	const struct clew_source *source = report->result->source;
	if (printer->style == CLEW_STYLE_CSV)
		return;
	if (printer->json) {
		add_json_members(printer->json, report->result);
	} else {
		CLEW_AUTO(vector) clew_buffer line = { 0 };
		clew_put_format(&line, "%s, ", report->title);
		clew_put_result_summary(&line, report->result);
		clew_print_paragraph(printer, CLEW_INK_BOLD, clew_buffer_text(&line));
	}
	for (size_t part = 0; part < source->parts.count; part++)
		print_trust_line(report, part);
	if (!printer->json) {
		print_other_metrics(printer, &CLEW_LAST(&source->parts));
		clew_print_newline(printer);
	}
}
