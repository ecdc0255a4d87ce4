/* The flame graph. It hangs from its root, as a terminal is read. */
#include "analysis/labels.h"
#include "analysis/lanes.h"
#include "tui/screen.h"

enum {
	WIDTH_FOR_MODULE = 40 /**< A narrower box shows only the function. */
};

static int column_of(double position)
{
	return (int)lround(position * COLS);
}

static bool is_visible(const struct clew_box *box)
{
	return column_of(box->left + box->width) > column_of(box->left);
}

static enum clew_pen pen_for(const struct clew_model *model, const struct clew_box *box)
{
	const char *name = clew_model_name(model, box->row);
	if (box->row == model->row)
		return CLEW_PEN_BOX_SELECTED;
	if (clew_matches_has(&model->matches, clew_model_row(model, box->row)->name))
		return CLEW_PEN_BOX_MATCH;
	if (clew_source_is_diff(model->source)) {
		// The root spreads the small changes, which are the usual ones, over the shades.
		int middle = CLEW_BOX_CHANGE_COUNT / 2;
		int shade = (int)fmin(sqrt(fabs(box->change)) * (middle + 1), middle);
		return CLEW_PEN_BOX_CHANGES + (unsigned)(middle + (box->change < 0 ? -shade : shade));
	}
	if (strcmp(name, "BROKEN") == 0)
		return CLEW_PEN_BOX_BROKEN;
	if (!box->row || clew_is_lane_name(name))
		return CLEW_PEN_BOX_FRAME;
	return CLEW_PEN_BOX_MODULES + clew_hash(name, strcspn(name, "!")) % CLEW_BOX_MODULE_COUNT;
}

static void draw_box(struct clew_screen *screen, const struct clew_box *box, int y)
{
	struct clew_canvas *canvas = &screen->canvas;
	int left = column_of(box->left), right = column_of(box->left + box->width);
	enum clew_pen pen = pen_for(&screen->model, box);
	const char *name = clew_model_name(&screen->model, box->row);
	size_t room = (size_t)(right - left - 1);
	CLEW_AUTO(vector) clew_buffer label = { 0 };
	if (room >= WIDTH_FOR_MODULE && room >= strlen(name) && clew_module_length(name))
		clew_put_text(&label, name);
	else if (room > 1)
		clew_put_label(&label, screen->model.source, clew_model_row(&screen->model, box->row)->name,
			       room);
	clew_canvas_move(canvas, y, left);
	clew_draw(canvas, pen, "▏%s", clew_buffer_text(&label));
	clew_draw_fill(canvas, pen, right);
}

static const struct clew_box *selected_box(const struct clew_screen *screen)
{
	CLEW_EACH(box, &screen->boxes) {
		if (box->row == screen->model.row && is_visible(box))
			return box;
	}
	return NULL;
}

static void lay_out(struct clew_screen *screen)
{
	struct clew_model *model = &screen->model;
	clew_flame_layout(model->view, model->zoom_row, 0.5 / COLS, &screen->boxes);
	if (selected_box(screen))
		return;
	// A search or a filter selected a row that is too narrow, or lies outside the zoom.
	model->zoom_row = model->row;
	model->state.zoom = clew_place_of(&model->places, model->view, model->row);
	clew_flame_layout(model->view, model->zoom_row, 0.5 / COLS, &screen->boxes);
}

void clew_icicle_draw(struct clew_screen *screen)
{
	lay_out(screen);
	uint32_t deepest = 0;
	CLEW_EACH(box, &screen->boxes)
		deepest = CLEW_MAX(deepest, box->depth);
	int height = screen->bottom - screen->top;
	size_t depth = clew_model_row(&screen->model, screen->model.row)->depth;
	// What lies below the selection matters more than what lies above it.
	size_t third = (size_t)CLEW_MAX(height, 0) / 3;
	screen->first_line =
		clew_screen_scroll(depth - CLEW_MIN(depth, third), depth, (size_t)deepest + 1, height);
	CLEW_EACH(box, &screen->boxes) {
		long y = (long)box->depth - (long)screen->first_line;
		if (y >= 0 && y < height && is_visible(box))
			draw_box(screen, box, screen->top + (int)y);
	}
}

/** In pre-order, the nearest box of one depth is the neighbour on that side. */
static void step_sideways(struct clew_screen *screen, const struct clew_box *from, long direction)
{
	for (long i = from - screen->boxes.items + direction; i >= 0 && i < (long)screen->boxes.count;
	     i += direction) {
		const struct clew_box *box = &screen->boxes.items[i];
		if (box->depth == from->depth && is_visible(box)) {
			screen->model.row = box->row;
			return;
		}
	}
}

static void step_down(struct clew_screen *screen, const struct clew_box *from, long levels)
{
	const struct clew_box *end = screen->boxes.items + screen->boxes.count;
	for (; levels && from + 1 < end && from[1].depth > from->depth && is_visible(from + 1); levels--)
		from++;
	screen->model.row = from->row;
}

static void zoom_to(struct clew_screen *screen, uint32_t row)
{
	struct clew_model *model = &screen->model;
	struct clew_viewer_state next = clew_model_snapshot(model);
	next.zoom = clew_place_of(&model->places, model->view, row);
	if (row != model->zoom_row)
		clew_screen_check(screen, clew_model_go(model, next, NULL));
}

bool clew_icicle_take(struct clew_screen *screen, int key)
{
	struct clew_model *model = &screen->model;
	lay_out(screen);
	const struct clew_box *box = selected_box(screen);
	long distance = key == '*' ? INT32_MAX : clew_key_distance(screen, key);
	if (distance > 0) {
		step_down(screen, box, distance);
	} else if (distance < 0) {
		for (; distance && model->row; distance++)
			model->row = clew_model_row(model, model->row)->parent;
	} else if (key == CLEW_KEY(KEY_LEFT) || key == CLEW_KEY(KEY_RIGHT)) {
		step_sideways(screen, box, key == CLEW_KEY(KEY_LEFT) ? -1 : 1);
	} else if (key == CLEW_KEY_ENTER) {
		zoom_to(screen, model->row);
	} else if (key == CLEW_KEY_ESCAPE && model->zoom_row) {
		model->row = 0;
		zoom_to(screen, 0);
	} else {
		return false;
	}
	return true;
}
