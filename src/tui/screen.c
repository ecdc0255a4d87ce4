/* What surrounds the view: the heading, the tabs, and the lines at the bottom. */
#include "tui/screen.h"

#include "analysis/amounts.h"
#include "analysis/lanes.h"

enum {
	FOOTER_LINES = 3,
	SCROLL_MARGIN = 2,
	WIDTH_OF_LONG_TABS = 100,
	SHARE_WIDTH = 8,
};

void clew_screen_say(struct clew_screen *screen, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	free(screen->message);
	screen->message = clew_vformat(format, arguments);
	screen->message_is_error = false;
	va_end(arguments);
}

bool clew_screen_check(struct clew_screen *screen, struct clew_error *error)
{
	if (!error)
		return true;
	clew_screen_say(screen, "%.*s", (int)strcspn(error->message, "\n"), error->message);
	screen->message_is_error = true;
	clew_error_destroy(error);
	return false;
}

size_t clew_screen_scroll(size_t first, size_t line, size_t count, int height)
{
	size_t lines = (size_t)CLEW_MAX(height, 1), margin = CLEW_MIN(SCROLL_MARGIN, (lines - 1) / 2);
	first = CLEW_MIN(first, line - CLEW_MIN(line, margin));
	if (line + margin >= first + lines)
		first = line + margin + 1 - lines;
	return CLEW_MIN(first, count - CLEW_MIN(count, lines));
}

static void draw_heading(struct clew_screen *screen)
{
	struct clew_canvas *canvas = &screen->canvas;
	const struct clew_model *model = &screen->model;
	CLEW_AUTO(vector) clew_buffer summary = { 0 };
	clew_put_result_summary(&summary, model->result);
	clew_canvas_move(canvas, 0, 0);
	clew_draw(canvas, CLEW_PEN_BAR, " %s%s, %s", screen->is_paused ? "[paused] " : "",
		  model->subject.title, clew_buffer_text(&summary));
	clew_draw_fill(canvas, CLEW_PEN_BAR, COLS);
	clew_canvas_move(canvas, 1, 0);
	clew_draw(canvas, model->trust.is_doubtful ? CLEW_PEN_YELLOW : CLEW_PEN_FAINT, " Trust: %s%s",
		  model->trust.headline, model->trust.is_doubtful ? "; 8 says why" : "");
}

static void draw_tabs(struct clew_screen *screen)
{
	static const char *const titles[CLEW_TAB_COUNT][2] = {
		{ "Names", "By name" },	  { "Tree", "Call tree" },  { "Both", "Caller-callee" },
		{ "Callers", "Callers" }, { "Callees", "Callees" }, { "Inverted", "Inverted" },
		{ "Flame", "Flame" },	  { "Trust", "Trust" },
	};
	clew_canvas_move(&screen->canvas, 2, 0);
	for (int tab = 0; tab < CLEW_TAB_COUNT; tab++) {
		bool is_shown = tab == screen->model.state.tab;
		clew_draw(&screen->canvas, is_shown ? CLEW_PEN_BAR : CLEW_PEN_ACCENT, "%c%d",
			  is_shown ? '[' : ' ', tab + 1);
		clew_draw(&screen->canvas, is_shown ? CLEW_PEN_BAR : CLEW_PEN_PLAIN, " %s%c",
			  titles[tab][COLS >= WIDTH_OF_LONG_TABS], is_shown ? ']' : ' ');
	}
}

static void draw_trust(struct clew_screen *screen)
{
	struct clew_canvas *canvas = &screen->canvas;
	const struct clew_trust *trust = &screen->model.trust;
	int top = screen->top, bottom = screen->bottom;
	if (!trust->findings.count)
		clew_draw_paragraph(canvas, CLEW_PEN_PLAIN, CLEW_NO_FINDINGS, top, bottom);
	CLEW_EACH(finding, &trust->findings) {
		if (finding == trust->findings.items || finding[-1].topic != finding->topic)
			clew_draw_paragraph(canvas, CLEW_PEN_BOLD, clew_topic_title(finding->topic), top,
					    bottom);
		if (canvas->y >= top && canvas->y < bottom)
			clew_draw(canvas, CLEW_PEN_PLAIN, "%*s", SHARE_WIDTH,
				  clew_percentage(finding->percent, false).text);
		CLEW_AUTO(free) char *what = clew_finding_describe(finding);
		canvas->x = SHARE_WIDTH + 2;
		clew_draw_paragraph(canvas, CLEW_PEN_PLAIN, what, top, bottom);
		if (*finding->remedy) {
			canvas->x = SHARE_WIDTH + 2;
			clew_draw_paragraph(canvas, CLEW_PEN_GREEN, finding->remedy, top, bottom);
		}
	}
}

/** Draws text that scrolls, and keeps it from scrolling past its end. */
static void draw_page(struct clew_screen *screen, void (*draw)(struct clew_screen *))
{
	int top = screen->top, bottom = screen->bottom;
	screen->bottom = top;
	clew_canvas_move(&screen->canvas, top, 0);
	draw(screen);
	screen->bottom = bottom;
	screen->page_scroll = CLEW_MIN(screen->page_scroll, screen->canvas.y - bottom);
	screen->page_scroll = CLEW_MAX(screen->page_scroll, 0);
	clew_canvas_move(&screen->canvas, top - screen->page_scroll, 0);
	draw(screen);
}

static void draw_selection(struct clew_screen *screen)
{
	struct clew_canvas *canvas = &screen->canvas;
	const struct clew_model *model = &screen->model;
	const struct clew_result *result = model->result;
	const struct clew_view_row *row = clew_model_row(model, model->row);
	clew_canvas_move(canvas, LINES - FOOTER_LINES, 0);
	clew_draw(canvas, CLEW_PEN_ACCENT, "> ");
	clew_draw_name(canvas, CLEW_PEN_BOLD, clew_model_name(model, model->row), COLS - canvas->x);
	clew_draw(canvas, CLEW_PEN_ACCENT, " %s", clew_source_thread_name(model->source, row->name));
	clew_canvas_move(canvas, canvas->y + 1, 0);
	clew_draw(canvas, CLEW_PEN_PLAIN, "  total %s (%s), self %s (%s)",
		  clew_result_amount(result, row->inclusive.weight).text,
		  clew_result_share(result, row->inclusive.weight).text,
		  clew_result_amount(result, row->exclusive).text,
		  clew_result_share(result, row->exclusive).text);
	if (row->folded != 0)
		clew_draw(canvas, CLEW_PEN_PLAIN, " with %s folded",
			  clew_result_amount(result, row->folded).text);
	if (clew_source_is_diff(model->source))
		clew_draw(canvas, CLEW_PEN_PLAIN, ", before %s",
			  clew_amount(clew_view_baseline(model->view, model->row), model->source->unit, false)
				  .text);
	else if (model->source->has_times && row->inclusive.count > 0)
		clew_draw(canvas, CLEW_PEN_FAINT, ", count %s, from %s to %s ms",
			  clew_number(row->inclusive.count).text, clew_number(row->inclusive.first).text,
			  clew_number(row->inclusive.last).text);
}

/** Pairs of a key and what it does, as "key what,key what". */
static const char *hints_for(const struct clew_screen *screen)
{
	static const char *const by_mode[] = {
		[CLEW_MODE_FILTERS] = "Enter apply,Tab next field,Ctrl-U clear,Esc cancel",
		[CLEW_MODE_PRESETS] = "Enter use and close,Space switch on or off,Esc close",
		[CLEW_MODE_LISTING] = "n next hottest line,a source,A assembly,Esc close",
		[CLEW_MODE_HELP] = "Down more,Esc close",
	};
	if (screen->mode != CLEW_MODE_ROWS)
		return by_mode[screen->mode];
	if (screen->model.state.tab == CLEW_TAB_TRUST)
		return "? help,q quit,u back";
#define COMMON ",a source,/ find,f fold,g group,x exclude,d drill,u undo,e filters,p presets"
	if (screen->model.state.tab == CLEW_TAB_FLAME)
		return "? help,q quit,Enter zoom,Esc whole" COMMON;
	return screen->model.view->tree ? "? help,q quit,* hot path" COMMON
					: "? help,q quit,Enter callers" COMMON;
#undef COMMON
}

static void draw_last_line(struct clew_screen *screen)
{
	struct clew_canvas *canvas = &screen->canvas;
	clew_canvas_move(canvas, LINES - 1, 0);
	if (screen->mode == CLEW_MODE_SEARCH) {
		clew_draw(canvas, CLEW_PEN_ACCENT, "Find: ");
		screen->caret_y = canvas->y;
		screen->caret_x = clew_field_draw(&screen->search, canvas, CLEW_PEN_PLAIN);
		clew_draw(canvas, screen->message_is_error ? CLEW_PEN_RED : CLEW_PEN_FAINT, "   %s",
			  screen->message ? screen->message : "");
	} else if (screen->message && !screen->marks_fault) {
		clew_draw(canvas, screen->message_is_error ? CLEW_PEN_RED : CLEW_PEN_YELLOW, " %s",
			  screen->message);
	} else {
		for (const char *hint = hints_for(screen); *hint; hint += strspn(hint, ",")) {
			int key = (int)strcspn(hint, " "), length = (int)strcspn(hint, ",");
			if (canvas->x + length >= COLS)
				break;
			clew_draw(canvas, CLEW_PEN_ACCENT, " %.*s", key, hint);
			clew_draw(canvas, CLEW_PEN_FAINT, "%.*s ", length - key, hint + key);
			hint += length;
		}
	}
}

static void draw_view(struct clew_screen *screen)
{
	int tab = screen->model.state.tab;
	screen->bottom = LINES - 1;
	if (screen->mode == CLEW_MODE_LISTING) {
		clew_listing_draw(screen);
		return;
	}
	if (screen->mode == CLEW_MODE_HELP || tab == CLEW_TAB_TRUST) {
		draw_page(screen, screen->mode == CLEW_MODE_HELP ? clew_help_draw : draw_trust);
		return;
	}
	screen->bottom = LINES - FOOTER_LINES;
	if (tab == CLEW_TAB_FLAME)
		clew_icicle_draw(screen);
	else
		clew_rows_draw(screen);
	if (screen->bottom > screen->top)
		draw_selection(screen);
}

void clew_screen_draw(struct clew_screen *screen)
{
	erase();
	screen->caret_y = -1;
	draw_heading(screen);
	draw_tabs(screen);
	clew_canvas_move(&screen->canvas, screen->canvas.y + 1, 0);
	if (screen->mode == CLEW_MODE_PRESETS)
		clew_presets_draw(screen);
	else
		clew_form_draw(screen);
	screen->top = screen->canvas.y;
	draw_view(screen);
	move(LINES - 1, 0);
	clrtoeol();
	draw_last_line(screen);
	curs_set(screen->caret_y >= 0);
	move(screen->caret_y, screen->caret_x);
	refresh();
}

void clew_screen_cleanup(struct clew_screen *screen)
{
	clew_canvas_cleanup(&screen->canvas);
	clew_model_cleanup(&screen->model);
	free(screen->message);
	CLEW_RELEASE(&screen->boxes);
	clew_annotation_cleanup(&screen->annotation);
	CLEW_RELEASE(&screen->search.text);
	for (int field = 0; field < CLEW_FIELD_COUNT; field++)
		CLEW_RELEASE(&screen->fields[field].text);
}
