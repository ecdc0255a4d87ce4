/* One function's source or assembly, with each line's share of it. */
#include <inttypes.h>

#include "analysis/amounts.h"
#include "support/text.h"
#include "tui/screen.h"

enum {
	SHARE_WIDTH = 7,
	PLACE_WIDTH = 8,
	INSTRUCTION_WIDTH = 44,
	WARM_PERCENT = 1, /**< Of the function. */
	HOT_PERCENT = 10,
};

static double heat_of(const struct clew_listing_row *row)
{
	return row->kind == CLEW_LISTING_FILE ? 0 : row->total;
}

/** Selects the hottest row of those that rank after the selected one, or else the hottest of all. */
static void select_next_hottest(struct clew_screen *screen, bool from_top)
{
	const struct clew_listing_row *rows = screen->annotation.rows.items, *next = NULL, *hottest = rows;
	const struct clew_listing_row *present = rows ? rows + screen->listing_row : NULL;
	CLEW_EACH(row, &screen->annotation.rows) {
		hottest = heat_of(row) > heat_of(hottest) ? row : hottest;
		bool ranks_after = heat_of(row) < heat_of(present) ||
				   (heat_of(row) == heat_of(present) && row > present);
		if (!from_top && ranks_after && heat_of(row) > (next ? heat_of(next) : 0))
			next = row;
	}
	screen->listing_row = (size_t)((next ? next : hottest) - rows);
}

void clew_listing_open(struct clew_screen *screen, int listing)
{
	const struct clew_model *model = &screen->model;
	CLEW_AUTO(annotator)
	struct clew_annotator *annotator =
		clew_annotator_create(model->subject.profile, model->subject.search);
	clew_annotator_set_weights(annotator, clew_result_stack_weights(model->result));
	bool is_open = screen->mode == CLEW_MODE_LISTING;
	uint32_t function = clew_annotator_find(annotator, is_open ? screen->annotation.name
								   : clew_model_name(model, model->row));
	if (!function) {
		clew_screen_check(screen, clew_error_new("this row is no function; G ungroups a module"));
		return;
	}
	clew_annotation_cleanup(&screen->annotation);
	screen->annotation = clew_annotate(annotator, function, (enum clew_listing)listing);
	screen->mode = CLEW_MODE_LISTING;
	screen->listing_row = 0;
	select_next_hottest(screen, true);
	size_t lead_in = (size_t)LINES / 3;
	screen->first_listing_row = screen->listing_row - CLEW_MIN(screen->listing_row, lead_in);
}

static void draw_share(struct clew_screen *screen, enum clew_pen pen, double weight)
{
	double percent = weight != 0 ? 100 * weight / screen->annotation.total : NAN;
	clew_draw(&screen->canvas, pen, "%*s", SHARE_WIDTH, clew_percentage(percent, false).text);
}

static void draw_row(struct clew_screen *screen, const struct clew_listing_row *row, bool is_selected)
{
	struct clew_canvas *canvas = &screen->canvas;
	double percent = 100 * heat_of(row) / screen->annotation.total;
	enum clew_pen pen = is_selected			     ? CLEW_PEN_BAR
			    : row->kind == CLEW_LISTING_FILE ? CLEW_PEN_BOLD
			    : percent >= HOT_PERCENT	     ? CLEW_PEN_RED
			    : percent >= WARM_PERCENT	     ? CLEW_PEN_YELLOW
							     : CLEW_PEN_PLAIN;
	enum clew_pen faint = is_selected ? pen : CLEW_PEN_FAINT;
	draw_share(screen, pen, row->self);
	draw_share(screen, pen, row->total);
	if (row->kind == CLEW_LISTING_INSTRUCTION)
		clew_draw(canvas, faint, "  %*" PRIx64, PLACE_WIDTH, row->address);
	else if (row->kind == CLEW_LISTING_LINE && row->line)
		clew_draw(canvas, faint, "  %*" PRIu32, PLACE_WIDTH, row->line);
	else if (row->kind != CLEW_LISTING_FILE)
		clew_draw(canvas, faint, "  %*s", PLACE_WIDTH,
			  row->kind == CLEW_LISTING_GAP ? "…" : "no line");
	clew_draw(canvas, pen, "  %-*s", INSTRUCTION_WIDTH, row->text);
	if (row->kind == CLEW_LISTING_INSTRUCTION && *row->file)
		clew_draw(canvas, faint, " %s:%" PRIu32 " %s", clew_base_name(row->file), row->line,
			  row->inlined);
	clew_draw_fill(canvas, pen, COLS);
}

void clew_listing_draw(struct clew_screen *screen)
{
	struct clew_canvas *canvas = &screen->canvas;
	const struct clew_annotation *annotation = &screen->annotation;
	clew_canvas_move(canvas, screen->top, 0);
	CLEW_EACH(note, &annotation->notes) {
		canvas->x = 1;
		clew_draw_paragraph(canvas, CLEW_PEN_YELLOW, *note, screen->top, screen->bottom);
	}
	clew_draw(canvas, CLEW_PEN_BOLD, "%*s%*s  of ", SHARE_WIDTH, "Self", SHARE_WIDTH, "Total");
	clew_draw_name(canvas, CLEW_PEN_BOLD, annotation->name, COLS - canvas->x);
	screen->first_listing_row =
		clew_screen_scroll(screen->first_listing_row, screen->listing_row, annotation->rows.count,
				   screen->bottom - canvas->y - 1);
	for (size_t i = screen->first_listing_row;
	     i < annotation->rows.count && canvas->y + 1 < screen->bottom; i++) {
		clew_canvas_move(canvas, canvas->y + 1, 0);
		draw_row(screen, &annotation->rows.items[i], i == screen->listing_row);
	}
}

void clew_listing_take(struct clew_screen *screen, int key)
{
	long row = CLEW_MIN((long)screen->listing_row + clew_key_distance(screen, key),
			    (long)screen->annotation.rows.count - 1);
	screen->listing_row = (size_t)CLEW_MAX(row, 0);
	if (key == 'n')
		select_next_hottest(screen, false);
	else if (key == 'a' || key == 'A')
		clew_listing_open(screen, key == 'a' ? CLEW_LISTING_SOURCE : CLEW_LISTING_INSTRUCTIONS);
	else if (key == CLEW_KEY_ESCAPE || key == CLEW_KEY_BACKSPACE || key == 'q' || key == 'u')
		screen->mode = CLEW_MODE_ROWS;
}
