/* The viewer without its screen: the state, its history, and the rows that it gives. */
#ifndef CLEW_TUI_MODEL_H
#define CLEW_TUI_MODEL_H

#include "analysis/find.h"
#include "analysis/trust.h"
#include "analysis/when.h"
#include "tui/state.h"
#include "tui/viewer.h"

/** The samples of the selected row of an earlier state. */
struct clew_drill {
	struct clew_viewer_state outer;
	bool is_exclusive;
	uint8_t *selection; /**< For the present source; NULL until it is needed. */
};

struct clew_line {
	uint32_t row, place; /**< Only trees fill the place. */
};

typedef CLEW_VECTOR(struct clew_viewer_state) clew_states;

struct clew_model {
	struct clew_subject subject;
	struct clew_viewer_state state;
	clew_states undo, redo;
	struct clew_places places;
	CLEW_VECTOR(struct clew_drill) drills;
	uint32_t search; /**< A text of the places. */

	/* What follows from those. */
	struct clew_source *source;
	struct clew_trust trust;
	struct clew_result *result;
	struct clew_matches matches;
	struct clew_view *view;
	CLEW_VECTOR(struct clew_when) whens; /**< By row. An empty text is not known yet. */
	CLEW_VECTOR(struct clew_line) lines; /**< The rows that are not inside a closed one. */
	size_t line;			     /**< The selected row's, unless this is the flame graph. */
	uint32_t row, zoom_row;
};

CLEW_MUST_USE struct clew_error *clew_model_start(struct clew_model *model, struct clew_subject subject,
						  const struct clew_query *query);
void clew_model_cleanup(struct clew_model *model);
CLEW_MUST_USE struct clew_error *clew_model_refresh(struct clew_model *model,
						    const struct clew_viewer_feed *feed);

struct clew_query clew_model_query(const struct clew_model *model, const struct clew_viewer_state *state);
uint32_t clew_model_text(struct clew_model *model, const char *text);

/** The present state with its selection, to be changed and passed to clew_model_go(). */
struct clew_viewer_state clew_model_snapshot(struct clew_model *model);

/** Moves to @p next, as a step that can be undone. After an error nothing has changed. */
CLEW_MUST_USE struct clew_error *clew_model_go(struct clew_model *model, struct clew_viewer_state next,
					       struct clew_fault *fault);
/** Undoes a step or redoes one. */
CLEW_MUST_USE struct clew_error *clew_model_travel(struct clew_model *model, bool is_back);
CLEW_MUST_USE struct clew_error *clew_model_drill(struct clew_model *model, bool is_exclusive);
CLEW_MUST_USE struct clew_error *clew_model_search(struct clew_model *model, const char *pattern);

static inline const struct clew_view_row *clew_model_row(const struct clew_model *model, uint32_t row)
{
	return &model->view->rows.items[row];
}

static inline const char *clew_model_name(const struct clew_model *model, uint32_t row)
{
	return clew_source_name(model->source, clew_model_row(model, row)->name);
}

/* The rest is in lines.c. */

/** Lists the lines of a new view, and selects the row that the state names, or one near it. */
void clew_lines_start(struct clew_model *model);
void clew_lines_move(struct clew_model *model, long distance);
/** Opens a tree down to @p row. */
void clew_lines_select(struct clew_model *model, uint32_t row);
bool clew_lines_is_open(const struct clew_model *model, size_t line);
void clew_lines_set_open(struct clew_model *model, bool is_open);
/** Opens the heaviest way down from the selected row, and selects its end. */
void clew_lines_follow_hot_path(struct clew_model *model);
/** Opens all below the selected row that has at least @p share of its weight. */
void clew_lines_open_all(struct clew_model *model, double share);
/** False if there is no match. */
bool clew_lines_find(struct clew_model *model, bool is_forward);

#endif
