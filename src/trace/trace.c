#include "trace/trace.h"

#include <inttypes.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "support/text.h"
#include "trace/procfs.h"
#include "trace/tasks.h"

struct clew_trace {
	struct clew_world world;
	struct clew_tasks tasks;
	struct clew_table kernel_notes;
	struct clew_batch batch;
	struct clew_trace_counts counts;
	uint32_t awaited_pid;
	bool keeps_arguments;
};

struct clew_trace *clew_trace_create(struct clew_trace_options options)
{
	struct clew_trace *trace = CLEW_NEW(struct clew_trace);
	clew_world_init(&trace->world, options.files);
	trace->tasks.world = &trace->world;
	trace->keeps_arguments = options.keeps_arguments;
	return trace;
}

void clew_trace_destroy(struct clew_trace *trace)
{
	if (!trace)
		return;
	clew_tasks_cleanup(&trace->tasks);
	clew_world_cleanup(&trace->world);
	clew_table_cleanup(&trace->kernel_notes);
	clew_batch_cleanup(&trace->batch);
	free(trace);
}

/** A task that has samples already must not wait for another to show its new name. */
static void pass_on_new_names(struct clew_trace *trace, struct clew_task *task)
{
	if (task->number)
		clew_tasks_announce(&trace->tasks, task, &trace->batch);
}

static void name_after_program(struct clew_trace *trace, struct clew_task *leader, const char *path)
{
	CLEW_AUTO(vector) clew_buffer arguments = { 0 };
	if (trace->keeps_arguments && clew_read_proc_file(leader->tid, "cmdline", &arguments)) {
		for (size_t i = 0; i + 1 < arguments.count; i++)
			arguments.items[i] = arguments.items[i] ? arguments.items[i] : ' ';
	}
	clew_task_group_rename(leader->group, clew_base_name(path), arguments.items);
	leader->group->awaits_program = false;
	pass_on_new_names(trace, leader);
}

void clew_trace_adopt(struct clew_trace *trace, uint32_t pid)
{
	CLEW_AUTO(vector) clew_u32_vector tids = { 0 };
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	clew_list_threads(pid, &tids);
	CLEW_EACH(tid, &tids) {
		if (clew_read_proc_file(*tid, "comm", &name))
			clew_trace_rename(trace, pid, *tid, strtok(name.items, "\n") ? name.items : "");
	}
	struct clew_task *leader = clew_tasks_get(&trace->tasks, pid, pid);
	clew_address_space_refresh(&leader->group->space);
	CLEW_AUTO(free) char *link = clew_format("/proc/%" PRIu32 "/exe", pid);
	char program[PATH_MAX] = "";
	if (readlink(link, program, sizeof(program) - 1) > 0)
		name_after_program(trace, leader, clew_cut_deleted_mark(program));
}

void clew_trace_await_exec(struct clew_trace *trace, uint32_t pid)
{
	trace->awaited_pid = pid;
}

static void note_start(const struct clew_trace *trace, struct clew_task_group *group)
{
	enum {
		LONGEST_DELAY_SECONDS = 2
	}; // Between an event and its turn here.
	if (trace->world.options.is_live)
		group->space.start_unix_seconds = time(NULL) - LONGEST_DELAY_SECONDS;
}

void clew_trace_fork(struct clew_trace *trace, uint32_t pid, uint32_t tid, uint32_t parent_pid,
		     uint32_t parent_tid)
{
	struct clew_task parent = *clew_tasks_get(&trace->tasks, parent_pid, parent_tid);
	if (tid == parent_tid || tid == parent_pid)
		return;
	struct clew_task *child = clew_tasks_add(
		&trace->tasks, tid, pid == tid ? NULL : clew_tasks_get(&trace->tasks, pid, pid)->group);
	clew_task_rename(child, parent.name);
	if (pid == tid) {
		clew_address_space_inherit(&child->group->space, &parent.group->space);
		clew_task_group_rename(child->group, parent.group->name, parent.group->arguments);
		note_start(trace, child->group);
	}
}

void clew_trace_exec(struct clew_trace *trace, uint32_t pid, const char *name)
{
	struct clew_task *task = clew_tasks_add(&trace->tasks, pid, NULL);
	clew_task_rename(task, name);
	clew_task_group_rename(task->group, name, NULL);
	task->group->awaits_program = true;
	note_start(trace, task->group);
	if (pid == trace->awaited_pid)
		trace->awaited_pid = 0;
}

void clew_trace_rename(struct clew_trace *trace, uint32_t pid, uint32_t tid, const char *name)
{
	struct clew_task *task = clew_tasks_get(&trace->tasks, pid, tid);
	clew_task_rename(task, name);
	if (tid == pid && !task->group->name[0])
		clew_task_group_rename(task->group, name, NULL);
	pass_on_new_names(trace, task);
}

void clew_trace_map(struct clew_trace *trace, const struct clew_mapping *mapping)
{
	struct clew_task *leader = clew_tasks_get(&trace->tasks, mapping->pid, mapping->pid);
	const struct clew_binary *binary = clew_address_space_map(&leader->group->space, mapping);
	if (binary && leader->group->awaits_program)
		name_after_program(trace, leader, binary->path);
}

void clew_trace_exit(struct clew_trace *trace, uint32_t tid, uint64_t time_ns)
{
	clew_tasks_exit(&trace->tasks, tid, time_ns);
}

static void add_kernel_frames(struct clew_trace *trace, const struct clew_sample *sample)
{
	for (size_t i = 0; i < sample->kernel_count; i++) {
		struct clew_location location = { .address = sample->kernel_frames[i] - (i > 0) };
		CLEW_PUSH(&trace->batch.notes,
			  clew_location_note(&trace->world.locations, &trace->kernel_notes, location));
	}
}

static void add_given_frames(struct clew_trace *trace, struct clew_address_space *space,
			     const struct clew_sample *sample)
{
	space->time_ns = sample->time_ns;
	for (size_t i = 0; i < sample->user_count; i++) {
		struct clew_place place = { .pc = sample->user_frames[i], .is_return = i > 0 };
		CLEW_PUSH(&trace->batch.notes, clew_address_space_note(space, sample->arch, place));
	}
}

static enum clew_verdict add_user_frames(struct clew_trace *trace, struct clew_task_group *group,
					 const struct clew_sample *sample)
{
	if (sample->is_unwound) {
		add_given_frames(trace, &group->space, sample);
		return CLEW_VERDICT_ROOT;
	}
	if (!sample->arch)
		return CLEW_VERDICT_NO_USER_STACK;
	group->space.goroutine = sample->goroutine;
	struct clew_memory memory = clew_stack_copy_memory(&sample->stack);
	enum clew_verdict verdict =
		clew_address_space_walk(&group->space, sample->arch, sample->time_ns, &sample->registers,
					sample->memory ? sample->memory : &memory);
	if (sample->is_in_exec && !clew_verdict_is_whole(verdict))
		return CLEW_VERDICT_NO_USER_STACK;
	const struct clew_walk *walk = &trace->world.walk;
	uint32_t *notes = CLEW_EXTEND(&trace->batch.notes, walk->count);
	for (size_t i = 0; i < walk->count; i++)
		notes[i] = walk->frames[i].note;
	return verdict;
}

enum clew_verdict clew_trace_sample(struct clew_trace *trace, const struct clew_sample *sample)
{
	if (trace->awaited_pid && sample->pid == trace->awaited_pid)
		return CLEW_VERDICT_NO_USER_STACK;
	struct clew_task *task = clew_tasks_get(&trace->tasks, sample->pid, sample->tid);
	size_t first_note = trace->batch.notes.count;
	add_kernel_frames(trace, sample);
	enum clew_verdict verdict = add_user_frames(trace, task->group, sample);
	struct clew_batch_sample unwound = {
		.time_ns = sample->time_ns,
		.weight = sample->weight,
		.thread = clew_tasks_announce(&trace->tasks, task, &trace->batch),
		.note_count = (uint32_t)(trace->batch.notes.count - first_note),
		.metric = sample->metric,
		.verdict = (uint8_t)verdict,
	};
	CLEW_PUSH(&trace->batch.samples, unwound);
	trace->counts.samples++;
	trace->counts.whole += clew_verdict_is_whole(verdict);
	return verdict;
}

const struct clew_walk *clew_trace_last_walk(const struct clew_trace *trace)
{
	return &trace->world.walk;
}

void clew_trace_warn(struct clew_trace *trace, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEW_AUTO(free) char *text = clew_vformat(format, arguments);
	va_end(arguments);
	CLEW_PUSH(&trace->batch.warnings, clew_batch_text(&trace->batch, text));
}

struct clew_batch clew_trace_take(struct clew_trace *trace)
{
	struct clew_batch batch = trace->batch;
	trace->batch = (struct clew_batch){ 0 };
	CLEW_EACH(location, &trace->world.locations.fresh)
		CLEW_PUSH(&batch.locations, *location);
	trace->world.locations.fresh.count = 0;
	return batch;
}

struct clew_trace_counts clew_trace_counts(const struct clew_trace *trace)
{
	return trace->counts;
}
