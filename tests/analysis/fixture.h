/* A profile that a test spells out, and what the analysis makes of it. */
#ifndef CLEW_TESTS_ANALYSIS_FIXTURE_H
#define CLEW_TESTS_ANALYSIS_FIXTURE_H

#include "analysis/view.h"
#include "testing.h"

#define assert_near(got, want) assert_float_equal(got, want, 1e-4)

struct fixture {
	struct clew_profile *profile;
	struct clew_metric *metric;
	struct clew_source *source;
	struct clew_result *result;
	struct clew_view *view;
};

static inline struct fixture new_fixture(void)
{
	struct clew_profile *profile = clew_profile_create();
	return (struct fixture){ .profile = profile,
				 .metric = clew_profile_metric(profile, "cpu", CLEW_UNIT_MILLISECONDS) };
}

static inline void clew_fixture_cleanup(struct fixture *f)
{
	clew_view_destroy(f->view);
	clew_result_destroy(f->result);
	clew_source_destroy(f->source);
	clew_profile_destroy(f->profile);
}

/** @param frames Root first, with ';' between them. */
static inline uint32_t stack_of(struct clew_profile *profile, uint32_t base, const char *frames)
{
	for (size_t length; *frames; frames += length + (frames[length] == ';')) {
		length = strcspn(frames, ";");
		base = clew_profile_stack(profile, base, clew_profile_named_frame(profile, frames, length));
	}
	return base;
}

static inline void add_sample(struct fixture *f, double time, double weight, const char *frames)
{
	clew_metric_add(f->metric, time, weight, stack_of(f->profile, 0, frames), 0);
}

static inline uint32_t add_thread(struct fixture *f, uint32_t pid, const char *program, uint32_t tid,
				  const char *name)
{
	struct clew_process process = { .pid = pid, .name = clew_profile_string(f->profile, program) };
	return clew_profile_add_thread(f->profile,
				       (struct clew_thread){ clew_profile_add_process(f->profile, process),
							     tid, clew_profile_string(f->profile, name) });
}

static inline void show(struct fixture *f, struct clew_query query, enum clew_view_kind kind,
			const char *focus)
{
	if (!f->source)
		f->source = clew_source_create(f->profile, f->metric);
	clew_view_destroy(CLEW_TAKE(f->view));
	clew_result_destroy(CLEW_TAKE(f->result));
	assert_no_error(clew_query_run(f->source, &query, NULL, &f->result));
	f->view = clew_view_create(f->result, kind, focus ? clew_source_name_id(f->source, focus) : 0);
}

static inline const char *name_of(const struct fixture *f, uint32_t row)
{
	return clew_source_name(f->source, f->view->rows.items[row].name);
}

/** The first row of that name, in pre-order. */
static inline uint32_t row_named(struct fixture *f, const char *name)
{
	uint32_t row = 0;
	while (strcmp(name_of(f, row), name) != 0) {
		row = clew_view_next(f->view, row, true);
		if (!row)
			fail_msg("no row is called %s", name);
	}
	return row;
}

/** @param want The call tree below ROOT in pre-order, as "name=inclusive name=inclusive". */
static inline void assert_tree(struct fixture *f, struct clew_query query, const char *want)
{
	show(f, query, CLEW_VIEW_TREE, NULL);
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	for (uint32_t row = 0; (row = clew_view_next(f->view, row, true));)
		clew_put_format(&text, "%s%s=%g", text.count ? " " : "", name_of(f, row),
				f->view->rows.items[row].inclusive.weight);
	assert_string_equal(clew_buffer_text(&text), want);
}

#endif
