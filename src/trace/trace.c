#include "trace/trace.h"

#include <inttypes.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "disasm/instruction.h"
#include "support/text.h"
#include "trace/procfs.h"
#include "trace/state.h"

struct clew_trace *clew_trace_create(struct clew_trace_options options)
{
	struct clew_trace *trace = CLEW_NEW(struct clew_trace);
	clew_world_init(&trace->world, options.files);
	trace->tasks.world = &trace->world;
	trace->keeps_arguments = options.keeps_arguments;
	trace->finds_containers = options.finds_containers;
	return trace;
}

void clew_trace_destroy(struct clew_trace *trace)
{
	if (!trace)
		return;
	clew_tasks_cleanup(&trace->tasks);
	clew_world_cleanup(&trace->world);
	clew_table_cleanup(&trace->kernel_notes);
	CLEW_RELEASE(&trace->noted);
	clew_table_cleanup(&trace->labels);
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
	if (trace->keeps_arguments &&
	    clew_read_proc_file(clew_live_thread(leader->tid), "cmdline", &arguments)) {
		for (size_t i = 0; i + 1 < arguments.count; i++)
			arguments.items[i] = arguments.items[i] ? arguments.items[i] : ' ';
	}
	if (trace->finds_containers)
		clew_find_container(leader->tid, &leader->group->container);
	clew_task_group_rename(leader->group, clew_base_name(path), arguments.items);
	leader->group->awaits_program = false;
	pass_on_new_names(trace, leader);
}

static struct clew_task *get_task(struct clew_trace *trace, uint32_t pid, uint32_t tid)
{
	if (CLEW_UNLIKELY(trace->adopts_strangers) && !clew_tasks_find(&trace->tasks, pid))
		clew_trace_adopt(trace, pid);
	return clew_tasks_get(&trace->tasks, pid, tid);
}

struct clew_task *clew_trace_task(struct clew_trace *trace, uint32_t pid, uint32_t tid)
{
	return trace->awaited_pid && pid == trace->awaited_pid ? NULL : get_task(trace, pid, tid);
}

/** @param ret Starts as zeros. */
static bool find_program(uint32_t pid, char ret[static PATH_MAX])
{
	CLEW_AUTO(free) char *link = clew_format("/proc/%" PRIu32 "/exe", clew_live_thread(pid));
	return readlink(link, ret, PATH_MAX - 1) > 0 && clew_cut_deleted_mark(ret);
}

void clew_trace_adopt(struct clew_trace *trace, uint32_t pid)
{
	CLEW_AUTO(vector) clew_u32_vector tids = { 0 };
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	clew_tasks_get(&trace->tasks, pid, pid);
	clew_list_threads(pid, &tids);
	CLEW_EACH(tid, &tids) {
		if (clew_read_proc_file(*tid, "comm", &name))
			clew_trace_rename(trace, pid, *tid, strtok(name.items, "\n") ? name.items : "");
	}
	struct clew_task *leader = clew_tasks_get(&trace->tasks, pid, pid);
	clew_address_space_refresh(&leader->group->space);
	char program[PATH_MAX] = "";
	if (find_program(pid, program))
		name_after_program(trace, leader, program);
}

void clew_trace_adopt_again(struct clew_trace *trace, uint32_t pid)
{
	const struct clew_task *leader = clew_tasks_find(&trace->tasks, pid);
	char program[PATH_MAX] = "";
	if (!clew_trace_is_alive(trace, pid) ||
	    (find_program(pid, program) && strcmp(clew_base_name(program), leader->group->name) != 0))
		clew_trace_exec(trace, pid, "");
	else
		clew_address_space_reread(&leader->group->space);
	clew_trace_adopt(trace, pid);
}

bool clew_trace_is_alive(const struct clew_trace *trace, uint32_t pid)
{
	const struct clew_task *leader = clew_tasks_find(&trace->tasks, pid);
	return leader && !leader->exit_ns && pid != trace->awaited_pid;
}

uint64_t clew_trace_last_seen(const struct clew_trace *trace, uint32_t pid)
{
	const struct clew_task *leader = clew_tasks_find(&trace->tasks, pid);
	return leader ? leader->group->seen_ns : 0;
}

void clew_trace_lose(struct clew_trace *trace, uint32_t pid)
{
	clew_tasks_exit(&trace->tasks, pid, trace->now_ns);
}

void clew_trace_list_processes(const struct clew_trace *trace, uint64_t seen_before_ns, clew_u32_vector *ret)
{
	ret->count = 0;
	CLEW_EACH(task, &trace->tasks.all) {
		if (task->tid == task->group->space.pid && !task->exit_ns &&
		    task->group->seen_ns < seen_before_ns)
			CLEW_PUSH(ret, task->tid);
	}
}

void clew_trace_adopt_strangers(struct clew_trace *trace)
{
	clew_trace_rename(trace, 0, 0, "idle");
	trace->adopts_strangers = true;
}

void clew_trace_advance(struct clew_trace *trace, uint64_t time_ns)
{
	trace->now_ns = CLEW_MAX(trace->now_ns, time_ns);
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
	group->seen_ns = trace->now_ns;
	if (trace->world.options.is_live)
		group->space.start_unix_seconds = time(NULL) - LONGEST_DELAY_SECONDS;
}

void clew_trace_fork(struct clew_trace *trace, uint32_t pid, uint32_t tid, uint32_t parent_pid,
		     uint32_t parent_tid)
{
	struct clew_task parent = *get_task(trace, parent_pid, parent_tid);
	if (tid == parent_tid || tid == parent_pid)
		return;
	struct clew_task *child = clew_tasks_add(
		&trace->tasks, tid, pid == tid ? NULL : clew_tasks_get(&trace->tasks, pid, pid)->group);
	clew_task_rename(child, parent.name);
	if (trace->follows_waits)
		clew_waits_begin_task(trace, child, false);
	if (pid == tid) {
		clew_address_space_inherit(&child->group->space, &parent.group->space, trace->now_ns);
		clew_task_group_rename(child->group, parent.group->name, parent.group->arguments);
		child->group->container = parent.group->container;
		note_start(trace, child->group);
	}
}

/** The thread that calls exec need not be the leader, whose id it gets. */
static void end_image(struct clew_trace *trace, uint32_t pid)
{
	struct clew_task *leader = clew_tasks_find(&trace->tasks, pid);
	if (!leader || pid == trace->awaited_pid)
		return;
	clew_waits_end_task(trace, leader, trace->now_ns);
	for (size_t i = 0; leader->group->members > 1 && i < trace->tasks.all.count; i++) {
		if (trace->tasks.all.items[i].group == leader->group)
			clew_waits_end_task(trace, &trace->tasks.all.items[i], trace->now_ns);
	}
}

void clew_trace_exec(struct clew_trace *trace, uint32_t pid, const char *name)
{
	if (trace->follows_waits)
		end_image(trace, pid);
	struct clew_task *task = clew_tasks_find(&trace->tasks, pid);
	struct clew_container container = task ? task->group->container : (struct clew_container){ "" };
	task = clew_tasks_add(&trace->tasks, pid, NULL);
	task->group->container = container;
	if (trace->follows_waits)
		clew_waits_begin_task(trace, task, true);
	clew_task_rename(task, name);
	clew_task_group_rename(task->group, name, NULL);
	task->group->awaits_program = true;
	note_start(trace, task->group);
	if (pid == trace->awaited_pid)
		trace->awaited_pid = 0;
}

void clew_trace_rename(struct clew_trace *trace, uint32_t pid, uint32_t tid, const char *name)
{
	struct clew_task *task = get_task(trace, pid, tid);
	clew_task_rename(task, name);
	if (tid == pid && !task->group->name[0])
		clew_task_group_rename(task->group, name, NULL);
	pass_on_new_names(trace, task);
}

void clew_trace_map(struct clew_trace *trace, const struct clew_mapping *mapping)
{
	struct clew_task *leader = get_task(trace, mapping->pid, mapping->pid);
	const struct clew_binary *binary = clew_address_space_map(&leader->group->space, mapping);
	if (binary && leader->group->awaits_program)
		name_after_program(trace, leader, binary->path);
}

void clew_trace_doubt_mappings(struct clew_trace *trace)
{
	clew_trace_warn(
		trace,
		"the kernel's news of mappings overflowed, so some stacks may be broken or have a later library's names");
	CLEW_EACH(task, &trace->tasks.all) {
		if (task->tid == task->group->space.pid && !task->exit_ns)
			clew_address_space_reread(&task->group->space);
	}
}

void clew_trace_exit(struct clew_trace *trace, uint32_t tid, uint64_t time_ns)
{
	struct clew_task *task = trace->follows_waits ? clew_tasks_find(&trace->tasks, tid) : NULL;
	if (task)
		clew_waits_end_task(trace, task, time_ns);
	clew_tasks_exit(&trace->tasks, tid, time_ns);
}

static void add_kernel_frames(struct clew_trace *trace, const struct clew_sample *sample,
			      clew_u32_vector *notes)
{
	for (size_t i = 0; i < sample->kernel_count; i++) {
		struct clew_location location = { .address = sample->kernel_frames[i] - (i > 0) };
		CLEW_PUSH(notes, clew_location_note(&trace->world.locations, &trace->kernel_notes, location));
	}
}

static void add_given_frames(struct clew_address_space *space, const struct clew_sample *sample,
			     clew_u32_vector *notes)
{
	space->time_ns = sample->time_ns;
	for (size_t i = 0; i < sample->user_count; i++) {
		struct clew_place place = { .pc = sample->user_frames[i], .is_return = i > 0 };
		CLEW_PUSH(notes, clew_address_space_note(space, sample->arch, place));
	}
}

/** Exec and exit are system calls. A thread that is seen to be elsewhere still has its stack. */
static bool has_lost_stack(struct clew_address_space *space, const struct clew_sample *sample)
{
	if (!sample->lacks_copy)
		return sample->is_in_exec;
	const struct clew_arch *arch = sample->arch;
	uint64_t pc = sample->registers.values[arch->pc];
	struct clew_window code = clew_address_space_view(space, arch).find_code(space, pc);
	return !code.bytes.size || clew_follows_system_call(clew_isa_of(arch, false), &code, pc) ||
	       clew_follows_system_call(clew_isa_of(arch, true), &code, pc);
}

enum clew_verdict clew_trace_unwind(struct clew_trace *trace, struct clew_task *task,
				    const struct clew_sample *sample, clew_u32_vector *notes)
{
	struct clew_address_space *space = &task->group->space;
	add_kernel_frames(trace, sample, notes);
	if (sample->is_unwound) {
		add_given_frames(space, sample, notes);
		return CLEW_VERDICT_ROOT;
	}
	if (!sample->arch)
		return CLEW_VERDICT_NO_USER_STACK;
	space->goroutine = sample->goroutine;
	struct clew_memory memory = clew_stack_copy_memory(&sample->stack);
	enum clew_verdict verdict =
		clew_address_space_walk(space, sample->arch, sample->time_ns, &sample->registers,
					sample->memory ? sample->memory : &memory);
	if (!clew_verdict_is_whole(verdict) && has_lost_stack(space, sample))
		return CLEW_VERDICT_NO_USER_STACK;
	const struct clew_walk *walk = &trace->world.walk;
	uint32_t *added = CLEW_EXTEND(notes, walk->count);
	for (size_t i = 0; i < walk->count; i++)
		added[i] = walk->frames[i].note;
	return verdict;
}

void clew_trace_add(struct clew_trace *trace, struct clew_task *task, struct clew_batch_sample sample)
{
	sample.thread = task ? clew_tasks_announce(&trace->tasks, task, &trace->batch) : 0;
	CLEW_PUSH(&trace->batch.samples, sample);
	trace->counts.samples++;
	trace->counts.whole += clew_verdict_is_whole(sample.verdict);
}

enum clew_verdict clew_trace_sample(struct clew_trace *trace, const struct clew_sample *sample)
{
	struct clew_task *task = clew_trace_task(trace, sample->pid, sample->tid);
	if (!task)
		return CLEW_VERDICT_NO_USER_STACK;
	task->group->seen_ns = sample->time_ns;
	bool is_weighed = trace->waits.weighs_cpu && sample->metric == trace->waits.cpu_metric;
	if (is_weighed)
		clew_waits_reach_sample(trace, task, sample);
	struct clew_batch *batch = &trace->batch;
	size_t first_note = batch->notes.count;
	enum clew_verdict verdict = clew_trace_unwind(trace, task, sample, &batch->notes);
	if (sample->payload) {
		clew_put(&batch->payloads, sample->payload->items, sample->payload->count);
		CLEW_PUSH(&batch->payload_ends, (uint32_t)batch->payloads.count);
	}
	struct clew_batch_sample unwound = {
		.time_ns = sample->time_ns,
		.weight = sample->weight,
		.note_count = (uint32_t)(batch->notes.count - first_note),
		.metric = sample->metric,
		.verdict = (uint8_t)verdict,
		.is_traced = sample->is_traced,
	};
	if (is_weighed)
		clew_waits_weigh(trace, task, &unwound);
	clew_trace_add(trace, task, unwound);
	return verdict;
}

uint32_t clew_trace_label(struct clew_trace *trace, uint32_t parent, const char *text)
{
	uint64_t key = clew_hash(text, strlen(text)) + parent;
	struct clew_slot *slot = clew_table_probe(&trace->labels, key);
	if (slot->value)
		return slot->value;
	CLEW_PUSH(&trace->batch.labels, { parent, clew_batch_text(&trace->batch, text) });
	return clew_table_fill(&trace->labels, slot, key, (uint32_t)trace->labels.count + 1);
}

void clew_trace_add_lost(struct clew_trace *trace, uint16_t metric, double weight)
{
	clew_trace_add(trace, NULL,
		       (struct clew_batch_sample){ .time_ns = trace->now_ns,
						   .weight = weight,
						   .label = clew_trace_label(trace, 0, "LOST_EVENTS"),
						   .metric = metric,
						   .verdict = CLEW_VERDICT_STACK_CUT });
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
	batch.number = ++trace->batches_taken;
	trace->batch = (struct clew_batch){ 0 };
	CLEW_EACH(location, &trace->world.locations.fresh) {
		CLEW_PUSH(&batch.locations, *location);
		if (trace->follows_waits)
			CLEW_PUSH(&trace->noted, *location);
	}
	trace->world.locations.fresh.count = 0;
	return batch;
}

struct clew_trace_counts clew_trace_counts(const struct clew_trace *trace)
{
	return trace->counts;
}
