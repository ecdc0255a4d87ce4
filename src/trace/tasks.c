#include "trace/tasks.h"

#include <stdio.h>

#define AFTERLIFE_NS UINT64_C(2000000000)

static void release(struct clew_task *task)
{
	struct clew_task_group *group = task->group;
	clew_thread_time_destroy(task->time);
	if (--group->members)
		return;
	clew_address_space_cleanup(&group->space);
	free(group->name);
	free(group->arguments);
	free(group);
}

void clew_tasks_cleanup(struct clew_tasks *tasks)
{
	CLEW_EACH(task, &tasks->all)
		release(task);
	CLEW_RELEASE(&tasks->all);
	CLEW_RELEASE(&tasks->exits);
	clew_table_cleanup(&tasks->by_tid);
}

struct clew_task *clew_tasks_find(const struct clew_tasks *tasks, uint32_t tid)
{
	uint32_t position = clew_table_get(&tasks->by_tid, tid);
	return position ? &tasks->all.items[position - 1] : NULL;
}

static void forget(struct clew_tasks *tasks, struct clew_task *task)
{
	uint32_t tid = task->tid;
	release(task);
	*task = tasks->all.items[--tasks->all.count];
	clew_table_set(&tasks->by_tid, task->tid, (uint32_t)(task - tasks->all.items) + 1);
	clew_table_remove(&tasks->by_tid, tid);
}

struct clew_task *clew_tasks_add(struct clew_tasks *tasks, uint32_t tid, struct clew_task_group *group)
{
	if (!group) {
		group = CLEW_NEW(struct clew_task_group);
		group->space = (struct clew_address_space){ .world = tasks->world, .pid = tid };
		clew_task_group_rename(group, "", NULL);
	}
	group->members++;
	struct clew_task *earlier = clew_tasks_find(tasks, tid);
	if (earlier)
		forget(tasks, earlier);
	CLEW_PUSH(&tasks->all, { .group = group, .tid = tid });
	clew_table_set(&tasks->by_tid, tid, (uint32_t)tasks->all.count);
	return &CLEW_LAST(&tasks->all);
}

struct clew_task *clew_tasks_get(struct clew_tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct clew_task *task = clew_tasks_find(tasks, tid);
	if (task && task->group->space.pid == pid)
		return task;
	return clew_tasks_add(tasks, tid, tid == pid ? NULL : clew_tasks_get(tasks, pid, pid)->group);
}

void clew_tasks_forget_old_exits(struct clew_tasks *tasks, uint64_t now_ns)
{
	size_t kept = 0;
	CLEW_EACH(exit, &tasks->exits) {
		struct clew_task *task = clew_tasks_find(tasks, exit->tid);
		if (!task || !task->exit_ns)
			continue;
		// A group is found through its leader, who therefore goes last.
		bool leads_others = task->tid == task->group->space.pid && task->group->members > 1;
		if (leads_others || task->exit_ns + AFTERLIFE_NS > now_ns)
			tasks->exits.items[kept++] = (struct clew_task_exit){ exit->tid, now_ns };
		else
			forget(tasks, task);
	}
	tasks->exits.count = kept;
}

void clew_tasks_exit(struct clew_tasks *tasks, uint32_t tid, uint64_t time_ns)
{
	struct clew_task *task = clew_tasks_find(tasks, tid);
	if (!task)
		return;
	task->exit_ns = time_ns;
	CLEW_PUSH(&tasks->exits, { tid, time_ns });
	if (tasks->exits.items[0].time_ns + AFTERLIFE_NS < time_ns)
		clew_tasks_forget_old_exits(tasks, time_ns);
}

void clew_task_rename(struct clew_task *task, const char *name)
{
	snprintf(task->name, sizeof(task->name), "%s", name);
	task->is_announced = false;
}

void clew_task_group_rename(struct clew_task_group *group, const char *name, const char *arguments)
{
	free(group->name);
	free(group->arguments);
	group->name = clew_copy_text(name);
	group->arguments = clew_copy_text(arguments ? arguments : "");
	group->is_announced = false;
}

uint32_t clew_tasks_announce(struct clew_tasks *tasks, struct clew_task *task, struct clew_batch *batch)
{
	struct clew_task_group *group = task->group;
	if (!group->is_announced) {
		group->number = group->number ? group->number : ++tasks->group_count;
		CLEW_PUSH(&batch->processes,
			  { group->number, group->space.pid, clew_batch_text(batch, group->name),
			    clew_batch_text(batch, group->arguments),
			    clew_batch_text(batch, group->container.id) });
	}
	if (!task->is_announced) {
		task->number = task->number ? task->number : ++tasks->task_count;
		CLEW_PUSH(&batch->threads,
			  { task->number, group->number, task->tid, clew_batch_text(batch, task->name) });
	}
	group->is_announced = task->is_announced = true;
	return task->number;
}
