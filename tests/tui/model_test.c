#include "../analysis/fixture.h"
#include "tui/model.h"

/** Replaces the profile with one in which other names have the ids and other rows come first. */
static struct clew_error *replace_profile(void *context, struct clew_subject *subject)
{
	struct fixture *f = context;
	clew_fixture_cleanup(f);
	*f = new_fixture();
	add_sample(f, 0, 50, "main;idle");
	add_sample(f, 0, 30, "main;work;hash");
	add_sample(f, 0, 20, "main;work;noise");
	add_sample(f, 0, 10, "main;work;parse;lex");
	subject->profile = f->profile;
	subject->metric = f->metric;
	return NULL;
}

static void select_name(struct clew_model *model, const char *name)
{
	assert_no_error(clew_model_search(model, name));
	assert_true(clew_lines_find(model, true));
}

TEST(filters_drills_selection_and_undo_outlive_the_profile)
{
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	add_sample(&f, 0, 2, "main;work;parse;lex");
	add_sample(&f, 0, 1, "main;idle");
	CLEW_AUTO(model) struct clew_model model;
	assert_no_error(clew_model_start(&model,
					 (struct clew_subject){ .profile = f.profile, .metric = f.metric },
					 &(struct clew_query){ .filters[CLEW_FILTER_FOLD] = "noise" }));
	select_name(&model, "work");
	assert_no_error(clew_model_drill(&model, false));
	struct clew_state next = clew_model_snapshot(&model);
	next.tab = CLEW_VIEW_TREE;
	assert_no_error(clew_model_go(&model, next, NULL));
	select_name(&model, "lex");

	assert_no_error(
		clew_model_refresh(&model, &(struct clew_feed){ .refresh = replace_profile, .context = &f }));
	assert_near(model.result->total.weight, 60);
	assert_int_equal(model.lines.count, 6);
	assert_string_equal(clew_model_name(&model, model.row), "lex");
	assert_no_error(clew_model_travel(&model, true));
	assert_no_error(clew_model_travel(&model, true));
	assert_near(model.result->total.weight, 110);
	assert_string_equal(clew_model_name(&model, model.row), "work");
	assert_near(clew_model_row(&model, model.row)->folded, 20);
}

TEST(a_live_profile_may_start_without_a_metric)
{
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	CLEW_AUTO(model) struct clew_model model;
	assert_no_error(clew_model_start(&model, (struct clew_subject){ .profile = f.profile },
					 &(struct clew_query){ 0 }));
	assert_no_error(
		clew_model_refresh(&model, &(struct clew_feed){ .refresh = replace_profile, .context = &f }));
	assert_string_equal(clew_model_name(&model, model.row), "idle");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(filters_drills_selection_and_undo_outlive_the_profile),
		cmocka_unit_test(a_live_profile_may_start_without_a_metric),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
