/* The viewer's parts: each draws itself and takes keys. */
#ifndef CLEW_TUI_SCREEN_H
#define CLEW_TUI_SCREEN_H

#include "analysis/flame.h"
#include "annotate/annotation.h"
#include "tui/field.h"
#include "tui/model.h"

enum clew_mode {
	CLEW_MODE_ROWS,
	CLEW_MODE_SEARCH,
	CLEW_MODE_FILTERS,
	CLEW_MODE_PRESETS,
	CLEW_MODE_HELP,
	CLEW_MODE_LISTING,
};

/** The fields of the filter form: first one for each enum clew_filter. */
enum {
	CLEW_FIELD_FOLD_PERCENT = CLEW_FILTER_COUNT,
	CLEW_FIELD_START,
	CLEW_FIELD_END,
	CLEW_FIELD_COUNT,
};

struct clew_screen {
	struct clew_model model;
	struct clew_canvas canvas;
	enum clew_mode mode;
	const struct clew_viewer_feed *feed; /**< NULL unless the profile is live. */
	bool is_done, is_paused;
	bool flips_when; /**< The When column is shown where there is room, or, with this, the other way
			    round. */
	char *message;	 /**< Until the next key. */
	bool message_is_error;

	int top, bottom;      /**< The lines of the screen that the view has. */
	int caret_y, caret_x; /**< caret_y is -1 when nothing is edited. */
	size_t first_line;    /**< The first line of the model, or depth of the flame graph, that shows. */
	int page_scroll;      /**< Of the help and of the trust page. */
	clew_boxes boxes;

	struct clew_field search, fields[CLEW_FIELD_COUNT];
	int field;
	bool marks_fault; /**< The caret is at a fault in the field. */
	size_t preset;

	struct clew_annotation annotation; /**< It holds nothing of the profile. */
	size_t listing_row, first_listing_row;
};

void clew_screen_cleanup(struct clew_screen *screen);

/** Shows the first line of @p error, if there is one, and takes it over. Returns whether all went well. */
bool clew_screen_check(struct clew_screen *screen, struct clew_error *error);
CLEW_PRINTF(2, 3) void clew_screen_say(struct clew_screen *screen, const char *format, ...);
void clew_screen_draw(struct clew_screen *screen);
/** The first line to show, if @p first did before, so that @p line is in sight with some around it. */
size_t clew_screen_scroll(size_t first, size_t line, size_t count, int height);

/** How far a key moves in a list, or 0. */
long clew_key_distance(const struct clew_screen *screen, int key);
void clew_keys_take(struct clew_screen *screen, int key);
void clew_help_draw(struct clew_screen *screen);

void clew_rows_draw(struct clew_screen *screen);
/** Computes the histograms that the last drawing lacked. False if there were none. */
bool clew_rows_complete(struct clew_screen *screen);
bool clew_rows_take(struct clew_screen *screen, int key);

void clew_icicle_draw(struct clew_screen *screen);
bool clew_icicle_take(struct clew_screen *screen, int key);

/** Of the selected row's function. */
void clew_listing_open(struct clew_screen *screen, int listing);
void clew_listing_draw(struct clew_screen *screen);
void clew_listing_take(struct clew_screen *screen, int key);

void clew_form_open(struct clew_screen *screen);
/** The filters in force on one line, or the form while it is open. It moves the canvas below them. */
void clew_form_draw(struct clew_screen *screen);
void clew_form_take(struct clew_screen *screen, int key);
void clew_presets_draw(struct clew_screen *screen);
void clew_presets_take(struct clew_screen *screen, int key);

#endif
