/* The two tables of a diff that compare its sides. */
#include "analysis/amounts.h"
#include "analysis/find.h"
#include "cli/report.h"

enum {
	AMOUNT_WIDTH = 11,
	SHARE_WIDTH = 8,
	TEXT_ROWS = 30,
	ROWS_WITHIN_NOISE = 5,
	LEAST_RESPONSIBILITY = 2, /**< Percent, as in PerfView. */
};

static const double least_brief_percent = 0.1;

typedef CLEW_VECTOR(struct clew_diff_row) diff_rows;

static double growth_of(const struct clew_change *change)
{
	return change->after - change->before;
}

static bool is_regression(const struct clew_change *change)
{
	return change->is_significant && growth_of(change) > 0;
}

static const char *verdict_of(const struct clew_change *change)
{
	return !change->is_significant ? "noise" : is_regression(change) ? "worse" : "better";
}

static enum clew_ink ink_of(const struct clew_change *change)
{
	return !change->is_significant ? CLEW_INK_FAINT
	       : is_regression(change) ? CLEW_INK_RED
				       : CLEW_INK_GREEN;
}

static int compare_by_interest(const void *left, const void *right)
{
	const struct clew_diff_row *a = left, *b = right;
	if (a->interest != b->interest)
		return CLEW_COMPARE(b->interest, a->interest);
	// A new name has outgrown the whole without limit.
	double a_overweight = isnan(a->overweight) ? INFINITY : a->overweight;
	double b_overweight = isnan(b->overweight) ? INFINITY : b->overweight;
	return a_overweight != b_overweight ? CLEW_COMPARE(b_overweight, a_overweight)
					    : CLEW_COMPARE(a->name, b->name);
}

static struct clew_error *choose_rows(const struct clew_report *report,
				      const struct clew_comparison *comparison, bool is_perfview,
				      diff_rows *rows)
{
	const struct clew_report_options *options = report->options;
	CLEW_AUTO(matches) struct clew_matches matches = { 0 };
	if (options->find)
		CLEW_TRY(clew_error_wrap(clew_find(report->result, options->find, &matches), "--find"));
	bool is_text = report->printer.style == CLEW_STYLE_TEXT;
	bool is_brief = is_text && !is_perfview && !options->limit && !options->find;
	size_t within_noise = 0;
	CLEW_EACH(row, &comparison->rows) {
		double size = fmax(fabs(row->inclusive.before), fabs(row->inclusive.after));
		if ((options->find && !clew_matches_has(&matches, row->name)) ||
		    clew_result_percent(report->result, size) < options->min_percent ||
		    (is_perfview && !(fabs(row->responsibility) >= LEAST_RESPONSIBILITY)))
			continue;
		// The text has no column for the totals of a function that only calls others.
		if (is_text && !is_perfview && !options->find && row->exclusive.before == 0 &&
		    row->exclusive.after == 0)
			continue;
		if (is_brief && !row->exclusive.is_significant &&
		    (fabs(clew_result_percent(report->result, growth_of(&row->exclusive))) <
			     least_brief_percent ||
		     ++within_noise > ROWS_WITHIN_NOISE))
			continue;
		CLEW_PUSH(rows, *row);
	}
	if (is_perfview)
		CLEW_SORT(rows, compare_by_interest);
	size_t limit = options->limit ? options->limit : is_text ? TEXT_ROWS : SIZE_MAX;
	rows->count = CLEW_MIN(rows->count, limit);
	return NULL;
}

static void print_change_fields(struct clew_printer *printer, const struct clew_change *change)
{
	clew_field_number(printer, growth_of(change));
	clew_field_number(printer, change->before);
	clew_field_number(printer, change->after);
	clew_field_number(printer, change->noise);
	clew_field_bool(printer, change->is_significant);
}

static void print_records(struct clew_report *report, const diff_rows *rows)
{
#define CHANGE(sum) sum, sum "_before", sum "_after", sum "_noise", sum "_significant"
	static const char *const keys[] = {
		"name", CHANGE("exclusive"), CHANGE("inclusive"), "responsibility", "overweight", "interest",
		NULL,
	};
#undef CHANGE
	struct clew_printer *printer = &report->printer;
	clew_records_start(printer, "rows", keys);
	CLEW_EACH(row, rows) {
		clew_field_text(printer, clew_source_name(report->result->source, row->name));
		print_change_fields(printer, &row->exclusive);
		print_change_fields(printer, &row->inclusive);
		clew_field_number(printer, row->responsibility);
		clew_field_number(printer, row->overweight);
		clew_field_number(printer, row->interest);
	}
}

static size_t count_regressions(const struct clew_comparison *comparison)
{
	size_t count = 0;
	CLEW_EACH(row, &comparison->rows)
		count += is_regression(&row->exclusive);
	return count;
}

static void add_json_members(struct clew_json *json, const struct clew_comparison *comparison)
{
	clew_json_member_number(json, "total_before", comparison->total.before);
	clew_json_member_number(json, "total_after", comparison->total.after);
	clew_json_member_number(json, "total_noise", comparison->total.noise);
	clew_json_text(json, "total_significant");
	clew_json_bool(json, comparison->total.is_significant);
	clew_json_member_number(json, "hidden_percent", comparison->hidden_percent);
	clew_json_text(json, "inconclusive");
	clew_json_bool(json, comparison->is_inconclusive);
	clew_json_text(json, "regression");
	clew_json_bool(json, is_regression(&comparison->total) || count_regressions(comparison));
}

/** Returns the ink that suits it. */
static enum clew_ink put_conclusion(clew_buffer *text, const struct clew_comparison *comparison)
{
	size_t count = count_regressions(comparison);
	if (count) {
		clew_put_format(text, "Regression: %zu function%s grew beyond sampling noise.", count,
				count == 1 ? "" : "s");
		return CLEW_INK_RED;
	}
	if (is_regression(&comparison->total)) {
		clew_put_text(
			text,
			"Regression: the total grew beyond sampling noise, though no single function did.");
		return CLEW_INK_RED;
	}
	if (comparison->is_inconclusive) {
		clew_put_format(
			text,
			"No regression shows, but there are too few samples to tell: the total could grow by "
			"%.0f%% and still pass for noise. Record longer runs, or raise -F.",
			comparison->hidden_percent);
		return CLEW_INK_YELLOW;
	}
	clew_put_format(text, "No regression: nothing grew beyond sampling noise, which is %s of the total.",
			clew_percentage(comparison->hidden_percent, false).text);
	return CLEW_INK_GREEN;
}

static void print_conclusion(struct clew_report *report, const struct clew_comparison *comparison)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	enum clew_ink ink = put_conclusion(&text, comparison);
	if (comparison->total.is_significant && !is_regression(&comparison->total))
		clew_put_text(&text, " The total fell.");
	clew_print_paragraph(&report->printer, ink, clew_buffer_text(&text));
	double assumed = fmax(comparison->assumed_sample_weights[0], comparison->assumed_sample_weights[1]);
	if (assumed > 0) {
		CLEW_AUTO(free)
		char *note =
			clew_format("The input holds sums, so the noise assumes that one sample weighs %s.",
				    clew_amount(assumed, report->result->source->unit, false).text);
		clew_print_paragraph(&report->printer, CLEW_INK_FAINT, note);
	}
	if (report->result->source->drift_percent > 0) {
		CLEW_AUTO(free)
		char *note = clew_format(
			"The noise allows for a machine whose speed varies by %g%% between runs (--drift).",
			report->result->source->drift_percent);
		clew_print_paragraph(&report->printer, CLEW_INK_FAINT, note);
	}
	clew_print_newline(&report->printer);
}

static void print_titles(struct clew_printer *printer, bool is_perfview)
{
	clew_print(printer, CLEW_INK_BOLD, "%*s %*s", AMOUNT_WIDTH + 1,
		   is_perfview ? "Total before" : "Self before", AMOUNT_WIDTH, "after");
	if (is_perfview)
		clew_print(printer, CLEW_INK_BOLD, " %*s %*s %*s", AMOUNT_WIDTH, "Responsible", AMOUNT_WIDTH,
			   "Overweight", SHARE_WIDTH, "Interest");
	else
		clew_print(printer, CLEW_INK_BOLD, " %*s %*s", AMOUNT_WIDTH, "Change", SHARE_WIDTH, "%");
	clew_print(printer, CLEW_INK_BOLD, "  Verdict  Name");
	clew_print_newline(printer);
}

static struct clew_amount relative_growth(const struct clew_change *change)
{
	if (change->before != 0)
		return clew_percentage(100 * growth_of(change) / fabs(change->before), true);
	return change->after != 0 ? (struct clew_amount){ "new" } : clew_percentage(0, true);
}

static void print_line(struct clew_report *report, const struct clew_diff_row *row, bool is_perfview)
{
	struct clew_printer *printer = &report->printer;
	enum clew_unit unit = report->result->source->unit;
	const struct clew_change *change = is_perfview ? &row->inclusive : &row->exclusive;
	clew_print(printer, CLEW_INK_PLAIN, "%*s %*s", AMOUNT_WIDTH + 1,
		   clew_amount(change->before, unit, false).text, AMOUNT_WIDTH,
		   clew_amount(change->after, unit, false).text);
	if (is_perfview)
		clew_print(printer, CLEW_INK_PLAIN, " %*s %*s %*u", AMOUNT_WIDTH,
			   clew_percentage(row->responsibility, false).text, AMOUNT_WIDTH,
			   change->before == 0 ? "new" : clew_percentage(row->overweight, false).text,
			   SHARE_WIDTH, row->interest);
	else
		clew_print(printer, ink_of(change), " %*s %*s", AMOUNT_WIDTH,
			   clew_amount(growth_of(change), unit, true).text, SHARE_WIDTH,
			   relative_growth(change).text);
	clew_print(printer, ink_of(change), "  %-7s  ", verdict_of(change));
	clew_print_name(printer, CLEW_INK_PLAIN, clew_source_name(report->result->source, row->name));
	clew_print_newline(printer);
}

struct clew_error *clew_report_changes(struct clew_report *report, const struct clew_comparison *comparison,
				       bool is_perfview)
{
	struct clew_printer *printer = &report->printer;
	CLEW_AUTO(vector) diff_rows rows = { 0 };
	CLEW_TRY(choose_rows(report, comparison, is_perfview, &rows));
	clew_report_heading(report);
	if (printer->json)
		add_json_members(printer->json, comparison);
	if (printer->style != CLEW_STYLE_TEXT) {
		print_records(report, &rows);
		return NULL;
	}
	if (clew_report_emptiness(report))
		return NULL;
	print_conclusion(report, comparison);
	if (is_perfview && growth_of(&comparison->total) == 0)
		clew_print_paragraph(printer, CLEW_INK_PLAIN,
				     "The totals are equal, so nothing is responsible for a change.");
	if (rows.count)
		print_titles(printer, is_perfview);
	CLEW_EACH(row, &rows)
		print_line(report, row, is_perfview);
	return NULL;
}
