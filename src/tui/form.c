/* The filters: as one line, as a form that edits them, and as a menu of presets. */
#include "analysis/presets.h"
#include "tui/screen.h"

enum {
	LABEL_WIDTH = 10,
	FAULT_LINES = 2, /**< The mark and the cause. */
};

static const struct {
	const char *label, *example;
} fields[CLEW_FIELD_COUNT] = {
	[CLEW_FILTER_GROUP] = { "Group", "{%}!->module $1" },
	[CLEW_FILTER_FOLD] = { "Fold", "memcpy;std::" },
	[CLEW_FILTER_INCLUDE] = { "Include", "parse|lex" },
	[CLEW_FILTER_EXCLUDE] = { "Exclude", "^BROKEN" },
	[CLEW_FILTER_PROCESS] = { "Process", "4711,cc1" },
	[CLEW_FILTER_THREAD] = { "Thread", "4712,worker" },
	[CLEW_FIELD_FOLD_PERCENT] = { "Fold %", "1" },
	[CLEW_FIELD_START] = { "Start ms", "100" },
	[CLEW_FIELD_END] = { "End ms", "250" },
};

/** The caller frees it. */
static char *text_in_force(const struct clew_model *model, int field)
{
	const struct clew_query *query = &model->state.query;
	if (field < CLEW_FILTER_COUNT)
		return clew_copy_text(clew_places_text(&model->places, model->state.filters[field]));
	bool is_set = field == CLEW_FIELD_START ? query->has_start
		      : field == CLEW_FIELD_END ? query->has_end
						: query->fold_percent > 0;
	double number = field == CLEW_FIELD_START ? query->start_ms
			: field == CLEW_FIELD_END ? query->end_ms
						  : query->fold_percent;
	return is_set ? clew_format("%.12g", number) : clew_copy_text("");
}

void clew_form_open(struct clew_screen *screen)
{
	for (int field = 0; field < CLEW_FIELD_COUNT; field++) {
		CLEW_AUTO(free) char *text = text_in_force(&screen->model, field);
		clew_field_set(&screen->fields[field], text);
	}
	screen->mode = CLEW_MODE_FILTERS;
}

static void draw_item(struct clew_canvas *canvas, const char *label, const char *text)
{
	if (canvas->x && canvas->x + (int)(strlen(label) + strlen(text) + strlen(" : ")) > COLS)
		clew_canvas_move(canvas, canvas->y + 1, 0);
	clew_draw(canvas, CLEW_PEN_ACCENT, " %s: ", label);
	clew_draw(canvas, CLEW_PEN_PLAIN, "%s ", text);
}

static void draw_summary(struct clew_screen *screen)
{
	struct clew_canvas *canvas = &screen->canvas;
	const struct clew_model *model = &screen->model;
	if (model->state.drill) {
		const struct clew_drill *drill = &model->drills.items[model->state.drill - 1];
		uint32_t name = model->places.all.items[drill->outer.cursors[drill->outer.tab]].name;
		draw_item(canvas, drill->is_exclusive ? "Drilled into self" : "Drilled into",
			  clew_places_text(&model->places, name));
	}
	for (int field = 0; field < CLEW_FIELD_COUNT; field++) {
		CLEW_AUTO(free) char *text = text_in_force(model, field);
		CLEW_AUTO(free) char *plain = clew_filter_describe(text);
		if (*text)
			draw_item(canvas, fields[field].label, plain);
	}
	clew_canvas_move(canvas, canvas->y + 1, 0);
}

static void draw_field(struct clew_screen *screen, int field)
{
	struct clew_canvas *canvas = &screen->canvas;
	bool is_edited = field == screen->field;
	clew_draw(canvas, is_edited ? CLEW_PEN_BAR : CLEW_PEN_ACCENT, " %-*s", LABEL_WIDTH - 1,
		  fields[field].label);
	canvas->x++;
	int caret = clew_field_draw(&screen->fields[field], canvas, CLEW_PEN_PLAIN);
	if (is_edited) {
		screen->caret_y = canvas->y;
		screen->caret_x = caret;
		if (!screen->fields[field].text.count)
			clew_draw(canvas, CLEW_PEN_FAINT, "  such as %s", fields[field].example);
	}
	clew_canvas_move(canvas, canvas->y + 1, 0);
	if (is_edited && screen->marks_fault) {
		clew_draw(canvas, CLEW_PEN_RED, "%*s^", caret, "");
		clew_canvas_move(canvas, canvas->y + 1, LABEL_WIDTH + 1);
		clew_draw_paragraph(canvas, CLEW_PEN_RED, screen->message, 0, LINES);
	}
}

/** Of a list that starts at the canvas's line: in a low window it scrolls to keep @p chosen in sight. */
static int first_in_sight(const struct clew_screen *screen, int chosen)
{
	int lines = LINES - 1 - screen->canvas.y - (screen->marks_fault ? FAULT_LINES : 0);
	return CLEW_MAX(chosen + 1 - CLEW_MAX(lines, 1), 0);
}

void clew_form_draw(struct clew_screen *screen)
{
	if (screen->mode != CLEW_MODE_FILTERS) {
		draw_summary(screen);
		return;
	}
	for (int field = first_in_sight(screen, screen->field); field < CLEW_FIELD_COUNT; field++)
		draw_field(screen, field);
}

/** An empty field gives 0. */
static struct clew_error *read_number(struct clew_screen *screen, int field, double highest, bool *is_set,
				      double *ret)
{
	char *text = clew_buffer_text(&screen->fields[field].text), *end;
	*ret = strtod(text, &end);
	*is_set = end != text;
	if (!end[strspn(end, " ")] && *ret >= 0 && *ret <= highest)
		return NULL;
	screen->field = field;
	screen->fields[field].caret = *end ? (size_t)(end - text) : 0;
	return clew_error_new("this takes a number from 0 to %g", highest);
}

static struct clew_error *apply(struct clew_screen *screen)
{
	struct clew_model *model = &screen->model;
	struct clew_viewer_state next = clew_model_snapshot(model);
	for (int filter = 0; filter < CLEW_FILTER_COUNT; filter++)
		next.filters[filter] = clew_model_text(model, clew_buffer_text(&screen->fields[filter].text));
	bool is_set;
	CLEW_TRY(read_number(screen, CLEW_FIELD_FOLD_PERCENT, 100, &is_set, &next.query.fold_percent));
	CLEW_TRY(read_number(screen, CLEW_FIELD_START, CLEW_LATEST_MS, &next.query.has_start,
			     &next.query.start_ms));
	CLEW_TRY(
		read_number(screen, CLEW_FIELD_END, CLEW_LATEST_MS, &next.query.has_end, &next.query.end_ms));
	struct clew_fault fault = { .filter = CLEW_FILTER_COUNT };
	struct clew_error *error = clew_model_go(model, next, &fault);
	if (error && fault.filter < CLEW_FILTER_COUNT) {
		screen->field = (int)fault.filter;
		screen->fields[fault.filter].caret = fault.offset;
	}
	return error;
}

void clew_form_take(struct clew_screen *screen, int key)
{
	switch (key) {
	case CLEW_KEY_ENTER:
		screen->marks_fault = !clew_screen_check(screen, apply(screen));
		screen->mode = screen->marks_fault ? CLEW_MODE_FILTERS : CLEW_MODE_ROWS;
		break;
	case CLEW_KEY_ESCAPE:
		screen->mode = CLEW_MODE_ROWS;
		break;
	case '\t':
	case CLEW_KEY(KEY_DOWN):
		screen->field = (screen->field + 1) % CLEW_FIELD_COUNT;
		break;
	case CLEW_KEY(KEY_BTAB):
	case CLEW_KEY(KEY_UP):
		screen->field = (screen->field + CLEW_FIELD_COUNT - 1) % CLEW_FIELD_COUNT;
		break;
	default:
		clew_field_edit(&screen->fields[screen->field], key);
	}
}

void clew_presets_draw(struct clew_screen *screen)
{
	struct clew_canvas *canvas = &screen->canvas;
	struct clew_query query = clew_model_query(&screen->model, &screen->model.state);
	for (size_t i = (size_t)first_in_sight(screen, (int)screen->preset); clew_presets[i].name; i++) {
		clew_draw(canvas, i == screen->preset ? CLEW_PEN_BAR : CLEW_PEN_ACCENT, " [%c] %-16s",
			  clew_preset_is_on(&query, &clew_presets[i]) ? 'x' : ' ', clew_presets[i].name);
		clew_draw(canvas, CLEW_PEN_PLAIN, " %s", clew_presets[i].about);
		clew_canvas_move(canvas, canvas->y + 1, 0);
	}
}

void clew_presets_take(struct clew_screen *screen, int key)
{
	struct clew_model *model = &screen->model;
	long distance = clew_key_distance(screen, key);
	for (; distance < 0 && screen->preset; distance++)
		screen->preset--;
	for (; distance > 0 && clew_presets[screen->preset + 1].name; distance--)
		screen->preset++;
	const struct clew_preset *preset = &clew_presets[screen->preset];
	struct clew_viewer_state next = clew_model_snapshot(model);
	struct clew_query query = clew_model_query(model, &next);
	if (key == ' ' || (key == CLEW_KEY_ENTER && !clew_preset_is_on(&query, preset))) {
		CLEW_AUTO(free) char *text = clew_preset_toggle(&query, preset);
		next.filters[preset->filter] = clew_model_text(model, text);
		clew_screen_check(screen, clew_model_go(model, next, NULL));
	}
	if (key == CLEW_KEY_ENTER || key == CLEW_KEY_ESCAPE || key == 'q' || key == 'p')
		screen->mode = CLEW_MODE_ROWS;
}
