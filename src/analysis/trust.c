#include "analysis/trust.h"

#include <inttypes.h>

#include "support/text.h"

/* Percentages past which a profile may mislead. */
enum {
	LEAST_WHOLE = 95,
	LEAST_NAMED = 90,
	LEAST_COVERED = 90,
	MOST_COVERED = 110,
	MOST_LOST = 1,
	/** Below this many milliseconds, a few samples more or less decide the coverage. */
	LEAST_JUDGED_CPU_MS = 100,
};

struct assessor {
	const struct clew_source *source;
	const struct clew_part *part;
	const struct clew_profile *profile;
	struct clew_trust *trust;
	double total;
	clew_buffer headline;
};

static const char *keep(struct assessor *a, const char *text)
{
	return clew_strings_get(&a->trust->texts, clew_strings_add_text(&a->trust->texts, text)).text;
}

CLEW_PRINTF(2, 3) static const char *say(struct assessor *a, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEW_AUTO(free) char *text = clew_vformat(format, arguments);
	va_end(arguments);
	return keep(a, text);
}

static void add_finding(struct assessor *a, enum clew_topic topic, double percent, const char *what,
			const char *remedy)
{
	CLEW_PUSH(&a->trust->findings, { topic, what, "", remedy, percent });
}

static double percent_of(const struct assessor *a, double weight)
{
	return a->total > 0 ? 100 * weight / a->total : 0;
}

static double weight_of(const struct assessor *a, uint32_t path)
{
	return fabs(a->source->sums.items[path].weight);
}

static const char *path_of(struct assessor *a, uint32_t module)
{
	return keep(a, clew_profile_text(a->profile, a->profile->modules.items[module].path));
}

/** A share that is not quite all never reads 100%. */
static void put_percent(clew_buffer *text, double percent)
{
	clew_put_format(text, "%g%%", floor(percent * 10 + 1e-6) / 10);
}

static const char *remedy_for_broken(struct assessor *a, uint32_t reason, uint32_t module)
{
	const char *sampler = clew_profile_text(a->profile, a->profile->provenance.sampler);
	bool is_generated = a->profile->modules.items[module].kind == CLEW_MODULE_GENERATED;
	if (reason == CLEW_VERDICT_STACK_CUT)
		return strcmp(sampler, "perf") == 0
			       ? "the kernel copies at most 64 KB of a stack; record with sudo, or with --sampler ptrace"
			       : "the stack is deeper than the recorder's copy of it";
	if (reason == CLEW_FRAME_BROKEN_UNEXPLAINED)
		return "record with 'stackclew record', which needs no frame pointers and says why a stack ends";
	if (is_generated || reason == CLEW_VERDICT_UNKNOWN_CODE)
		return "make the JIT runtime keep frame pointers, as with java -XX:+PreserveFramePointer; "
		       "'stackclew record -- COMMAND' does that itself";
	if (reason == CLEW_VERDICT_NO_UNWIND_INFO)
		return "install its debug package, or build it with -fasynchronous-unwind-tables";
	return "its unwind tables may be wrong: hand-written assembly needs .cfi directives";
}

static void assess_stacks(struct assessor *a)
{
	const struct clew_profile *profile = a->profile;
	// For each module, by the frame that gives the reason.
	CLEW_AUTO(free)
	double(*weights)[CLEW_FRAME_FIRST_ORDINARY] = clew_allocate(profile->modules.count, sizeof(*weights));
	double broken = 0;
	for (uint32_t path = a->part->first_path; path < a->part->end_path; path++) {
		const struct clew_origin *origin = &a->source->origins.items[path];
		if (!origin->broken_frame)
			continue;
		uint32_t function = profile->frames.items[origin->outermost_frame].function;
		weights[profile->functions.items[function].module][origin->broken_frame] +=
			weight_of(a, path);
		broken += weight_of(a, path);
	}
	for (uint32_t module = 0; module < profile->modules.count; module++) {
		for (uint32_t reason = 1; reason < CLEW_FRAME_FIRST_ORDINARY; reason++) {
			if (weights[module][reason] <= 0)
				continue;
			const char *what = reason != CLEW_FRAME_BROKEN_UNEXPLAINED
						   ? clew_verdict_words(reason)
					   : profile->provenance.guessed_verdicts ? "starts at no known root"
										  : "no reason stored";
			CLEW_PUSH(&a->trust->findings, { CLEW_TOPIC_BROKEN, what, path_of(a, module),
							 remedy_for_broken(a, reason, module),
							 percent_of(a, weights[module][reason]) });
		}
	}
	a->trust->whole_percent = 100 - percent_of(a, broken);
	a->trust->is_doubtful |= a->trust->whole_percent < LEAST_WHOLE;
	if (!profile->provenance.has_verdicts && !profile->provenance.guessed_verdicts && broken == 0) {
		a->trust->whole_percent = NAN;
		clew_put_text(&a->headline, "the file does not say whether stacks are whole");
		return;
	}
	put_percent(&a->headline, a->trust->whole_percent);
	clew_put_text(&a->headline, profile->provenance.guessed_verdicts ? " of stacks whole (a guess)"
									 : " of stacks whole");
}

static const char *remedy_for_unnamed(struct assessor *a, uint32_t id)
{
	const struct clew_module *module = &a->profile->modules.items[id];
	const char *path = path_of(a, id), *name = clew_base_name(path);
	if (module->kind == CLEW_MODULE_KERNEL)
		return "record with sudo, which may read /proc/kallsyms";
	if (module->kind == CLEW_MODULE_GENERATED || !id || strcmp(path, "?") == 0)
		return "if it is JIT code, start it with 'stackclew record -- COMMAND', or have it write a perf map: "
		       "node --perf-basic-prof, DOTNET_PerfMapEnabled=1, python -X perf, jcmd PID Compiler.perfmap";
	if (*path == '[')
		return "";
	const char *then = module->build_id ? "run 'stackclew symbolize FILE'" : "record again";
	if (clew_starts_with(name, "libc.so") || clew_starts_with(name, "libm.so") ||
	    clew_starts_with(name, "ld-linux"))
		return say(a, "install libc6-dbg (or glibc-debuginfo), then %s", then);
	if (clew_starts_with(path, "/lib") ||
	    (clew_starts_with(path, "/usr/") && !clew_starts_with(path, "/usr/local/")))
		return say(a, "install the -dbgsym (or -debuginfo) package of %s, then %s", name, then);
	if (!module->build_id)
		return "build it without stripping, and record again";
	return say(a, "run 'stackclew symbolize FILE --symbols DIR', where DIR has the unstripped build %s",
		   clew_profile_text(a->profile, module->build_id));
}

struct unnamed_module {
	double weight;
	bool is_on_stack;
};

struct unnamed_entry {
	uint32_t depth, module;
};

/** Gives each module the samples that have an unnamed frame in it. Returns the weight that ends in one. */
static double weigh_unnamed(const struct assessor *a, struct unnamed_module *modules)
{
	const struct clew_paths *paths = &a->source->paths;
	const clew_u32_vector *functions = &a->part->unnamed;
	CLEW_AUTO(free) uint32_t *stack = clew_paths_new_stack(paths);
	CLEW_AUTO(vector) CLEW_VECTOR(struct unnamed_entry) entries = { 0 };
	double ending = 0;
	for (uint32_t index = a->part->first_path; functions->count && index < a->part->end_path; index++) {
		const struct clew_path *path = &paths->all.items[index];
		for (; entries.count && CLEW_LAST(&entries).depth >= path->shared; entries.count--)
			modules[CLEW_LAST(&entries).module].is_on_stack = false;
		for (uint32_t depth = path->shared; depth < path->length; depth++) {
			uint32_t frame = clew_paths_frame(paths, path, depth);
			stack[depth] = frame < functions->count ? functions->items[frame] : 0;
			if (!stack[depth])
				continue;
			uint32_t module = a->profile->functions.items[stack[depth] - 1].module;
			if (!modules[module].is_on_stack)
				CLEW_PUSH(&entries, { depth, module });
			modules[module].is_on_stack = true;
		}
		CLEW_EACH(entry, &entries)
			modules[entry->module].weight += weight_of(a, index);
		if (path->length && stack[path->length - 1])
			ending += weight_of(a, index);
	}
	return ending;
}

static void assess_names(struct assessor *a)
{
	CLEW_AUTO(free)
	struct unnamed_module *modules = CLEW_NEW_ARRAY(struct unnamed_module, a->profile->modules.count);
	a->trust->named_percent = 100 - percent_of(a, weigh_unnamed(a, modules));
	a->trust->is_doubtful |= a->trust->named_percent < LEAST_NAMED;
	for (uint32_t module = 0; module < a->profile->modules.count; module++) {
		if (modules[module].weight > 0)
			CLEW_PUSH(&a->trust->findings,
				  { CLEW_TOPIC_UNNAMED, "unnamed frames", path_of(a, module),
				    remedy_for_unnamed(a, module), percent_of(a, modules[module].weight) });
	}
	clew_put_text(&a->headline, ", ");
	put_percent(&a->headline, a->trust->named_percent);
	clew_put_text(&a->headline, " named");
}

static const char *remedy_for_coverage(const struct clew_provenance *provenance, double percent)
{
	if (percent > MOST_COVERED)
		return "a virtual machine's stolen time is sampled but not charged; record on a quieter host";
	if (provenance->excludes_kernel)
		return "record with sudo: without privileges, time in the kernel is not sampled";
	if (provenance->lost_samples || provenance->throttles)
		return "record at a lower rate, with -F";
	return "threads that end within a sampling period get no sample; record with sudo, or raise -F";
}

static void assess_coverage(struct assessor *a)
{
	const struct clew_provenance *provenance = &a->profile->provenance;
	const struct clew_metric *cpu = clew_profile_find_metric(a->profile, "cpu");
	if (!cpu || cpu->unit != CLEW_UNIT_MILLISECONDS || provenance->charged_cpu_ms <= 0)
		return;
	double sampled = 0;
	for (size_t i = 0; i < cpu->count; i++)
		sampled += cpu->weights[i];
	a->trust->sampled_cpu_ms = sampled;
	double percent = 100 * sampled / provenance->charged_cpu_ms;
	bool is_off = (percent < LEAST_COVERED || percent > MOST_COVERED) &&
		      provenance->charged_cpu_ms >= LEAST_JUDGED_CPU_MS;
	a->trust->is_doubtful |= is_off;
	add_finding(a, CLEW_TOPIC_COVERAGE, percent,
		    say(a, "%.0f ms sampled of the %.0f ms that the kernel charged", sampled,
			provenance->charged_cpu_ms),
		    is_off ? remedy_for_coverage(provenance, percent) : "");
	clew_put_format(&a->headline, ", %.0f%% of CPU time sampled", percent);
}

static void assess_losses(struct assessor *a)
{
	const struct clew_provenance *provenance = &a->profile->provenance;
	if (provenance->lost_samples) {
		double taken = (double)provenance->lost_samples;
		const struct clew_metric *wall =
			clew_profile_find_metric(a->profile, "wall"); // It repeats others.
		CLEW_EACH(metric, &a->profile->metrics)
			taken += *metric == wall ? 0 : (double)(*metric)->count;
		double percent = 100 * (double)provenance->lost_samples / taken;
		a->trust->is_doubtful |= percent > MOST_LOST;
		add_finding(a, CLEW_TOPIC_LOST, percent,
			    say(a, "%" PRIu64 " samples lost", provenance->lost_samples),
			    "record at a lower rate, with -F, or leave the recorder a free core");
		clew_put_format(&a->headline, ", %" PRIu64 " lost", provenance->lost_samples);
	} else if (provenance->sampler) {
		clew_put_text(&a->headline, ", none lost");
	}
	if (provenance->throttles) {
		a->trust->is_doubtful = true;
		add_finding(a, CLEW_TOPIC_THROTTLED, NAN,
			    say(a, "the kernel paused sampling %" PRIu64 " times", provenance->throttles),
			    "record at a lower rate, with -F, or raise kernel.perf_event_max_sample_rate");
		clew_put_format(&a->headline, ", throttled %" PRIu64 " times", provenance->throttles);
	}
}

static void add_notes(struct assessor *a)
{
	const struct clew_provenance *provenance = &a->profile->provenance;
	if (provenance->guessed_verdicts)
		add_finding(
			a, CLEW_TOPIC_NOTE, NAN,
			"the file stores no verdicts, so BROKEN is a guess from each stack's outermost frame",
			"");
	if (provenance->excludes_kernel)
		add_finding(a, CLEW_TOPIC_NOTE, NAN, "time in the kernel was not sampled",
			    "record with sudo");
	CLEW_EACH(warning, &provenance->warnings)
		add_finding(a, CLEW_TOPIC_NOTE, NAN, keep(a, clew_profile_text(a->profile, *warning)), "");
}

static int compare_findings(const void *left, const void *right)
{
	const struct clew_finding *a = left, *b = right;
	if (a->topic != b->topic)
		return CLEW_COMPARE(a->topic, b->topic);
	int order = CLEW_COMPARE(b->percent, a->percent);
	order = order ? order : strcmp(a->module, b->module);
	return order ? order : strcmp(a->what, b->what);
}

void clew_trust_assess(const struct clew_source *source, size_t part, struct clew_trust *ret)
{
	*ret = (struct clew_trust){ .whole_percent = NAN, .named_percent = NAN };
	struct assessor a = { .source = source, .part = &source->parts.items[part], .trust = ret };
	a.profile = a.part->profile;
	for (uint32_t path = a.part->first_path; path < a.part->end_path; path++)
		a.total += weight_of(&a, path);
	if (a.part->metric->count) {
		assess_stacks(&a);
		assess_names(&a);
	} else {
		clew_put_text(&a.headline, "no samples");
	}
	assess_coverage(&a);
	assess_losses(&a);
	add_notes(&a);
	CLEW_SORT(&ret->findings, compare_findings);
	ret->headline = keep(&a, clew_buffer_text(&a.headline));
	CLEW_RELEASE(&a.headline);
}

void clew_trust_cleanup(struct clew_trust *trust)
{
	CLEW_RELEASE(&trust->findings);
	clew_strings_cleanup(&trust->texts);
}

const char *clew_topic_title(enum clew_topic topic)
{
	static const char *const titles[] = {
		[CLEW_TOPIC_COVERAGE] = "CPU time",
		[CLEW_TOPIC_LOST] = "Lost samples",
		[CLEW_TOPIC_THROTTLED] = "Throttling",
		[CLEW_TOPIC_BROKEN] = "BROKEN stacks, by reason and the module where they end",
		[CLEW_TOPIC_UNNAMED] = "Stacks with unnamed frames, by module",
		[CLEW_TOPIC_NOTE] = "Notes",
	};
	return titles[topic];
}

char *clew_finding_describe(const struct clew_finding *finding)
{
	return clew_format("%s%s%s", finding->what, *finding->module ? " in " : "", finding->module);
}
