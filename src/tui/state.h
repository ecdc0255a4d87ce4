/*
 * Everything that undo restores. It names things by their text, so it stays meaningful when the filters
 * or the profile change, and it is plain data, so a copy is a snapshot.
 */
#ifndef CLEW_TUI_STATE_H
#define CLEW_TUI_STATE_H

#include "analysis/order.h"

/** The first are the values of enum clew_view_kind. */
enum {
	CLEW_TAB_FLAME = CLEW_VIEW_KIND_COUNT,
	CLEW_TAB_TRUST,
	CLEW_TAB_COUNT,
};

struct clew_viewer_state {
	int tab;
	enum clew_order order; /**< Of By Name. */
	/* Ids in the places' texts. */
	uint32_t metric, focus;
	uint32_t filters[CLEW_FILTER_COUNT];
	struct clew_query query; /**< Without its filters and selection. */
	uint32_t drill;		 /**< The innermost, counted from 1. */
	/* Places. */
	uint32_t cursors[CLEW_TAB_COUNT];
	uint32_t zoom;
};

/** A row, as the way to it. The one at the top has no parent, and stands for the view. */
struct clew_viewer_place {
	uint32_t parent, name;
	bool is_open;
};

struct clew_places {
	struct clew_strings texts;
	CLEW_VECTOR(struct clew_viewer_place) all;
	struct clew_table ids;
};

static inline const char *clew_places_text(const struct clew_places *places, uint32_t text)
{
	return clew_strings_get(&places->texts, text).text;
}

uint32_t clew_place_of(struct clew_places *places, const struct clew_view *view, uint32_t row);

/** The same for a row of a tree whose parent's place is known. */
uint32_t clew_place_below(struct clew_places *places, uint32_t parent, const struct clew_view *view,
			  uint32_t row);

/** False if the view has no such row. In a tree, @p ret is then the nearest ancestor that it has. */
bool clew_place_find(const struct clew_places *places, uint32_t place, struct clew_view *view, uint32_t *ret);

void clew_places_cleanup(struct clew_places *places);

#endif
