#include "tui/model.h"

#include "analysis/diff.h"

uint32_t clew_model_text(struct clew_model *model, const char *text)
{
	return clew_strings_add_text(&model->places.texts, text ? text : "");
}

struct clew_query clew_model_query(const struct clew_model *model, const struct clew_viewer_state *state)
{
	struct clew_query query = state->query;
	for (int filter = 0; filter < CLEW_FILTER_COUNT; filter++)
		query.filters[filter] = clew_places_text(&model->places, state->filters[filter]);
	query.selection = state->drill ? model->drills.items[state->drill - 1].selection : NULL;
	return query;
}

static struct clew_view *view_for(struct clew_model *model, const struct clew_viewer_state *state,
				  struct clew_result *result)
{
	enum clew_view_kind kind =
		state->tab < CLEW_VIEW_KIND_COUNT ? (enum clew_view_kind)state->tab : CLEW_VIEW_TREE;
	uint32_t focus = clew_source_name_id(result->source, clew_places_text(&model->places, state->focus));
	return clew_view_create(result, kind, focus);
}

/** Gives a drill and those around it their selections, by doing again what the user did. */
static struct clew_error *replay_drill(struct clew_model *model, uint32_t number)
{
	if (!number || model->drills.items[number - 1].selection)
		return NULL;
	struct clew_drill *drill = &model->drills.items[number - 1];
	CLEW_TRY(replay_drill(model, drill->outer.drill));
	struct clew_query query = clew_model_query(model, &drill->outer);
	CLEW_AUTO(result) struct clew_result *result = NULL;
	CLEW_TRY(clew_query_run(model->source, &query, NULL, &result));
	CLEW_AUTO(view) struct clew_view *view = view_for(model, &drill->outer, result);
	drill->selection = clew_selection_create(model->source);
	uint32_t row;
	if (clew_place_find(&model->places, drill->outer.cursors[drill->outer.tab], view, &row))
		clew_view_select(view, row, drill->is_exclusive, drill->selection);
	return NULL;
}

static void drop_view(struct clew_model *model)
{
	clew_view_destroy(CLEW_TAKE(model->view));
	model->whens.count = 0;
}

static void drop_result(struct clew_model *model)
{
	drop_view(model);
	clew_matches_cleanup(&model->matches);
	clew_result_destroy(CLEW_TAKE(model->result));
}

static void drop_source(struct clew_model *model)
{
	drop_result(model);
	CLEW_EACH(drill, &model->drills)
		free(CLEW_TAKE(drill->selection));
	clew_trust_cleanup(&model->trust);
	clew_source_destroy(CLEW_TAKE(model->source));
}

static void make_source(struct clew_model *model, uint32_t metric_name)
{
	const struct clew_subject *subject = &model->subject;
	const char *name = clew_places_text(&model->places, metric_name);
	const struct clew_metric *metric =
		metric_name ? clew_profile_find_metric(subject->profile, name) : subject->metric;
	if (subject->baseline) {
		const struct clew_metric *before =
			metric == subject->metric ? subject->baseline_metric
						  : clew_profile_find_metric(subject->baseline, name);
		model->source = clew_source_create_diff(subject->baseline, before, subject->profile, metric);
	} else {
		model->source = clew_source_create(subject->profile, metric);
	}
	clew_trust_assess(model->source, model->source->parts.count - 1, &model->trust);
}

static struct clew_error *find_matches(struct clew_model *model, uint32_t search)
{
	struct clew_matches matches = { 0 };
	if (search)
		CLEW_TRY(clew_find(model->result, clew_places_text(&model->places, search), &matches));
	clew_matches_cleanup(&model->matches);
	model->matches = matches;
	model->search = search;
	return NULL;
}

static struct clew_error *make_result(struct clew_model *model, const struct clew_viewer_state *state,
				      struct clew_fault *fault)
{
	CLEW_TRY(replay_drill(model, state->drill));
	struct clew_query query = clew_model_query(model, state);
	struct clew_result *result;
	CLEW_TRY(clew_query_run(model->source, &query, fault, &result));
	drop_result(model);
	model->result = result;
	CLEW_AUTO(error) struct clew_error *error = find_matches(model, model->search);
	if (error)
		model->search = 0;
	return NULL;
}

static bool is_same_query(const struct clew_viewer_state *a, const struct clew_viewer_state *b)
{
	const struct clew_query *x = &a->query, *y = &b->query;
	return memcmp(a->filters, b->filters, sizeof(a->filters)) == 0 && a->drill == b->drill &&
	       x->fold_percent == y->fold_percent && x->has_start == y->has_start &&
	       x->has_end == y->has_end && x->start_ms == y->start_ms && x->end_ms == y->end_ms;
}

/** Computes what differs from the present state. */
static struct clew_error *show(struct clew_model *model, struct clew_viewer_state next,
			       struct clew_fault *fault)
{
	if (next.metric != model->state.metric)
		drop_source(model);
	if (!model->source)
		make_source(model, next.metric);
	if (!model->result || !is_same_query(&next, &model->state))
		CLEW_TRY(make_result(model, &next, fault));
	drop_view(model);
	model->state = next;
	model->view = view_for(model, &next, model->result);
	clew_lines_start(model);
	return NULL;
}

static struct clew_error *show_or_stay(struct clew_model *model, struct clew_viewer_state next,
				       struct clew_fault *fault)
{
	struct clew_error *error = show(model, next, fault);
	if (error && !model->view) {
		drop_source(model);
		clew_error_destroy(show(model, model->state, NULL)); // It was shown before.
	}
	return error;
}

struct clew_error *clew_model_start(struct clew_model *model, struct clew_subject subject,
				    const struct clew_query *query)
{
	*model = (struct clew_model){ .subject = subject, .state.query = *query };
	for (int filter = 0; filter < CLEW_FILTER_COUNT; filter++)
		model->state.filters[filter] = clew_model_text(model, query->filters[filter]);
	return show(model, model->state, NULL);
}

void clew_model_cleanup(struct clew_model *model)
{
	drop_source(model);
	CLEW_RELEASE(&model->undo);
	CLEW_RELEASE(&model->redo);
	clew_places_cleanup(&model->places);
	CLEW_RELEASE(&model->drills);
	CLEW_RELEASE(&model->whens);
	CLEW_RELEASE(&model->lines);
}

struct clew_viewer_state clew_model_snapshot(struct clew_model *model)
{
	model->state.cursors[model->state.tab] = clew_place_of(&model->places, model->view, model->row);
	return model->state;
}

struct clew_error *clew_model_refresh(struct clew_model *model, const struct clew_viewer_feed *feed)
{
	// At the top of a list the selection stays there, or it would sink with whatever was first once.
	clew_model_snapshot(model);
	if (model->state.tab == CLEW_VIEW_BY_NAME && !model->line)
		model->state.cursors[CLEW_VIEW_BY_NAME] = 0;
	drop_source(model);
	CLEW_TRY(feed->refresh(feed->context, &model->subject));
	return show(model, model->state, NULL);
}

struct clew_error *clew_model_go(struct clew_model *model, struct clew_viewer_state next,
				 struct clew_fault *fault)
{
	struct clew_viewer_state before = clew_model_snapshot(model);
	CLEW_TRY(show_or_stay(model, next, fault));
	CLEW_PUSH(&model->undo, before);
	model->redo.count = 0;
	return NULL;
}

struct clew_error *clew_model_travel(struct clew_model *model, bool is_back)
{
	clew_states *from = is_back ? &model->undo : &model->redo,
		    *to = is_back ? &model->redo : &model->undo;
	if (!from->count)
		return clew_error_new("nothing to %s", is_back ? "undo" : "redo");
	struct clew_viewer_state before = clew_model_snapshot(model);
	CLEW_TRY(show_or_stay(model, from->items[--from->count], NULL));
	CLEW_PUSH(to, before);
	return NULL;
}

struct clew_error *clew_model_drill(struct clew_model *model, bool is_exclusive)
{
	if (is_exclusive && clew_model_row(model, model->row)->exclusive == 0)
		return clew_error_new("no sample ends in this row");
	struct clew_viewer_state next = clew_model_snapshot(model);
	struct clew_drill drill = { next, is_exclusive, clew_selection_create(model->source) };
	clew_view_select(model->view, model->row, is_exclusive, drill.selection);
	CLEW_PUSH(&model->drills, drill);
	next.drill = (uint32_t)model->drills.count;
	next.filters[CLEW_FILTER_INCLUDE] = next.filters[CLEW_FILTER_EXCLUDE] = 0;
	return clew_model_go(model, next, NULL);
}

struct clew_error *clew_model_search(struct clew_model *model, const char *pattern)
{
	return find_matches(model, clew_model_text(model, pattern));
}
