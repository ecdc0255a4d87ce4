/* What the page paints on its canvases: the flame graph and the timeline. */
#include <math.h>

#include "analysis/flame.h"
#include "analysis/when.h"
#include "web/session.wasm.h"

static struct clew_session *const session = &clew_session;

enum {
	MOST_BUCKETS = 4 << 20, /**< In all lanes together. */
};

static const double narrowest_pixels = 1, shortest_label = 3;
/** Few enough for the script to keep a style for each. */
static const double change_shades = 32;

/** As Boxes in page/engine.ts. */
struct painted_box {
	double row, depth, left, width;
	double calling_width; /**< The part that its children cover, drawn or not. */
	double color, is_match;
};

static struct painted_box paint(const struct clew_view *view, const struct clew_box *box)
{
	const struct clew_view_row *row = &view->rows.items[box->row];
	struct painted_box painted = { box->row, box->depth, box->left, box->width,
				       .is_match = clew_matches_has(&session->matches, row->name) };
	if (clew_source_is_diff(session->source)) {
		double shade = round(box->change * change_shades) / change_shades;
		painted.color = clew_palette_change(&session->palette, shade);
		return painted;
	}
	painted.color = clew_palette_color(&session->palette, row->name);
	if (view->kind == CLEW_VIEW_TREE && row->inclusive.weight > 0)
		painted.calling_width = box->width * fmin(1, 1 - row->exclusive / row->inclusive.weight);
	return painted;
}

/**
 * The boxes of the levels from @p top to @p bottom, in a window on the graph that is @p pixels wide and
 * has room for @p columns characters. A box too narrow for a label has an empty one.
 */
CLEW_TO_SCRIPT(flame)
void flame(enum clew_view_kind kind, double left, double right, uint32_t top, uint32_t bottom, double pixels,
	   double columns)
{
	struct clew_view *view = clew_session_view(kind);
	CLEW_AUTO(vector) clew_boxes boxes = { 0 };
	clew_flame_window(view, left, right, (right - left) * narrowest_pixels / pixels, &boxes);

	CLEW_AUTO(vector) CLEW_VECTOR(struct painted_box) painted = { 0 };
	CLEW_AUTO(vector) clew_buffer labels = { 0 };
	uint32_t levels = 0;
	CLEW_EACH(box, &boxes) {
		levels = CLEW_MAX(levels, box->depth + 1);
		if (box->depth < top || box->depth > bottom)
			continue;
		CLEW_PUSH(&painted, paint(view, box));
		double shown = fmin(box->left + box->width, right) - fmax(box->left, left);
		double room = shown / (right - left) * columns - 1;
		if (room >= shortest_label)
			clew_put_label(&labels, session->source, view->rows.items[box->row].name,
				       (size_t)room);
		clew_put_byte(&labels, '\n');
	}
	clew_reply_number("levels", levels);
	clew_reply_numbers("fields", (const double *)painted.items,
			   painted.count * (sizeof(struct painted_box) / sizeof(double)));
	clew_reply_text("labels", clew_buffer_text(&labels));
}

CLEW_TO_SCRIPT(place) void place(enum clew_view_kind kind, uint32_t row)
{
	struct clew_box box = clew_flame_box(clew_session_view(kind), row);
	clew_reply_number("left", box.left);
	clew_reply_number("right", box.left + box.width);
}

static void reply_lane(uint32_t index, const float *weights, uint32_t bucket_count)
{
	const struct clew_lane *lane = &session->source->lanes.items[index];
	clew_reply_object(NULL);
	clew_reply_number("id", index);
	clew_reply_number("pid", lane->pid);
	clew_reply_number("tid", lane->tid);
	clew_reply_name("process", clew_source_name(session->source, lane->process_name));
	clew_reply_name("thread", clew_source_name(session->source, lane->thread_name));
	clew_reply_floats("weights", weights, bucket_count);
	clew_reply_end();
}

/** Replies with the lanes that have samples, and with their sum. */
static void reply_timeline(const struct clew_result *result, double start_ms, double end_ms,
			   uint32_t bucket_count)
{
	size_t lane_count = session->source->lanes.count;
	bucket_count = CLEW_MAX(1, CLEW_MIN(bucket_count, MOST_BUCKETS / lane_count));
	CLEW_AUTO(free) float *weights = clew_timeline(result, start_ms, end_ms, bucket_count);
	CLEW_AUTO(free) float *sum = CLEW_NEW_ARRAY(float, bucket_count);
	clew_reply_list("lanes");
	for (uint32_t lane = 0; lane < lane_count; lane++) {
		const float *own = weights + lane * bucket_count;
		bool has_samples = false;
		for (uint32_t bucket = 0; bucket < bucket_count; bucket++) {
			sum[bucket] += own[bucket];
			has_samples |= own[bucket] != 0;
		}
		if (has_samples)
			reply_lane(lane, own, bucket_count);
	}
	clew_reply_end();
	clew_reply_floats("sum", sum, bucket_count);
}

static void reply_timeline_of(const struct clew_query *query, double start_ms, double end_ms,
			      uint32_t bucket_count)
{
	CLEW_AUTO(result) struct clew_result *result = NULL;
	CLEW_AUTO(error) struct clew_error *error = clew_query_run(session->source, query, NULL, &result);
	reply_timeline(error ? session->result : result, start_ms, end_ms, bucket_count);
}

/** Whatever the range and the choice of threads, since the timeline is where those are chosen. */
CLEW_TO_SCRIPT(timeline) void timeline(double start_ms, double end_ms, uint32_t bucket_count)
{
	struct clew_query query = session->query;
	if (!query.has_start && !query.has_end && !*query.filters[CLEW_FILTER_THREAD]) {
		reply_timeline(session->result, start_ms, end_ms, bucket_count);
		return;
	}
	query.has_start = query.has_end = false;
	query.filters[CLEW_FILTER_THREAD] = NULL;
	query.selection = session->drilled;
	reply_timeline_of(&query, start_ms, end_ms, bucket_count);
}

CLEW_TO_SCRIPT(rowTimeline)
void row_timeline(enum clew_view_kind kind, uint32_t row, double start_ms, double end_ms,
		  uint32_t bucket_count)
{
	CLEW_AUTO(free) uint8_t *selection = clew_selection_create(session->source);
	clew_view_select(clew_session_view(kind), row, false, selection);
	reply_timeline_of(&(struct clew_query){ .selection = selection }, start_ms, end_ms, bucket_count);
}
