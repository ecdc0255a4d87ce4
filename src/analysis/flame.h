/* The layout of a flame graph, from any tree view. */
#ifndef CLEW_ANALYSIS_FLAME_H
#define CLEW_ANALYSIS_FLAME_H

#include "analysis/view.h"

struct clew_box {
	uint32_t row, depth;
	double left, width; /**< From 0 to 1. */
	double change;	    /**< In a diff, (after - before) / the larger of them: from -1 to 1. */
};

typedef CLEW_VECTOR(struct clew_box) clew_boxes;

/**
 * Replaces @p boxes with the row @p zoom at full width, its callers, and each row under it that is at
 * least @p min_width wide, in pre-order. In a diff, a box is as wide as its two sides together.
 */
void clew_flame_layout(struct clew_view *view, uint32_t zoom, double min_width, clew_boxes *boxes);

/** The same for the root at full width, without the boxes that lie outside @p left to @p right. */
void clew_flame_window(struct clew_view *view, double left, double right, double min_width,
		       clew_boxes *boxes);

/** Where a row lies when the root has the full width. */
struct clew_box clew_flame_box(struct clew_view *view, uint32_t row);

#endif
