/*
 * views_generate SAMPLES STACKS FILE writes a .nettrace shaped like that of a large C++ server: 20,000
 * functions, 8 threads, and STACKS distinct stacks about 35 frames deep, of which a few are hot.
 * The same arguments give the same file. 'stackclew export' turns it into the peers' formats.
 */
#include <stdio.h>

#include "formats/formats.h"

enum {
	MODULES = 20,
	FUNCTIONS = 20000,
	METHODS_PER_CLASS = 10,
	FUNCTION_BYTES = 256,
	CALL_SITES = 8, /**< Each function has these, and each calls one function. */
	THREADS = 8,
	LEAST_DEPTH = 15,
	DEPTH_RANGE = 40,
	PID = 4711,
};

struct walk {
	uint32_t stack, depth, function;
};

struct generator {
	struct clew_profile *profile;
	unsigned short seed[3];
	uint32_t frames[FUNCTIONS][CALL_SITES];
	uint32_t callees[FUNCTIONS][CALL_SITES];
	CLEW_VECTOR(struct walk) nodes; /**< By stack: where a new stack may branch off. */
	clew_u32_vector leaves;
};

static uint32_t below(struct generator *g, size_t limit)
{
	return (uint32_t)(erand48(g->seed) * (double)limit);
}

static uint32_t mostly_low(struct generator *g, size_t limit)
{
	double uniform = erand48(g->seed);
	return (uint32_t)(uniform * uniform * uniform * (double)limit);
}

static void add_functions(struct generator *g)
{
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		uint32_t part = i % MODULES;
		CLEW_AUTO(free)
		char *path = clew_format(part ? "/usr/lib/libpart%u.so" : "/opt/shop/server", part);
		CLEW_AUTO(free)
		char *name = clew_format(
			"part%u::Widget%u<long>::handle%u(std::vector<int, std::allocator<int> > const&)",
			part, i / METHODS_PER_CLASS, i);
		struct clew_module module = { .path = clew_profile_string(g->profile, path) };
		struct clew_function function = {
			.module = clew_profile_module(g->profile, module),
			.name = clew_profile_string(g->profile, name),
			.start = (uint64_t)(i + 1) * FUNCTION_BYTES,
			.size = FUNCTION_BYTES,
		};
		for (uint32_t site = 0; site < CALL_SITES; site++) {
			struct clew_frame frame = { .function = clew_profile_function(g->profile, function),
						    .address = function.start +
							       site * (FUNCTION_BYTES / CALL_SITES) };
			g->frames[i][site] = clew_profile_frame(g->profile, frame);
			g->callees[i][site] = mostly_low(g, FUNCTIONS);
		}
	}
}

/** Branches off an earlier stack, and walks the call graph from there. */
static void add_stack(struct generator *g)
{
	struct walk walk = g->nodes.items[below(g, g->nodes.count)];
	uint32_t depth = LEAST_DEPTH + below(g, DEPTH_RANGE);
	while (walk.depth >= depth)
		walk = g->nodes.items[g->profile->stacks.items[walk.stack].parent];
	size_t known = g->nodes.count;
	while (walk.depth < depth) {
		uint32_t site = below(g, CALL_SITES);
		walk = (struct walk){ clew_profile_stack(g->profile, walk.stack,
							 g->frames[walk.function][site]),
				      walk.depth + 1, g->callees[walk.function][site] };
		*CLEW_AT(&g->nodes, walk.stack) = walk;
	}
	if (walk.stack >= known)
		CLEW_PUSH(&g->leaves, walk.stack);
}

static struct clew_metric *add_samples(struct generator *g, size_t count)
{
	struct clew_process process = { .pid = PID, .name = clew_profile_string(g->profile, "server") };
	uint32_t process_id = clew_profile_add_process(g->profile, process);
	for (uint32_t i = 0; i < THREADS; i++)
		clew_profile_add_thread(g->profile,
					(struct clew_thread){ .process = process_id, .tid = PID + i });
	struct clew_metric *metric = clew_profile_metric(g->profile, "cpu", CLEW_UNIT_MILLISECONDS);
	metric->period = 1;
	size_t spacing = CLEW_MAX(count / g->leaves.count, 1);
	for (size_t i = 0; i < count; i++) {
		// Every stack gets a sample, at even intervals.
		bool is_first = i % spacing == 0 && i / spacing < g->leaves.count;
		uint32_t leaf = is_first ? (uint32_t)(i / spacing) : mostly_low(g, g->leaves.count);
		clew_metric_add(metric, (double)i / THREADS, 1, g->leaves.items[leaf], 1 + leaf % THREADS);
	}
	return metric;
}

static struct clew_error *generate(size_t samples, size_t stacks, const char *path)
{
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	profile->provenance.has_verdicts = true;
	CLEW_AUTO(free) struct generator *g = CLEW_NEW(struct generator);
	g->profile = profile;
	add_functions(g);
	CLEW_PUSH(&g->nodes, { 0 });
	while (g->leaves.count < stacks)
		add_stack(g);
	struct clew_metric *metric = add_samples(g, samples);
	CLEW_RELEASE(&g->nodes);
	CLEW_RELEASE(&g->leaves);

	CLEW_AUTO(output) struct clew_output *output = NULL;
	CLEW_TRY(clew_output_create(path, 0, &output));
	CLEW_TRY(clew_format_nettrace.write(
		&(struct clew_export){ .profile = profile, .metric = metric, .output = output }));
	return clew_output_finish(output);
}

int main(int argc, char **argv)
{
	CLEW_AUTO(error)
	struct clew_error *error = argc == 4 && atol(argv[1]) > 0 && atol(argv[2]) > 0
					   ? generate((size_t)atol(argv[1]), (size_t)atol(argv[2]), argv[3])
					   : clew_error_new("usage: views_generate SAMPLES STACKS FILE");
	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error != NULL;
}
