/* The stack views: which of their rows are printed, and in what columns. */
#include "analysis/amounts.h"
#include "analysis/find.h"
#include "analysis/lanes.h"
#include "analysis/presets.h"
#include "analysis/when.h"
#include "cli/report.h"

enum {
	OVERVIEW_FUNCTIONS = 15,
	LONGEST_HOT_PATH = 30,
	LONGEST_WHOLE_TREE = 200, /**< Rows or samples. A larger tree hides its small rows. */
	WHEN_BATCH = 1 << 16,	  /**< Rows, so that the histograms of a huge tree are not all in memory. */
	SHARE_WIDTH = 7,
	TIME_WIDTH = 9,
	WIDTH_FOR_AMOUNTS = 60,
	INDENT_SHARE = 2, /**< At most half of the room for names goes to indentation. */
	WIDEST_INDENT = 100,
};

static const double default_min_percent = 0.5;
static const double least_hot_share = 0.2; /**< Of the caller's weight. */
static const double least_hot_share_of_thread = 0.05;

struct listing {
	struct clew_report *report;
	struct clew_view *view;
	clew_u32_vector rows;
	bool hides_rows;
	bool shows_when, shows_folded;
	int amount_width;
	uint32_t top_depth; /**< Of the rows that are not indented. */
	uint32_t deepest_level, last_depth;
	size_t name_column;
};

static void clew_listing_cleanup(struct listing *listing)
{
	clew_view_destroy(listing->view);
	CLEW_RELEASE(&listing->rows);
}

static const struct clew_view_row *row_at(const struct listing *l, uint32_t index)
{
	return &l->view->rows.items[index];
}

static const char *name_of(const struct listing *l, const struct clew_view_row *row)
{
	return clew_source_name(l->view->result->source, row->name);
}

static bool is_broken(const struct listing *l, const struct clew_view_row *row)
{
	return strcmp(name_of(l, row), "BROKEN") == 0;
}

static double size_of(const struct listing *l, double weight)
{
	return fabs(clew_result_percent(l->view->result, weight));
}

static bool is_large_enough(struct listing *l, uint32_t index, double min_percent)
{
	const struct clew_view_row *row = row_at(l, index);
	if (size_of(l, row->inclusive.weight) >= min_percent || is_broken(l, row) ||
	    row->relation == CLEW_RELATION_FOCUS)
		return true;
	// In a diff, large changes below a row may cancel out.
	return l->view->tree && (!index || size_of(l, clew_view_baseline(l->view, index)) >= min_percent);
}

/** In a table, ROOT only repeats the heading, unless some samples have no frame. */
static bool is_needless_root(const struct listing *l, uint32_t index)
{
	const struct clew_view_row *row = row_at(l, index);
	return row->name == CLEW_NAME_ROOT && row->exclusive == 0 && !clew_view_needs_focus(l->view->kind) &&
	       l->report->printer.style == CLEW_STYLE_TEXT;
}

static void drop_root(struct listing *l)
{
	size_t kept = 0;
	CLEW_EACH(index, &l->rows) {
		if (is_needless_root(l, *index))
			l->top_depth = 1;
		else
			l->rows.items[kept++] = *index;
	}
	l->rows.count = kept;
}

static void choose_rows(struct listing *l, double min_percent, size_t limit)
{
	size_t depth = l->report->options->depth ? l->report->options->depth : SIZE_MAX;
	l->rows.count = 0;
	l->hides_rows = false;
	size_t counts[CLEW_RELATION_CALLEE + 1] = { 0 }; // Callers and callees each have the limit.
	uint32_t index = 0;
	do {
		size_t *count = &counts[row_at(l, index)->relation];
		bool is_counted = !is_needless_root(l, index);
		bool is_shown = (*count < limit || !is_counted) && is_large_enough(l, index, min_percent);
		*count += is_shown && is_counted;
		if (is_shown)
			CLEW_PUSH(&l->rows, index);
		l->hides_rows |= !is_shown;
		index = clew_view_next(l->view, index, is_shown && row_at(l, index)->depth < depth);
	} while (index);
}

/** Keeps the rows that match, and in a tree their ancestors. */
static struct clew_error *keep_matches(struct listing *l, const char *pattern)
{
	CLEW_AUTO(matches) struct clew_matches matches;
	CLEW_TRY(clew_error_wrap(clew_find(l->view->result, pattern, &matches), "--find"));
	CLEW_AUTO(free) bool *is_kept = CLEW_NEW_ARRAY(bool, l->view->rows.count);
	for (size_t i = l->rows.count; i--;) {
		const struct clew_view_row *row = row_at(l, l->rows.items[i]);
		is_kept[l->rows.items[i]] |= clew_matches_has(&matches, row->name);
		is_kept[row->parent] |= l->view->tree && is_kept[l->rows.items[i]];
	}
	size_t kept = 0;
	CLEW_EACH(index, &l->rows) {
		if (is_kept[*index])
			l->rows.items[kept++] = *index;
	}
	l->rows.count = kept;
	return NULL;
}

static struct clew_error *choose_by_options(struct listing *l, size_t default_limit)
{
	const struct clew_report_options *options = l->report->options;
	size_t limit = options->limit ? options->limit : default_limit;
	if (options->find || options->order) {
		choose_rows(l, options->min_percent, SIZE_MAX);
		CLEW_TRY(options->find ? keep_matches(l, options->find) : NULL);
		drop_root(l);
		if (options->order)
			clew_order_rows(l->view, options->order, l->rows.items, l->rows.count);
		l->hides_rows |= l->rows.count > limit;
		l->rows.count = CLEW_MIN(l->rows.count, limit);
		return NULL;
	}
	bool may_thin_out =
		l->view->tree && l->report->printer.style == CLEW_STYLE_TEXT && !options->has_min_percent;
	// Among many samples, the small rows are stray ones, such as interrupts.
	bool may_be_whole = may_thin_out &&
			    CLEW_LAST(&l->view->result->source->parts).metric->count <= LONGEST_WHOLE_TREE;
	if (may_be_whole)
		choose_rows(l, 0, CLEW_MIN(limit, LONGEST_WHOLE_TREE));
	if (!may_be_whole || l->hides_rows)
		choose_rows(l, may_thin_out ? default_min_percent : options->min_percent, limit);
	return NULL;
}

typedef void row_printer(struct listing *l, const struct clew_view_row *row, const char *when);

static void print_rows(struct listing *l, row_printer *print)
{
	CLEW_AUTO(free)
	struct clew_when *whens = CLEW_NEW_ARRAY(struct clew_when, CLEW_MIN(l->rows.count, WHEN_BATCH));
	for (size_t i = 0; i < l->rows.count; i++) {
		if (l->shows_when && i % WHEN_BATCH == 0)
			clew_view_when(l->view, l->rows.items + i, CLEW_MIN(l->rows.count - i, WHEN_BATCH),
				       whens);
		print(l, row_at(l, l->rows.items[i]), whens[i % WHEN_BATCH].text);
	}
}

static void print_record(struct listing *l, const struct clew_view_row *row, const char *when)
{
	static const char *const relations[] = { "caller", "focus", "callee" };
	struct clew_printer *printer = &l->report->printer;
	clew_field_text(printer, name_of(l, row));
	if (l->view->tree)
		clew_field_number(printer, row->depth);
	if (l->view->kind == CLEW_VIEW_CALLER_CALLEE)
		clew_field_text(printer, relations[row->relation]);
	clew_field_number(printer, row->inclusive.weight);
	clew_field_number(printer, row->exclusive);
	clew_field_number(printer, row->inclusive.count);
	clew_field_number(printer, row->exclusive_count);
	clew_field_number(printer, row->folded);
	clew_field_number(printer, l->shows_when ? row->inclusive.first : NAN);
	clew_field_number(printer, l->shows_when ? row->inclusive.last : NAN);
	clew_field_text(printer, when);
}

static void print_records(struct listing *l)
{
#define NUMBERS \
	"inclusive", "exclusive", "inclusive_count", "exclusive_count", "folded", "first", "last", "when"
	static const char *const by_name[] = { "name", NUMBERS, NULL };
	static const char *const tree[] = { "name", "depth", NUMBERS, NULL };
	static const char *const caller_callee[] = { "name", "relation", NUMBERS, NULL };
#undef NUMBERS
	clew_records_start(&l->report->printer, "rows",
			   l->view->tree			? tree
			   : l->view->kind == CLEW_VIEW_BY_NAME ? by_name
								: caller_callee);
	l->shows_when = l->view->result->source->has_times;
	print_rows(l, print_record);
}

static void print_weight(struct listing *l, const struct clew_view_row *row, bool is_exclusive)
{
	static const enum clew_ink inks[] = { [CLEW_HEAT_WARM] = CLEW_INK_YELLOW,
					      [CLEW_HEAT_HOT] = CLEW_INK_RED,
					      [CLEW_HEAT_COOLED] = CLEW_INK_GREEN };
	double weight = is_exclusive ? row->exclusive : row->inclusive.weight;
	const struct clew_result *result = l->view->result;
	bool is_blank = is_exclusive && weight == 0;
	struct clew_printer *printer = &l->report->printer;
	enum clew_ink ink = inks[clew_result_heat(result, weight, is_exclusive)];
	if (l->amount_width)
		clew_print_cell(printer, ink, l->amount_width,
				is_blank ? "" : clew_result_amount(result, weight).text);
	clew_print_cell(printer, ink, SHARE_WIDTH + 1,
			is_blank ? "" : clew_result_share(result, weight).text);
	clew_print_spaces(printer, 2);
}

static uint32_t level_of(const struct listing *l, const struct clew_view_row *row)
{
	return row->depth - CLEW_MIN(row->depth, l->top_depth);
}

/** Two columns a level, or one in a deep tree. Deeper still, it starts at the left again with its depth. */
static void print_indent(struct listing *l, const struct clew_view_row *row)
{
	struct clew_printer *printer = &l->report->printer;
	size_t room = printer->width - CLEW_MIN(printer->width, printer->column);
	size_t columns = CLEW_MIN(room / INDENT_SHARE, WIDEST_INDENT) + 1;
	size_t indent = (size_t)level_of(l, row) * (2 * (size_t)l->deepest_level < columns ? 2 : 1);
	if (indent >= columns)
		clew_print(printer, CLEW_INK_FAINT, "[%u] ", row->depth);
	clew_print_spaces(printer, indent % columns);
}

static void print_line(struct listing *l, const struct clew_view_row *row, const char *when)
{
	static const char *const relations[] = { "caller  ", "focus   ", "callee  " };
	struct clew_printer *printer = &l->report->printer;
	bool is_by_name = l->view->kind == CLEW_VIEW_BY_NAME;
	if (l->view->tree && row->depth > l->last_depth + 1 && l->last_depth) {
		clew_print(printer, CLEW_INK_FAINT, "%*s(%u more frames)", (int)l->name_column, "",
			   row->depth - l->last_depth - 1);
		clew_print_newline(printer);
	}
	l->last_depth = row->depth;
	print_weight(l, row, is_by_name);
	print_weight(l, row, !is_by_name);
	if (l->shows_folded)
		clew_print(printer, CLEW_INK_PLAIN, "%*s  ", l->amount_width,
			   row->folded != 0 ? clew_result_amount(l->view->result, row->folded).text : "");
	if (l->shows_when)
		clew_print(printer, CLEW_INK_PLAIN, "%*.1f %*.1f  %s  ", TIME_WIDTH, row->inclusive.first,
			   TIME_WIDTH, row->inclusive.last, when);
	bool is_focus = l->view->kind == CLEW_VIEW_CALLER_CALLEE && row->relation == CLEW_RELATION_FOCUS;
	if (l->view->kind == CLEW_VIEW_CALLER_CALLEE)
		clew_print(printer, CLEW_INK_FAINT, "%s", relations[row->relation]);
	print_indent(l, row);
	clew_print_name(printer,
			is_broken(l, row) ? CLEW_INK_RED
			: is_focus	  ? CLEW_INK_BOLD
					  : CLEW_INK_PLAIN,
			name_of(l, row));
	const char *own_name = clew_source_thread_name(l->view->result->source, row->name);
	if (*own_name && printer->column + 1 + strlen(own_name) <= printer->width)
		clew_print(printer, CLEW_INK_FAINT, " %s", own_name);
	clew_print_newline(printer);
}

static void measure_columns(struct listing *l)
{
	const struct clew_result *result = l->view->result;
	l->shows_when = l->report->options->shows_when && result->source->has_times;
	size_t width = strlen("Folded");
	CLEW_EACH(index, &l->rows) {
		const struct clew_view_row *row = row_at(l, *index);
		width = CLEW_MAX(width, strlen(clew_result_amount(result, row->inclusive.weight).text));
		width = CLEW_MAX(width, strlen(clew_result_amount(result, row->exclusive).text));
		l->deepest_level = CLEW_MAX(l->deepest_level, level_of(l, row));
		l->shows_folded |= row->folded != 0;
	}
	// In a narrow window, the names need the room more.
	bool has_amounts = l->report->printer.width >= WIDTH_FOR_AMOUNTS;
	l->amount_width = has_amounts ? (int)width : 0;
	l->shows_folded &= has_amounts;
}

static void print_table(struct listing *l, const char *title)
{
	struct clew_printer *printer = &l->report->printer;
	drop_root(l);
	if (!l->rows.count && l->report->options->find) {
		clew_print_paragraph(printer, CLEW_INK_PLAIN, "No row matches --find.");
		return;
	}
	measure_columns(l);
	bool is_by_name = l->view->kind == CLEW_VIEW_BY_NAME;
	for (int column = 0; column < 2; column++) {
		const char *word = column == is_by_name ? "Total" : "Self";
		clew_print(printer, CLEW_INK_BOLD, "%*s%*s  ", l->amount_width, l->amount_width ? word : "",
			   SHARE_WIDTH + 1, l->amount_width ? "%" : word);
	}
	if (l->shows_folded)
		clew_print(printer, CLEW_INK_BOLD, "%*s  ", l->amount_width, "Folded");
	if (l->shows_when)
		clew_print(printer, CLEW_INK_BOLD, "%*s %*s  %-*s  ", TIME_WIDTH, "First ms", TIME_WIDTH,
			   "Last ms", CLEW_WHEN_BUCKETS, "When");
	l->name_column = printer->column;
	clew_print(printer, CLEW_INK_BOLD, "%s", title);
	clew_print_newline(printer);
	print_rows(l, print_line);
}

struct clew_error *clew_report_view(struct clew_report *report, enum clew_view_kind kind)
{
	uint32_t focus = 0;
	if (clew_view_needs_focus(kind))
		CLEW_TRY(clew_find_focus(report->result, report->options->focus, &focus));
	CLEW_AUTO(listing) struct listing listing = { .report = report };
	listing.view = clew_view_create(report->result, kind, focus);
	CLEW_TRY(choose_by_options(&listing, SIZE_MAX));
	clew_report_heading(report);
	if (report->printer.style != CLEW_STYLE_TEXT) {
		print_records(&listing);
	} else if (!clew_report_emptiness(report)) {
		print_table(&listing, "Name");
		if (listing.hides_rows)
			clew_print_paragraph(&report->printer, CLEW_INK_FAINT,
					     "Some rows are hidden; --min-pct 0 --limit 0 shows them.");
	}
	return NULL;
}

/** The path ends where a function does most of the work itself or spreads it, or where little is left. */
static bool continues_hot_path(const struct listing *l, const struct clew_view_row *parent,
			       const struct clew_view_row *child, double *thread_weight)
{
	double weight = fabs(child->inclusive.weight);
	if (!parent->depth || clew_is_lane_name(name_of(l, parent))) {
		*thread_weight = fabs(parent->inclusive.weight);
		return true;
	}
	return weight >= fabs(parent->exclusive) && weight >= least_hot_share_of_thread * *thread_weight &&
	       weight >= least_hot_share * fabs(parent->inclusive.weight);
}

static void choose_hot_path(struct listing *l)
{
	double thread_weight = 0;
	for (uint32_t index = 0; row_at(l, index)->has_children;) {
		uint32_t child = clew_view_next(l->view, index, true);
		if (!continues_hot_path(l, row_at(l, index), row_at(l, child), &thread_weight))
			break;
		CLEW_PUSH(&l->rows, index = child);
	}
	// Of a long one, the first rows say whose it is and the last where it leads.
	if (l->rows.count > LONGEST_HOT_PATH) {
		size_t head = LONGEST_HOT_PATH / 3, tail = LONGEST_HOT_PATH - head;
		memmove(l->rows.items + head, l->rows.items + l->rows.count - tail,
			tail * sizeof(*l->rows.items));
		l->rows.count = LONGEST_HOT_PATH;
	}
}

/** Whether no thread has most of the weight, so that the way through any one of them would say little. */
static bool is_spread_over_threads(const struct clew_result *result)
{
	const struct clew_source *source = result->source;
	CLEW_AUTO(free) double *weights = CLEW_NEW_ARRAY(double, source->lanes.count);
	double heaviest = 0;
	CLEW_EACH(path, &result->paths.all) {
		double *weight = &weights[source->origins.items[path->origin].lane];
		heaviest = fmax(heaviest, *weight += result->sums[path->origin].weight);
	}
	return 2 * heaviest < result->total.weight;
}

/** The same samples with one tree for the threads of each program. */
static struct clew_error *merge_threads(const struct clew_report *report, struct clew_result **ret)
{
	struct clew_query query = *report->query;
	CLEW_AUTO(free) uint8_t *selection = clew_selection_create(report->result->source);
	CLEW_EACH(path, &report->result->paths.all)
		selection[path->origin] = true;
	query.selection = selection;
	query.filters[CLEW_FILTER_GROUP] = CLEW_MERGE_PROCESSES;
	query.filters[CLEW_FILTER_INCLUDE] = query.filters[CLEW_FILTER_EXCLUDE] = NULL;
	return clew_query_run(report->result->source, &query, NULL, ret);
}

static struct clew_error *print_hot_path(struct clew_report *report)
{
	CLEW_AUTO(result) struct clew_result *merged = NULL;
	if (!report->options->drill && !report->query->filters[CLEW_FILTER_GROUP] &&
	    is_spread_over_threads(report->result))
		CLEW_TRY(merge_threads(report, &merged));
	CLEW_AUTO(listing) struct listing path = { .report = report, .top_depth = UINT32_MAX };
	path.view = clew_view_create(merged ? merged : report->result, CLEW_VIEW_TREE, 0);
	choose_hot_path(&path);
	print_table(&path, "Hot path, outermost first");
	return NULL;
}

struct clew_error *clew_report_overview(struct clew_report *report)
{
	CLEW_AUTO(listing) struct listing names = { .report = report };
	names.view = clew_view_create(report->result, CLEW_VIEW_BY_NAME, 0);
	CLEW_TRY(choose_by_options(&names, OVERVIEW_FUNCTIONS));
	clew_report_heading(report);
	if (clew_report_emptiness(report))
		return NULL;
	while (!report->options->find && names.rows.count > 1 &&
	       row_at(&names, CLEW_LAST(&names.rows))->exclusive == 0)
		names.rows.count--;
	print_table(&names, "Hottest functions");
	clew_print_newline(&report->printer);

	CLEW_TRY(print_hot_path(report));
	clew_print_newline(&report->printer);
	bool has_waits = CLEW_LAST(&report->result->source->parts).metric->is_span &&
			 !report->query->filters[CLEW_FILTER_FOLD];
	clew_print_paragraph(
		&report->printer, CLEW_INK_FAINT,
		has_waits ? "More: --preset wait-sites, --view tree, --focus NAME, or 'stackclew view'."
			  : "More: --view by-name, --view tree, --focus NAME, or 'stackclew view'.");
	return NULL;
}
