/* What the keys do, and the help that lists them. */
#include "analysis/amounts.h"
#include "analysis/presets.h"
#include "tui/screen.h"

enum {
	KEYS_WIDTH = 18
};

long clew_key_distance(const struct clew_screen *screen, int key)
{
	long page = CLEW_MAX(screen->bottom - screen->top - 2, 1);
	switch (key) {
	case CLEW_KEY(KEY_UP):
		return -1;
	case CLEW_KEY(KEY_DOWN):
		return 1;
	case CLEW_KEY(KEY_PPAGE):
		return -page;
	case CLEW_KEY(KEY_NPAGE):
		return page;
	case CLEW_KEY(KEY_HOME):
		return -INT32_MAX / 2;
	case CLEW_KEY(KEY_END):
		return INT32_MAX / 2;
	default:
		return 0;
	}
}

static void go(struct clew_screen *screen, struct clew_viewer_state next)
{
	clew_screen_check(screen, clew_model_go(&screen->model, next, NULL));
}

/** The views that need a focus take the selected row. */
static void show_tab(struct clew_screen *screen, int tab)
{
	struct clew_model *model = &screen->model;
	struct clew_viewer_state next = clew_model_snapshot(model);
	next.tab = tab;
	if (tab < CLEW_VIEW_KIND_COUNT && clew_view_needs_focus((enum clew_view_kind)tab)) {
		if (model->row || !model->view->tree || model->view->focus != CLEW_NAME_ROOT || !next.focus)
			next.focus = clew_model_text(model, clew_model_name(model, model->row));
		next.cursors[tab] = 0;
	}
	screen->first_line = 0;
	screen->page_scroll = 0;
	go(screen, next);
}

static void step_tab(struct clew_screen *screen, int step)
{
	show_tab(screen, (screen->model.state.tab + CLEW_TAB_COUNT + step) % CLEW_TAB_COUNT);
}

static void act(struct clew_screen *screen, int action)
{
	struct clew_model *model = &screen->model;
	struct clew_viewer_state next = clew_model_snapshot(model);
	struct clew_query query = clew_model_query(model, &next);
	enum clew_filter filter;
	CLEW_AUTO(free)
	char *text = clew_action_apply(&query, (enum clew_action)action, clew_model_name(model, model->row),
				       &filter);
	if (clew_model_row(model, model->row)->name == CLEW_NAME_ROOT || !text) {
		clew_screen_check(screen,
				  clew_error_new(text ? "no filter sees ROOT" : "this row has no module"));
		return;
	}
	next.filters[filter] = clew_model_text(model, text);
	go(screen, next);
}

static void drill(struct clew_screen *screen, int is_exclusive)
{
	clew_screen_check(screen, clew_model_drill(&screen->model, is_exclusive));
}

static void travel(struct clew_screen *screen, int is_back)
{
	clew_screen_check(screen, clew_model_travel(&screen->model, is_back));
}

static void take_time_range(struct clew_screen *screen, int unused CLEW_UNUSED)
{
	struct clew_viewer_state next = clew_model_snapshot(&screen->model);
	const struct clew_sums *sums = &clew_model_row(&screen->model, screen->model.row)->inclusive;
	if (sums->first > sums->last)
		return;
	next.query.has_start = next.query.has_end = true;
	next.query.start_ms = sums->first;
	next.query.end_ms = sums->last;
	go(screen, next);
}

static void reset(struct clew_screen *screen, int unused CLEW_UNUSED)
{
	struct clew_viewer_state next = clew_model_snapshot(&screen->model);
	memset(next.filters, 0, sizeof(next.filters));
	next.query = (struct clew_query){ 0 };
	next.drill = next.zoom = 0;
	go(screen, next);
}

static void next_order(struct clew_screen *screen, int unused CLEW_UNUSED)
{
	struct clew_viewer_state next = clew_model_snapshot(&screen->model);
	next.order = (next.order + (next.tab == CLEW_VIEW_BY_NAME)) % (CLEW_ORDER_NAME + 1);
	next.tab = CLEW_VIEW_BY_NAME;
	next.cursors[next.tab] = 0;
	go(screen, next);
}

static void next_metric(struct clew_screen *screen, int unused CLEW_UNUSED)
{
	struct clew_model *model = &screen->model;
	const struct clew_profile *profile = model->subject.profile;
	size_t count = profile->metrics.count, present = 0;
	while (present < count && profile->metrics.items[present] != CLEW_LAST(&model->source->parts).metric)
		present++;
	for (size_t step = 1; step < count; step++) {
		const struct clew_metric *metric = profile->metrics.items[(present + step) % count];
		if (metric->count) {
			struct clew_viewer_state next = clew_model_snapshot(model);
			next.metric = clew_model_text(model, clew_profile_text(profile, metric->name));
			next.cursors[CLEW_VIEW_BY_NAME] = 0; // Its hottest row may be the coldest there.
			go(screen, next);
			return;
		}
	}
	clew_screen_say(screen, "the profile has no other metric");
}

static void flip_when(struct clew_screen *screen, int unused CLEW_UNUSED)
{
	screen->flips_when = !screen->flips_when;
}

static void flip_pause(struct clew_screen *screen, int unused CLEW_UNUSED)
{
	screen->is_paused = screen->feed && !screen->is_paused;
}

static void save(struct clew_screen *screen, int unused CLEW_UNUSED)
{
	const struct clew_viewer_feed *feed = screen->feed;
	CLEW_AUTO(free) char *path = NULL;
	if (clew_screen_check(screen, feed ? feed->save(feed->context, &path)
					   : clew_error_new("only a live profile needs saving")))
		clew_screen_say(screen, "saved %s", path);
}

static void enter_mode(struct clew_screen *screen, int mode)
{
	screen->mode = (enum clew_mode)mode;
	screen->page_scroll = 0;
	if (mode == CLEW_MODE_FILTERS)
		clew_form_open(screen);
	if (mode == CLEW_MODE_SEARCH)
		clew_field_set(&screen->search, "");
}

static void say_matches(struct clew_screen *screen)
{
	const struct clew_model *model = &screen->model;
	if (model->search)
		clew_screen_say(screen, "%zu name%s, in %s of the total", model->matches.count,
				model->matches.count == 1 ? " matches" : "s match",
				clew_result_share(model->result, model->matches.weight).text);
}

static void find_next(struct clew_screen *screen, int is_forward)
{
	if (clew_lines_find(&screen->model, is_forward))
		say_matches(screen);
	else
		clew_screen_check(screen, clew_error_new(screen->model.search ? "no row of this view matches"
									      : "/ starts a search"));
}

static void quit(struct clew_screen *screen, int unused CLEW_UNUSED)
{
	screen->is_done = true;
}

/** Without a key it is only help: a heading, if it has no label either. */
static const struct binding {
	int key;
	int argument;
	void (*run)(struct clew_screen *screen, int argument);
	const char *label, *help;
} bindings[] = {
	{ .help = "Views" },
	{ .label = "1 to 8", .help = "go to a view; 3, 4 and 5 are about the selected row" },
	{ '\t', 1, step_tab, "Tab, Shift-Tab", "the next view, the one before" },
	{ CLEW_KEY(KEY_BTAB), -1, step_tab, NULL, NULL },
	{ .label = "arrows, h j k l", .help = "move, open and close; also PgUp, PgDn, Home and End" },
	{ .label = "Enter", .help = "a list: callers and callees; a tree: open; flame: zoom" },
	{ .label = "*, +", .help = "follow the hot path; open all that matters below the row" },
	{ '/', CLEW_MODE_SEARCH, enter_mode, "/, n, N", "find a pattern; the next match, the one before" },
	{ 'n', true, find_next, NULL, NULL },
	{ 'N', false, find_next, NULL, NULL },
	{ 's', 0, next_order, "s", "sort the names by self, total or name" },
	{ 'w', 0, flip_when, "w", "the When column: _ nothing, 0 to 9 some, A and on much" },
	{ 'm', 0, next_metric, "m", "the next metric" },
	{ 'z', 0, flip_pause, "z, S", "pause a live profile; save it" },
	{ 'S', 0, save, NULL, NULL },
	{ .help = "The selected row" },
	{ 'a', CLEW_LISTING_SOURCE, clew_listing_open, "a, A",
	  "its source, or its assembly, with the samples of each line" },
	{ 'A', CLEW_LISTING_INSTRUCTIONS, clew_listing_open, NULL, NULL },
	{ 'f', CLEW_ACTION_FOLD, act, "f, F", "fold it, or its whole module, into the caller" },
	{ 'F', CLEW_ACTION_FOLD_MODULE, act, NULL, NULL },
	{ 'g', CLEW_ACTION_GROUP_MODULE, act, "g, G", "group its module into one row; ungroup it" },
	{ 'G', CLEW_ACTION_UNGROUP, act, NULL, NULL },
	{ 'x', CLEW_ACTION_EXCLUDE, act, "x, i", "exclude the stacks that have it; include only those" },
	{ 'i', CLEW_ACTION_INCLUDE, act, NULL, NULL },
	{ 'd', false, drill, "d, D", "drill into its total, or into its self" },
	{ 'D', true, drill, NULL, NULL },
	{ 't', 0, take_time_range, "t", "keep the time from its first sample to its last" },
	{ .help = "Filters" },
	{ 'e', CLEW_MODE_FILTERS, enter_mode, "e",
	  "edit: * any text, % a word, ^ start, | or, ; next, @ regex" },
	{ 'p', CLEW_MODE_PRESETS, enter_mode, "p", "presets: just my code, by module, no kernel and more" },
	{ 'r', 0, reset, "r", "remove them all" },
	{ 'u', true, travel, "u, Backspace; U", "undo; redo" },
	{ CLEW_KEY_BACKSPACE, true, travel, NULL, NULL },
	{ 'U', false, travel, NULL, NULL },
	{ '?', CLEW_MODE_HELP, enter_mode, NULL, NULL },
	{ 'q', 0, quit, "q", "quit" },
};

void clew_help_draw(struct clew_screen *screen)
{
	struct clew_canvas *canvas = &screen->canvas;
	for (const struct binding *binding = bindings; binding < bindings + CLEW_COUNT(bindings); binding++) {
		if (!binding->help)
			continue;
		if (binding->label && canvas->y >= screen->top && canvas->y < screen->bottom)
			clew_draw(canvas, CLEW_PEN_ACCENT, "  %s", binding->label);
		canvas->x = binding->label ? KEYS_WIDTH + 1 : 1;
		clew_draw_paragraph(canvas, binding->label ? CLEW_PEN_PLAIN : CLEW_PEN_BOLD, binding->help,
				    screen->top, screen->bottom);
	}
}

static void take_search_key(struct clew_screen *screen, int key)
{
	struct clew_model *model = &screen->model;
	if (key == CLEW_KEY_ESCAPE)
		clew_field_set(&screen->search, "");
	clew_field_edit(&screen->search, key);
	if (!clew_screen_check(screen, clew_model_search(model, clew_buffer_text(&screen->search.text))))
		return;
	say_matches(screen);
	if (key == CLEW_KEY_ENTER || key == CLEW_KEY_ESCAPE)
		screen->mode = CLEW_MODE_ROWS;
	if (key == CLEW_KEY_ENTER && model->search &&
	    !clew_matches_has(&model->matches, clew_model_row(model, model->row)->name))
		find_next(screen, true);
}

static bool scroll_page(struct clew_screen *screen, int key)
{
	screen->page_scroll += (int)clew_key_distance(screen, key);
	screen->page_scroll = CLEW_MAX(CLEW_MIN(screen->page_scroll, INT32_MAX / 2), 0);
	return clew_key_distance(screen, key) != 0;
}

static bool take_view_key(struct clew_screen *screen, int key)
{
	const struct clew_model *model = &screen->model;
	if (model->state.tab == CLEW_TAB_TRUST)
		return scroll_page(screen, key);
	if (model->state.tab == CLEW_TAB_FLAME)
		return clew_icicle_take(screen, key);
	if (key != CLEW_KEY_ENTER)
		return clew_rows_take(screen, key);
	if (strcmp(clew_model_name(model, model->row), "BROKEN") == 0)
		show_tab(screen, CLEW_TAB_TRUST);
	else if (!clew_rows_take(screen, key))
		show_tab(screen, CLEW_VIEW_CALLER_CALLEE);
	return true;
}

static void take_rows_key(struct clew_screen *screen, int key)
{
	if (take_view_key(screen, key))
		return;
	if (key >= '1' && key < '1' + CLEW_TAB_COUNT)
		show_tab(screen, key - '1');
	if (key == CLEW_KEY_ESCAPE)
		clew_screen_check(screen, clew_model_search(&screen->model, ""));
	for (size_t i = 0; i < CLEW_COUNT(bindings); i++) {
		if (bindings[i].run && bindings[i].key == key)
			bindings[i].run(screen, bindings[i].argument);
	}
}

static int as_arrow(int key)
{
	switch (key) {
	case 'h':
		return CLEW_KEY(KEY_LEFT);
	case 'j':
		return CLEW_KEY(KEY_DOWN);
	case 'k':
		return CLEW_KEY(KEY_UP);
	case 'l':
		return CLEW_KEY(KEY_RIGHT);
	default:
		return key;
	}
}

void clew_keys_take(struct clew_screen *screen, int key)
{
	free(CLEW_TAKE(screen->message));
	screen->message_is_error = screen->marks_fault = false;
	switch (screen->mode) {
	case CLEW_MODE_ROWS:
		take_rows_key(screen, as_arrow(key));
		break;
	case CLEW_MODE_SEARCH:
		take_search_key(screen, key);
		break;
	case CLEW_MODE_FILTERS:
		clew_form_take(screen, key);
		break;
	case CLEW_MODE_PRESETS:
		clew_presets_take(screen, as_arrow(key));
		break;
	case CLEW_MODE_LISTING:
		clew_listing_take(screen, as_arrow(key));
		break;
	case CLEW_MODE_HELP:
		if (!scroll_page(screen, as_arrow(key)))
			enter_mode(screen, CLEW_MODE_ROWS);
		break;
	}
}
