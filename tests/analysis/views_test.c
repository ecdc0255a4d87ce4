/* What a file of spelled-out stacks cannot show. tests/report checks the sums against a model. */
#include "analysis/apply.h"
#include "analysis/find.h"
#include "analysis/flame.h"
#include "analysis/when.h"
#include "fixture.h"

static const struct clew_query everything;

static struct fixture two_processes(void)
{
	struct fixture f = new_fixture();
	uint32_t first = add_thread(&f, 10, "make", 10, "main"),
		 second = add_thread(&f, 20, "cc", 21, "Worker");
	clew_metric_add(f.metric, 0, 4, stack_of(f.profile, 0, "a!m;a!f;a!f"), second);
	clew_metric_add(f.metric, 10, 2, stack_of(f.profile, 0, "a!m;a!f;a!f"), first);
	clew_metric_add(f.metric, 20, 1, 0, second);
	return f;
}

#define CC "Process cc (20) Args: cc=5 Thread (21) CPU=5ms=5 a!m=4 a!f=4"
#define MAKE "Process make (10) Args: make=2 Thread (10) CPU=2ms=2 a!m=2 a!f=2"

TEST(processes_and_threads_stand_above_the_stacks_and_can_be_chosen)
{
	CLEW_AUTO(fixture) struct fixture f = two_processes();
	assert_tree(&f, everything, CC " " MAKE);
	assert_tree(&f, (struct clew_query){ .filters[CLEW_FILTER_PROCESS] = "make" }, MAKE);
	assert_tree(&f, (struct clew_query){ .filters[CLEW_FILTER_PROCESS] = "2, 20 " }, CC);
	assert_tree(&f, (struct clew_query){ .filters[CLEW_FILTER_THREAD] = "worker" }, CC);
	assert_tree(&f, (struct clew_query){ .filters[CLEW_FILTER_THREAD] = "10,21" }, CC " " MAKE);
	CLEW_AUTO(free) float *timeline = clew_timeline(f.result, 0, 20, 3);
	assert_memory_equal(timeline, ((float[]){ 0, 0, 0, 0, 2, 0, 4, 0, 1 }), sizeof(float[9]));
}

TEST(a_range_keeps_the_part_of_a_span_that_it_overlaps)
{
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	f.metric->is_span = true;
	add_sample(&f, 0, 160, "sleep");
	add_sample(&f, 160, 160, "read");
	assert_tree(&f,
		    (struct clew_query){ .has_start = true, .start_ms = 150, .has_end = true, .end_ms = 165 },
		    "sleep=10 read=5");
	assert_tree(&f, (struct clew_query){ .has_start = true, .start_ms = 160 }, "read=160");
	show(&f, everything, CLEW_VIEW_BY_NAME, NULL);
	struct clew_when when;
	clew_view_when(f.view, (uint32_t[]){ row_named(&f, "sleep") }, 1, &when);
	assert_string_equal(when.text, "AAAAAAAAAAAAAAAA________________");
}

TEST(when_uses_perfviews_characters)
{
	static const double weights[] = { 2000, 0.5, 5, 50, 999, 1000, -50, -1000 };
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	for (size_t i = 0; i < CLEW_COUNT(weights); i++)
		add_sample(&f, (double)i, weights[i], "main;f;g;f");
	add_sample(&f, 31, 4000, "main;f;g;f");
	add_sample(&f, 31, -4000, "main");
	for (enum clew_view_kind kind = 0; kind < CLEW_VIEW_KIND_COUNT; kind++) {
		show(&f, everything, kind, "f");
		struct clew_when when;
		clew_view_when(f.view, (uint32_t[]){ row_named(&f, "f") }, 1, &when);
		assert_string_equal(when.text, "K.o09Aak_______________________*");
	}
}

TEST(drilling_keeps_a_rows_samples_with_their_whole_stacks)
{
	for (enum clew_view_kind kind = CLEW_VIEW_BY_NAME; kind <= CLEW_VIEW_CALLER_CALLEE; kind++) {
		CLEW_AUTO(fixture) struct fixture f = new_fixture();
		add_sample(&f, 0, 4, "main;lib!a;lib!b");
		add_sample(&f, 0, 2, "main;lib!a;back");
		add_sample(&f, 0, 1, "main;other");
		show(&f, (struct clew_query){ .filters[CLEW_FILTER_GROUP] = "lib!->LIB" }, kind, "main");
		CLEW_AUTO(free) uint8_t *total = clew_selection_create(f.source);
		CLEW_AUTO(free) uint8_t *self = clew_selection_create(f.source);
		clew_view_select(f.view, row_named(&f, "LIB"), false, total);
		clew_view_select(f.view, row_named(&f, "LIB"), true, self);
		assert_tree(&f, (struct clew_query){ .selection = total }, "main=6 lib!a=6 lib!b=4 back=2");
		assert_tree(&f, (struct clew_query){ .selection = self }, "main=4 lib!a=4 lib!b=4");
	}
}

TEST(flame_boxes_share_their_parents_width)
{
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	add_sample(&f, 0, 50, "main;a");
	add_sample(&f, 0, 24, "main;b;c");
	add_sample(&f, 0, 1, "main;b;tiny");
	add_sample(&f, 0, 25, "main");
	show(&f, everything, CLEW_VIEW_TREE, NULL);
	CLEW_AUTO(vector) clew_boxes boxes = { 0 };
	clew_flame_layout(f.view, 0, 0.02, &boxes);
	assert_int_equal(boxes.count, 5);
	assert_string_equal(name_of(&f, boxes.items[4].row), "c");
	assert_near(boxes.items[4].left, 0.5);
	assert_near(boxes.items[4].width, 0.24);
	assert_near(clew_flame_box(f.view, row_named(&f, "tiny")).left, 0.74);
	clew_flame_layout(f.view, row_named(&f, "b"), 0.02, &boxes);
	assert_near(CLEW_LAST(&boxes).width, 0.04);
	clew_flame_window(f.view, 0.1, 0.2, 0, &boxes);
	assert_string_equal(name_of(&f, CLEW_LAST(&boxes).row), "a");
}

TEST(find_counts_a_sample_once_and_walks_the_tree)
{
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	add_sample(&f, 0, 4, "main;parse;parse_word");
	add_sample(&f, 0, 2, "main;run;parse");
	add_sample(&f, 0, 1, "main;run");
	show(&f, everything, CLEW_VIEW_TREE, NULL);
	CLEW_AUTO(matches) struct clew_matches matches;
	assert_no_error(clew_find(f.result, "PARSE", &matches));
	assert_int_equal(matches.count, 2);
	assert_near(matches.weight, 6);
	static const uint32_t depths[] = { 2, 3, 3, 2 };
	for (uint32_t i = 0, row = 0; i < CLEW_COUNT(depths); i++) {
		assert_true(clew_find_next(f.view, &matches, &row));
		assert_int_equal(f.view->rows.items[row].depth, depths[i]);
	}
}

TEST(a_filtered_export_keeps_frames_and_threads_where_it_can)
{
	CLEW_AUTO(fixture) struct fixture f = two_processes();
	uint32_t recursive = f.metric->stacks[0], thread = f.metric->threads[0];
	assert_no_error(clew_query_apply(&(struct clew_query){ .filters[CLEW_FILTER_EXCLUDE] = "make" },
					 f.profile, f.metric));
	assert_int_equal(f.metric->count, 2);
	assert_int_equal(f.metric->stacks[0], recursive);
	assert_no_error(clew_query_apply(&(struct clew_query){ .filters[CLEW_FILTER_FOLD] = "!m" }, f.profile,
					 f.metric));
	assert_int_equal(f.metric->stacks[0], stack_of(f.profile, 0, "a!f"));
	assert_int_equal(f.metric->threads[0], thread);
	assert_no_error(clew_query_apply(&(struct clew_query){ .filters[CLEW_FILTER_GROUP] = "^Thread" },
					 f.profile, f.metric));
	assert_tree(&f, everything, "Process cc (20) Args: cc=5 Thread=5 a!f=4");
}

TEST(stack_weights_follow_the_filters)
{
	CLEW_AUTO(fixture) struct fixture f = two_processes();
	show(&f, (struct clew_query){ .has_start = true, .start_ms = 5 }, CLEW_VIEW_TREE, NULL);
	CLEW_AUTO(free) double *weights = clew_result_stack_weights(f.result);
	assert_near(weights[f.metric->stacks[0]], 2);
	assert_near(weights[0], 1);
}

TEST(a_stack_of_100000_frames_works_in_every_view)
{
	enum {
		DEPTH = 100000
	};
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	uint32_t stack = 0;
	for (int i = 0; i < DEPTH / 2; i++)
		stack = stack_of(f.profile, stack, "even;odd");
	clew_metric_add(f.metric, 0, 3, stack, 0);
	static const size_t rows[CLEW_VIEW_KIND_COUNT] = { 3, DEPTH + 1, 4, DEPTH, 2, DEPTH + 1 };
	for (enum clew_view_kind kind = 0; kind < CLEW_VIEW_KIND_COUNT; kind++) {
		show(&f, (struct clew_query){ .fold_percent = 1 }, kind, "even");
		CLEW_AUTO(vector) clew_boxes boxes = { 0 };
		if (f.view->tree)
			clew_flame_layout(f.view, 0, 0.01, &boxes);
		assert_int_equal(f.view->tree ? boxes.count : f.view->rows.count, rows[kind]);
		assert_near(f.view->rows.items[row_named(&f, "even")].inclusive.weight, 3);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(processes_and_threads_stand_above_the_stacks_and_can_be_chosen),
		cmocka_unit_test(a_range_keeps_the_part_of_a_span_that_it_overlaps),
		cmocka_unit_test(when_uses_perfviews_characters),
		cmocka_unit_test(drilling_keeps_a_rows_samples_with_their_whole_stacks),
		cmocka_unit_test(flame_boxes_share_their_parents_width),
		cmocka_unit_test(find_counts_a_sample_once_and_walks_the_tree),
		cmocka_unit_test(a_filtered_export_keeps_frames_and_threads_where_it_can),
		cmocka_unit_test(stack_weights_follow_the_filters),
		cmocka_unit_test(a_stack_of_100000_frames_works_in_every_view),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
