#include "analysis/order.h"

#include <strings.h>

#include "analysis/labels.h"

struct ranked {
	double number;
	const char *text; /**< NULL unless that decides. */
	uint32_t row;
};

static struct ranked rank(const struct clew_view *view, enum clew_order order, uint32_t index)
{
	const struct clew_view_row *row = &view->rows.items[index];
	if (order == CLEW_ORDER_NAME || order == CLEW_ORDER_FUNCTION) {
		const char *name = clew_source_name(view->result->source, row->name);
		return (struct ranked){ 0, order == CLEW_ORDER_NAME ? name : clew_function_part(name),
					index };
	}
	const double numbers[] = {
		[CLEW_ORDER_SELF] = -fabs(row->exclusive),
		[CLEW_ORDER_TOTAL] = -fabs(row->inclusive.weight),
		[CLEW_ORDER_FIRST] = row->inclusive.first,
		[CLEW_ORDER_LAST] = row->inclusive.last,
		[CLEW_ORDER_COUNT] = -fabs(row->inclusive.count),
		[CLEW_ORDER_FOLDED] = -fabs(row->folded),
	};
	return (struct ranked){ numbers[order], NULL, index };
}

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	int order = a->text ? strcasecmp(a->text, b->text) : CLEW_COMPARE(a->number, b->number);
	return order ? order : CLEW_COMPARE(a->row, b->row);
}

void clew_order_rows(const struct clew_view *view, enum clew_order order, uint32_t *rows, size_t count)
{
	CLEW_AUTO(free) struct ranked *all = CLEW_NEW_ARRAY(struct ranked, count);
	bool is_sorted = true;
	for (size_t i = 0; i < count; i++) {
		all[i] = rank(view, order, rows[i]);
		is_sorted = is_sorted && (!i || compare_ranked(&all[i - 1], &all[i]) < 0);
	}
	if (!is_sorted)
		qsort(all, count, sizeof(*all), compare_ranked);
	for (size_t i = 0; i < count; i++)
		rows[i] = all[i].row;
}
