#include "../analysis/fixture.h"
#include "tui/screen.h"

/** Replaces the profile with one in which other names have the ids and other rows come first. */
static struct clew_error *replace_profile(void *context, struct clew_subject *subject)
{
	struct fixture *f = context;
	clew_fixture_cleanup(f);
	*f = new_fixture();
	add_sample(f, 0, 50, "main;idle");
	clew_metric_add(clew_profile_metric(f->profile, "faults", CLEW_UNIT_COUNT), 5, 1,
			stack_of(f->profile, 0, "BROKEN;lib!f;lib!g"), 0);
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
	struct clew_viewer_state next = clew_model_snapshot(&model);
	next.tab = CLEW_VIEW_TREE;
	assert_no_error(clew_model_go(&model, next, NULL));
	select_name(&model, "lex");

	assert_no_error(clew_model_refresh(
		&model, &(struct clew_viewer_feed){ .refresh = replace_profile, .context = &f }));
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
	assert_no_error(clew_model_refresh(
		&model, &(struct clew_viewer_feed){ .refresh = replace_profile, .context = &f }));
	assert_string_equal(clew_model_name(&model, model.row), "idle");
}

TEST(no_keys_at_any_size_break_the_viewer)
{
	static const char characters[] = "12345678\t\r\r\x1b\x7f hjjjkl*+/nNswmzfFgGxidDtepruUaA?{@(;";
	static const int codes[] = { KEY_HOME, KEY_END, KEY_NPAGE, KEY_PPAGE, KEY_LEFT, KEY_UP, KEY_DC };
	CLEW_AUTO(fixture) struct fixture f = new_fixture();
	struct clew_viewer_feed feed = { .refresh = replace_profile, .context = &f };
	CLEW_AUTO(screen) struct clew_screen screen = { 0 };
	assert_no_error(clew_model_start(&screen.model,
					 (struct clew_subject){ .title = "", .profile = f.profile },
					 &(struct clew_query){ 0 }));
	FILE *terminal = screen.canvas.keyboard = fopen("/dev/null", "r+e");
	screen.canvas.screen = newterm("xterm", terminal, terminal);
	assert_non_null(screen.canvas.screen);
	uint64_t seed = 1;
	for (int step = 1; step <= 20000; step++) {
		if (step % 100 == 0) {
			resizeterm(1 + next_random(&seed) % 30, 1 + next_random(&seed) % 150);
			assert_no_error(clew_model_refresh(&screen.model, &feed));
		}
		uint64_t choice = next_random(&seed) % (strlen(characters) + CLEW_COUNT(codes));
		clew_keys_take(&screen, choice < CLEW_COUNT(codes) ? CLEW_KEY(codes[choice])
								   : characters[choice - CLEW_COUNT(codes)]);
		clew_screen_draw(&screen);
		clew_rows_complete(&screen);
		assert_in_range(screen.model.row, 0, screen.model.view->rows.count - 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(filters_drills_selection_and_undo_outlive_the_profile),
		cmocka_unit_test(no_keys_at_any_size_break_the_viewer),
		cmocka_unit_test(a_live_profile_may_start_without_a_metric),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
