/* generate FORMAT SAMPLES STACKS PATH: writes a made-up profile, and prints the writer's CPU seconds. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/units.h"
#include "formats/formats.h"
#include "profile/names.h"

enum {
	FUNCTIONS = 4000,
	CALL_SITES = 4,
	FUNCTION_SIZE = 256,
	MODULES = 5,
	THREADS = 4,
	LEAST_DEPTH = 20,
	MOST_DEPTH = 40,
	MOST_NEW_FRAMES = 8, /**< A stack shares the rest with an earlier one. */
	PID = 4711,
};

static uint32_t below(size_t limit)
{
	return (uint32_t)((size_t)random() % limit);
}

static uint32_t make_frame(struct clew_profile *profile, uint32_t number, uint32_t call_site)
{
	CLEW_AUTO(free) char *path = clew_format("/usr/lib/libpart%" PRIu32 ".so", number % MODULES);
	CLEW_AUTO(free) char *name = clew_format("space::Class%" PRIu32 "::method(int)", number);
	struct clew_module module = { clew_profile_string(profile, path),
				      .end = (uint64_t)(FUNCTIONS + 1) * FUNCTION_SIZE };
	struct clew_function function = { clew_profile_module(profile, module),
					  clew_profile_string(profile, number ? name : "_start"),
					  (uint64_t)(number + 1) * FUNCTION_SIZE, FUNCTION_SIZE };
	return clew_profile_frame(profile, (struct clew_frame){ clew_profile_function(profile, function),
								.address = function.start + call_site });
}

static struct clew_profile *make_profile(size_t sample_count, size_t stack_count)
{
	struct clew_profile *profile = clew_profile_create();
	uint32_t name = clew_profile_string(profile, "app");
	uint32_t process = clew_profile_add_process(profile, (struct clew_process){ PID, .name = name });
	for (uint32_t i = 0; i < THREADS; i++)
		clew_profile_add_thread(profile, (struct clew_thread){ process, PID + i, name });
	for (uint32_t i = 0; i < FUNCTIONS * CALL_SITES; i++)
		make_frame(profile, i / CALL_SITES, i % CALL_SITES);

	CLEW_AUTO(vector)
	CLEW_VECTOR(struct leaf {
		uint32_t stack;
		uint32_t depth;
	}) leaves = { 0 };
	CLEW_PUSH(&leaves, { clew_profile_stack(profile, 0, CLEW_FRAME_FIRST_ORDINARY), 1 });
	while (leaves.count < stack_count) {
		struct leaf leaf = leaves.items[below(leaves.count)];
		uint32_t depth = LEAST_DEPTH + below(MOST_DEPTH - LEAST_DEPTH),
			 kept = depth - 1 - below(MOST_NEW_FRAMES);
		for (; leaf.depth > kept; leaf.depth--)
			leaf.stack = profile->stacks.items[leaf.stack].parent;
		for (; leaf.depth < depth; leaf.depth++)
			leaf.stack = clew_profile_stack(profile, leaf.stack,
							CLEW_FRAME_FIRST_ORDINARY +
								below((size_t)FUNCTIONS * CALL_SITES));
		CLEW_PUSH(&leaves, leaf);
	}
	struct clew_metric *metric = clew_profile_metric(profile, "cpu", CLEW_UNIT_MILLISECONDS);
	metric->period = 1;
	for (size_t i = 0; i < sample_count; i++) {
		size_t leaf = i < stack_count ? i : below(stack_count);
		clew_metric_add(metric, (double)i / THREADS, 1, leaves.items[leaf].stack,
				1 + (uint32_t)leaf % THREADS);
	}
	return profile;
}

static const struct clew_function *function_of(const struct clew_profile *profile, size_t stack)
{
	return &profile->functions.items[profile->frames.items[profile->stacks.items[stack].frame].function];
}

static const char *path_of(const struct clew_profile *profile, const struct clew_function *function)
{
	return clew_profile_text(profile, profile->modules.items[function->module].path);
}

static struct clew_error *write_perf_script(const struct clew_export *export)
{
	const struct clew_profile *profile = export->profile;
	const struct clew_metric *metric = export->metric;
	clew_buffer *out = clew_output_buffer(export->output);
	for (size_t i = 0; i < metric->count; i++) {
		clew_put_format(out, "app %5" PRIu32 " %12.6f:    1000000 cpu-clock: \n",
				profile->threads.items[metric->threads[i]].tid,
				1 + metric->times[i] / CLEW_MS_PER_SECOND);
		for (uint32_t stack = metric->stacks[i]; stack; stack = profile->stacks.items[stack].parent) {
			const struct clew_function *function = function_of(profile, stack);
			uint64_t address = profile->frames.items[profile->stacks.items[stack].frame].address;
			clew_put_format(out, "\t%16" PRIx64 " %s+0x%" PRIx64 " (%s)\n", address,
					clew_profile_text(profile, function->name), address - function->start,
					path_of(profile, function));
		}
		clew_put_byte(out, '\n');
		clew_output_drain(export->output);
	}
	return NULL;
}

static struct clew_error *write_cpuprofile(const struct clew_export *export)
{
	const struct clew_profile *profile = export->profile;
	clew_buffer *out = clew_output_buffer(export->output);
	clew_put_text(out, "{\"nodes\":[{\"id\":0,\"callFrame\":{\"functionName\":\"(root)\"}}");
	for (size_t id = 1; id < profile->stacks.count; id++) {
		const struct clew_function *function = function_of(profile, id);
		clew_put_format(
			out,
			",{\"id\":%zu,\"callFrame\":{\"functionName\":\"%s\",\"scriptId\":\"1\",\"url\":\"%s\","
			"\"lineNumber\":1,\"columnNumber\":1},\"parent\":%" PRIu32 "}",
			id, clew_profile_text(profile, function->name), path_of(profile, function),
			profile->stacks.items[id].parent);
	}
	clew_put_text(out, "],\"samples\":[");
	for (size_t i = 0; i < export->metric->count; i++)
		clew_put_format(out, "%s%" PRIu32, i ? "," : "", export->metric->stacks[i]);
	clew_put_text(out, "],\"timeDeltas\":[");
	for (size_t i = 0; i < export->metric->count; i++)
		clew_put_text(out, i ? ",1000" : "1000");
	clew_put_text(out, "]}");
	return NULL;
}

static struct clew_error *generate(const struct clew_profile *profile, const char *name, const char *path)
{
	const struct clew_format *const *format = clew_formats;
	while (*format && strcmp((*format)->name, name) != 0)
		format++;
	if (!*format)
		return clew_error_new("no format is named %s", name);
	CLEW_AUTO(output) struct clew_output *output = NULL;
	CLEW_TRY(clew_output_create(path, 0, &output));
	clock_t start = clock();
	CLEW_AUTO(free) double *thread_cpu = clew_profile_thread_cpu(profile);
	struct clew_export export = { profile, profile->metrics.items[0], thread_cpu, .output = output };
	CLEW_TRY(*format == &clew_format_perf_script  ? write_perf_script(&export)
		 : *format == &clew_format_cpuprofile ? write_cpuprofile(&export)
						      : (*format)->write(&export));
	CLEW_TRY(clew_output_finish(output));
	printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 5) {
		fputs("usage: generate FORMAT SAMPLES STACKS PATH\n", stderr);
		return 2;
	}
	CLEW_AUTO(profile)
	struct clew_profile *profile = make_profile(strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10));
	CLEW_AUTO(error) struct clew_error *error = generate(profile, argv[1], argv[4]);
	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error != NULL;
}
