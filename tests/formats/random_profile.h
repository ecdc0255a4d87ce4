/* Profiles with every kind of frame, their text for comparison, and files in memory. */
#ifndef CLEW_TESTS_RANDOM_PROFILE_H
#define CLEW_TESTS_RANDOM_PROFILE_H

#include "testing.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/formats.h"
#include "profile/names.h"

/** What a format keeps, beyond the names of frames and the sum of the weights of each stack. */
enum {
	KEEPS_PATHS = 1 << 0,
	KEEPS_LINES = 1 << 1, /**< And inline marks and build ids. */
	KEEPS_TIMES = 1 << 2,
	KEEPS_THREADS = 1 << 3,
	KEEPS_ALL = 1 << 4, /**< Addresses, verdicts and arguments. */
};

static inline uint32_t below(uint64_t *seed, uint64_t limit)
{
	return (uint32_t)(next_random(seed) % limit);
}

static inline uint32_t random_module(struct clew_profile *profile, uint64_t *seed)
{
	static const struct {
		const char *path, *build_id;
		enum clew_module_kind kind;
		uint64_t start, end;
	} modules[] = {
		{ "/bin/app", "aa01", CLEW_MODULE_NATIVE, 0x401230, 0x420000 },
		{ "/lib/libc.so.6", "bb02", CLEW_MODULE_NATIVE, 0x26000, 0x17b000 },
		{ "/lib/too large.so", "cc03", CLEW_MODULE_NATIVE, 0x1000, 0x200000000 },
		{ "vmlinux", "", CLEW_MODULE_KERNEL, 0xffffffff81000000, 0xffffffff82000000 },
		{ "jit", "", CLEW_MODULE_GENERATED, 0, 0 },
	};
	size_t i = below(seed, CLEW_COUNT(modules) + 1);
	if (i == CLEW_COUNT(modules))
		return 0;
	return clew_profile_module(profile,
				   (struct clew_module){ clew_profile_string(profile, modules[i].path),
							 clew_profile_string(profile, modules[i].build_id), 0,
							 modules[i].kind, modules[i].start, modules[i].end,
							 modules[i].start & 0xfffff });
}

static inline uint32_t random_frame(struct clew_profile *profile, uint64_t *seed, bool may_be_inlined)
{
	static const char *const names[] = {
		"main", "f() [clone .a] [clone .b]", "a<b>&\"c\"", "naïve 名前", "back\\slash", "x]  y", ""
	};
	struct clew_function function = { .module = random_module(profile, seed) };
	const struct clew_module *module = &profile->modules.items[function.module];
	uint32_t index = below(seed, CLEW_COUNT(names) + 1);
	uint64_t start = module->start + 0x100 * (index + 1);
	struct clew_frame frame = { .address = module->end ? start + below(seed, 40) : 0 };
	if (index < CLEW_COUNT(names)) {
		function.name = clew_profile_string(profile, names[index]);
		frame.inlined = may_be_inlined && function.name && below(seed, 2);
		if (module->end && !frame.inlined) {
			function.start = start;
			function.size = 0x80;
		}
	}
	if (function.name && below(seed, 2)) {
		frame.file = clew_profile_string(profile, below(seed, 2) ? "src/a.c" : "b.h");
		frame.line = 1 + below(seed, 3);
	}
	frame.function = clew_profile_function(profile, function);
	return clew_profile_frame(profile, frame);
}

static inline uint32_t random_stack(struct clew_profile *profile, uint64_t *seed, size_t depth)
{
	uint32_t stack =
		clew_profile_stack_base(profile, below(seed, 4) ? 0 : below(seed, CLEW_VERDICT_COUNT));
	for (struct clew_function parent = { 0 }; depth--;) {
		uint32_t frame = random_frame(profile, seed, parent.name);
		struct clew_function function =
			profile->functions.items[profile->frames.items[frame].function];
		if (profile->frames.items[frame].inlined && function.module != parent.module)
			continue;
		stack = clew_profile_stack(profile, stack, frame);
		parent = function;
	}
	return stack;
}

static inline void add_random_threads(struct clew_profile *profile, uint64_t *seed)
{
	uint32_t pid = 100 + 10 * (uint32_t)profile->processes.count;
	uint32_t process = clew_profile_add_process(
		profile, (struct clew_process){
				 pid, clew_profile_string(profile, below(seed, 2) ? "app" : "my (2) app"),
				 clew_profile_string(profile, "app -x"),
				 clew_profile_string(profile, below(seed, 2) ? "0a1b" : "") });
	for (uint32_t i = 0, count = 1 + below(seed, 3); i < count; i++)
		clew_profile_add_thread(
			profile, (struct clew_thread){ process, pid + i,
						       clew_profile_string(profile, i ? "worker 1" : "") });
}

static inline void add_random_samples(struct clew_profile *profile, struct clew_metric *metric,
				      uint64_t *seed, size_t count, double start)
{
	static const double weights[] = { 1, 1, 0.25, 7.5, 1e9, 1.001001 };
	for (size_t i = 0; i < count; i++) {
		uint32_t stack = i && below(seed, 2) ? metric->stacks[metric->count - 1 - below(seed, i)]
						     : random_stack(profile, seed, below(seed, 9));
		uint32_t thread = below(seed, profile->threads.count);
		double weight = weights[below(seed, CLEW_COUNT(weights))];
		clew_metric_add(metric, start + below(seed, 100000) / 1e3, weight, stack, thread);
	}
}

static inline void put_frame(clew_buffer *out, const struct clew_profile *profile, uint32_t id,
			     unsigned keeps)
{
	const struct clew_frame *frame = &profile->frames.items[id];
	const struct clew_function *function = &profile->functions.items[frame->function];
	const struct clew_module *module = &profile->modules.items[function->module];
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	clew_put_full_name(&name, profile, frame->function);
	clew_put_format(out, ";%s",
			keeps & KEEPS_PATHS ? clew_buffer_text(&name)
					    : clew_short_name(clew_buffer_text(&name)));
	if (keeps & KEEPS_LINES)
		clew_put_format(out, " %s:%u %u %s", clew_profile_text(profile, frame->file), frame->line,
				frame->inlined, clew_profile_text(profile, module->build_id));
	if (keeps & KEEPS_ALL)
		clew_put_format(out,
				" verdict %u at %" PRIx64 " in %" PRIx64 "+%" PRIx64 " %d of %u %" PRIx64
				"-%" PRIx64 " %" PRIx64,
				clew_frame_is_broken(id) ? id : 0, frame->address, function->start,
				function->size, !function->name, module->kind, module->start, module->end,
				module->file_offset);
}

/** The sum of the weights of samples by their text. */
struct summary {
	struct clew_strings texts;
	CLEW_VECTOR(double) weights;
};

static inline void clew_summary_cleanup(struct summary *summary)
{
	clew_strings_cleanup(&summary->texts);
	CLEW_RELEASE(&summary->weights);
}

static inline void summarise(struct summary *summary, const struct clew_profile *profile,
			     const struct clew_metric *metric, unsigned keeps, double sign)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	for (size_t i = 0; i < metric->count; i++) {
		text.count = 0;
		clew_put_format(&text, "%.6f", keeps & KEEPS_TIMES ? metric->times[i] : 0);
		const struct clew_thread *thread = &profile->threads.items[metric->threads[i]];
		const struct clew_process *process = &profile->processes.items[thread->process];
		if (keeps & KEEPS_THREADS && thread->process)
			clew_put_format(&text, " %s %u %s %u", clew_profile_text(profile, process->name),
					process->pid, clew_profile_text(profile, thread->name), thread->tid);
		if (keeps & KEEPS_ALL)
			clew_put_format(&text, " %s %s %s", clew_profile_text(profile, metric->name),
					clew_profile_text(profile, process->arguments),
					clew_profile_text(profile, process->container));
		for (uint32_t stack = metric->stacks[i]; stack; stack = profile->stacks.items[stack].parent)
			put_frame(&text, profile, profile->stacks.items[stack].frame, keeps);
		*CLEW_AT(&summary->weights, clew_strings_add(&summary->texts, text.items, text.count)) +=
			sign * metric->weights[i];
	}
}

static inline void assert_cancels(const struct summary *summary, double tolerance)
{
	assert_true(summary->weights.count > 1);
	for (uint32_t i = 0; i < summary->weights.count; i++) {
		if (summary->weights.items[i] > tolerance || summary->weights.items[i] < -tolerance)
			fail_msg("%+g: %.900s", summary->weights.items[i],
				 clew_strings_get(&summary->texts, i).text);
	}
}

struct memory_file {
	int fd;
	char *path;
};

static inline struct memory_file open_memory_file(void)
{
	int fd = memfd_create("profile", MFD_CLOEXEC);
	assert_true(fd >= 0);
	return (struct memory_file){ fd, clew_format("/proc/self/fd/%d", fd) };
}

static inline void clew_memory_file_cleanup(struct memory_file *file)
{
	close(file->fd);
	free(file->path);
}

/** Never compressed. */
static inline void export_to(const struct memory_file *file, const struct clew_format *format,
			     const struct clew_profile *profile)
{
	CLEW_AUTO(output) struct clew_output *output = clew_output_from_fd(dup(file->fd), "memory");
	CLEW_AUTO(free) double *thread_cpu = clew_profile_thread_cpu(profile);
	assert_no_error(format->write(
		&(struct clew_export){ profile, profile->metrics.items[0], thread_cpu, .output = output }));
	assert_no_error(clew_output_finish(output));
}

#endif
