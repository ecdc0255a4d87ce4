/* The views that are tables. */
#include <float.h>

#include "analysis/amounts.h"
#include "analysis/lanes.h"
#include "tui/screen.h"

enum {
	SHARE_WIDTH = 8,
	BAR_WIDTH = 8,
	EIGHTHS = 8,
	/* The terminal's widths from which there is room for a column. */
	WIDTH_FOR_AMOUNTS = 70,
	WIDTH_FOR_BAR = 100,
	WIDTH_FOR_WHEN = 140,
};

struct layout {
	int amount_width; /**< 0 without amounts. */
	bool has_bar, has_when;
	uint32_t hidden_depth; /**< Levels of indentation that have scrolled off to the left. */
};

static bool shows_when(const struct clew_screen *screen)
{
	return screen->model.source->has_times && (COLS >= WIDTH_FOR_WHEN) != screen->flips_when;
}

static size_t end_line(const struct clew_screen *screen)
{
	size_t height = (size_t)CLEW_MAX(screen->bottom - screen->top - 1, 0);
	return CLEW_MIN(screen->first_line + height, screen->model.lines.count);
}

static const struct clew_view_row *row_on(const struct clew_model *model, size_t line)
{
	return clew_model_row(model, model->lines.items[line].row);
}

static int amount_width(const struct clew_screen *screen)
{
	const struct clew_result *result = screen->model.result;
	size_t width = strlen(clew_result_amount(result, result->total.weight).text);
	for (size_t line = screen->first_line; line < end_line(screen); line++) {
		const struct clew_view_row *row = row_on(&screen->model, line);
		width = CLEW_MAX(width, strlen(clew_result_amount(result, row->inclusive.weight).text));
		width = CLEW_MAX(width, strlen(clew_result_amount(result, row->exclusive).text));
	}
	return (int)CLEW_MAX(width, strlen("Total")) + 1;
}

static void draw_weight(struct clew_screen *screen, const struct layout *layout,
			const struct clew_view_row *row, bool is_exclusive, bool is_selected)
{
	static const enum clew_pen pens[] = { [CLEW_HEAT_WARM] = CLEW_PEN_YELLOW,
					      [CLEW_HEAT_HOT] = CLEW_PEN_RED,
					      [CLEW_HEAT_COOLED] = CLEW_PEN_GREEN };
	const struct clew_result *result = screen->model.result;
	double weight = is_exclusive ? row->exclusive : row->inclusive.weight;
	enum clew_pen pen = is_selected ? CLEW_PEN_BAR : pens[clew_result_heat(result, weight, is_exclusive)];
	bool is_blank = is_exclusive && weight == 0;
	if (layout->amount_width)
		clew_draw(&screen->canvas, pen, "%*s", layout->amount_width,
			  is_blank ? "" : clew_result_amount(result, weight).text);
	clew_draw(&screen->canvas, pen, "%*s ", SHARE_WIDTH,
		  is_blank ? "" : clew_result_share(result, weight).text);
}

static void draw_bar(struct clew_screen *screen, const struct clew_view_row *row)
{
	static const char *const blocks[EIGHTHS + 1] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	const struct clew_model *model = &screen->model;
	// Self weights are measured against the largest, which is in the first row.
	bool is_self = model->view->kind == CLEW_VIEW_BY_NAME && model->state.order != CLEW_ORDER_TOTAL;
	double share = is_self ? row->exclusive / fmax(fabs(clew_model_row(model, 0)->exclusive), DBL_MIN)
			       : clew_result_percent(model->result, row->inclusive.weight) / 100;
	long left = lround(fmin(fabs(share), 1) * BAR_WIDTH * EIGHTHS);
	for (int cell = 0; cell < BAR_WIDTH; cell++, left -= CLEW_MIN(left, EIGHTHS))
		clew_draw(&screen->canvas, CLEW_PEN_ACCENT, "%s", blocks[CLEW_MIN(left, EIGHTHS)]);
}

static void draw_name(struct clew_screen *screen, const struct layout *layout, size_t line, enum clew_pen pen)
{
	static const char *const relations[] = { "caller   ", "focus  ", "callee   " };
	struct clew_canvas *canvas = &screen->canvas;
	const struct clew_model *model = &screen->model;
	const struct clew_view_row *row = row_on(model, line);
	const char *name = clew_source_name(model->source, row->name);
	enum clew_pen mark_pen = pen == CLEW_PEN_BAR ? pen : CLEW_PEN_FAINT;
	if (model->view->tree) {
		int indent = (int)(row->depth - CLEW_MIN(row->depth, layout->hidden_depth));
		clew_draw_fill(canvas, pen, canvas->x + CLEW_MIN(indent, (COLS - canvas->x) * 2 / 3));
		clew_draw(canvas, mark_pen, "%s ",
			  !row->has_children		    ? " "
			  : clew_lines_is_open(model, line) ? "▾"
							    : "▸");
	} else if (model->view->kind == CLEW_VIEW_CALLER_CALLEE) {
		clew_draw(canvas, mark_pen, "%s", relations[row->relation]);
	}
	if (pen != CLEW_PEN_BAR)
		pen = clew_matches_has(&model->matches, row->name) ? CLEW_PEN_MATCH
		      : strcmp(name, "BROKEN") == 0		   ? CLEW_PEN_RED
		      : row->relation == CLEW_RELATION_FOCUS	   ? CLEW_PEN_BOLD
								   : pen;
	clew_draw_name(canvas, pen, name, COLS - canvas->x);
	clew_draw(canvas, mark_pen, " %s", clew_source_thread_name(model->source, row->name));
}

static void draw_line(struct clew_screen *screen, const struct layout *layout, size_t line)
{
	const struct clew_model *model = &screen->model;
	const struct clew_view_row *row = row_on(model, line);
	bool is_selected = line == model->line, is_by_name = model->view->kind == CLEW_VIEW_BY_NAME;
	enum clew_pen pen = is_selected ? CLEW_PEN_BAR : CLEW_PEN_PLAIN;
	if (layout->has_bar)
		draw_bar(screen, row);
	draw_weight(screen, layout, row, is_by_name, is_selected);
	draw_weight(screen, layout, row, !is_by_name, is_selected);
	uint32_t index = model->lines.items[line].row;
	if (layout->has_when)
		clew_draw(&screen->canvas, is_selected ? pen : CLEW_PEN_FAINT, " %*s ", CLEW_WHEN_BUCKETS,
			  index < model->whens.count ? model->whens.items[index].text : "");
	clew_draw(&screen->canvas, pen, " ");
	draw_name(screen, layout, line, pen);
	clew_draw_fill(&screen->canvas, pen, COLS);
}

static void draw_titles(struct clew_screen *screen, const struct layout *layout)
{
	struct clew_canvas *canvas = &screen->canvas;
	const struct clew_model *model = &screen->model;
	bool is_by_name = model->view->kind == CLEW_VIEW_BY_NAME;
	enum clew_order order = is_by_name ? model->state.order : CLEW_ORDER_TOTAL;
	clew_canvas_move(canvas, screen->top, layout->has_bar ? BAR_WIDTH : 0);
	for (int column = 0; column < 2; column++) {
		bool is_total = column == is_by_name;
		clew_draw(canvas, CLEW_PEN_BOLD, "%*s%s", layout->amount_width + SHARE_WIDTH,
			  is_total ? "Total" : "Self",
			  order == (is_total ? CLEW_ORDER_TOTAL : CLEW_ORDER_SELF) ? "▾" : " ");
	}
	if (layout->has_when)
		clew_draw(canvas, CLEW_PEN_BOLD, " %-*s ", CLEW_WHEN_BUCKETS, "When");
	clew_draw(canvas, CLEW_PEN_BOLD, " Name%s", order == CLEW_ORDER_NAME ? "▾" : "");
}

/** A deep tree slides to the left, so that the selected row keeps most of the room for its name. */
static uint32_t hidden_depth(const struct clew_screen *screen, int name_width)
{
	const struct clew_model *model = &screen->model;
	uint32_t depth = row_on(model, model->line)->depth, shallowest = depth;
	for (size_t line = screen->first_line; line < end_line(screen); line++)
		shallowest = CLEW_MIN(shallowest, row_on(model, line)->depth);
	uint32_t room = (uint32_t)CLEW_MAX(name_width, 0) / 2;
	return CLEW_MAX(shallowest, depth - CLEW_MIN(depth, room));
}

void clew_rows_draw(struct clew_screen *screen)
{
	const struct clew_model *model = &screen->model;
	screen->first_line = clew_screen_scroll(screen->first_line, model->line, model->lines.count,
						screen->bottom - screen->top - 1);
	struct layout layout = {
		.amount_width = COLS >= WIDTH_FOR_AMOUNTS ? amount_width(screen) : 0,
		.has_bar = COLS >= WIDTH_FOR_BAR,
		.has_when = shows_when(screen),
	};
	draw_titles(screen, &layout);
	layout.hidden_depth = hidden_depth(screen, COLS - screen->canvas.x);
	for (size_t line = screen->first_line; line < end_line(screen); line++) {
		clew_canvas_move(&screen->canvas, screen->canvas.y + 1, 0);
		draw_line(screen, &layout, line);
	}
	clew_canvas_move(&screen->canvas, screen->canvas.y + 1, 1);
	if (!model->result->paths.all.count && screen->canvas.y < screen->bottom)
		clew_draw(&screen->canvas, CLEW_PEN_YELLOW, "%s",
			  model->source->paths.all.count ? "The filters leave no sample: u undoes, r resets."
							 : "There are no samples.");
}

static void list_missing(struct clew_model *model, size_t first, size_t end, clew_u32_vector *rows)
{
	for (size_t line = first; line < end; line++) {
		uint32_t row = model->lines.items[line].row;
		if (!CLEW_AT(&model->whens, row)->text[0])
			CLEW_PUSH(rows, row);
	}
}

bool clew_rows_complete(struct clew_screen *screen)
{
	struct clew_model *model = &screen->model;
	if (!shows_when(screen) || model->state.tab >= CLEW_VIEW_KIND_COUNT)
		return false;
	CLEW_AUTO(vector) clew_u32_vector rows = { 0 };
	size_t first = screen->first_line, end = end_line(screen);
	list_missing(model, first, end, &rows);
	if (!rows.count)
		return false;
	// Each call is a pass over all stacks, so it takes the next page too.
	list_missing(model, end, CLEW_MIN(end + (size_t)LINES, model->lines.count), &rows);
	CLEW_AUTO(free) struct clew_when *whens = CLEW_NEW_ARRAY(struct clew_when, rows.count);
	clew_view_when(model->view, rows.items, rows.count, whens);
	for (size_t i = 0; i < rows.count; i++)
		model->whens.items[rows.items[i]] = whens[i];
	return true;
}

static bool take_tree_key(struct clew_model *model, int key)
{
	static const double least_opened_share = 0.005;
	const struct clew_view_row row = *clew_model_row(model, model->row);
	bool is_open = clew_lines_is_open(model, model->line);
	switch (key) {
	case CLEW_KEY_ENTER:
	case ' ':
		clew_lines_set_open(model, !is_open);
		return true;
	case CLEW_KEY(KEY_RIGHT):
		if (is_open)
			clew_lines_move(model, 1);
		else
			clew_lines_set_open(model, true);
		return true;
	case CLEW_KEY(KEY_LEFT):
		if (is_open)
			clew_lines_set_open(model, false);
		else
			clew_lines_select(model, row.parent);
		return true;
	case '*':
		clew_lines_follow_hot_path(model);
		return true;
	case '+':
		clew_lines_open_all(model, least_opened_share);
		return true;
	default:
		return false;
	}
}

bool clew_rows_take(struct clew_screen *screen, int key)
{
	long distance = clew_key_distance(screen, key);
	if (distance)
		clew_lines_move(&screen->model, distance);
	return distance || (screen->model.view->tree && take_tree_key(&screen->model, key));
}
