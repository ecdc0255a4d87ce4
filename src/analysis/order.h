/* Rows in the order of a column. */
#ifndef CLEW_ANALYSIS_ORDER_H
#define CLEW_ANALYSIS_ORDER_H

#include "analysis/view.h"

/** Weights come largest first, names and times lowest first. */
enum clew_order {
	CLEW_ORDER_SELF,
	CLEW_ORDER_TOTAL,
	CLEW_ORDER_NAME,
	CLEW_ORDER_FIRST,
	CLEW_ORDER_LAST,
	CLEW_ORDER_COUNT,
	CLEW_ORDER_FOLDED,
	CLEW_ORDER_FUNCTION, /**< The name without its module. */
};

/** Sorts indices of the view's rows. Those that tie keep the view's order. */
void clew_order_rows(const struct clew_view *view, enum clew_order order, uint32_t *rows, size_t count);

#endif
