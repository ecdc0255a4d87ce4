/* The processes and threads that exist at one moment of a trace. */
#ifndef CLEW_TRACE_TASKS_H
#define CLEW_TRACE_TASKS_H

#include "trace/address_space.h"
#include "trace/batch.h"
#include "trace/procfs.h"
#include "trace/thread_time.h"

/** One program image: exec makes a new one. */
struct clew_task_group {
	struct clew_address_space space;
	char *name, *arguments;
	struct clew_container container;
	bool awaits_program; /**< The next binary that it maps is its program. */
	uint32_t members;
	uint64_t seen_ns; /**< The time of its start, or of its last sample. */
	uint32_t number;  /**< In batches; 0 until it has a sample. */
	bool is_announced;
};

struct clew_task {
	struct clew_task_group *group;
	struct clew_thread_time *time; /**< NULL unless its waits are followed. */
	uint32_t tid;
	char name[16];
	uint64_t exit_ns; /**< 0 while it lives. */
	uint32_t number;
	bool is_announced;
};

struct clew_task_exit {
	uint32_t tid;
	uint64_t time_ns;
};

/** Starts as zeros with the world set. A pointer to a task is valid until the next one is added. */
struct clew_tasks {
	struct clew_world *world;
	CLEW_VECTOR(struct clew_task) all;
	struct clew_table by_tid; /**< The index in @c all, plus 1. */
	CLEW_VECTOR(struct clew_task_exit) exits;
	uint32_t group_count, task_count;
};

void clew_tasks_cleanup(struct clew_tasks *tasks);

/** Returns NULL if there is none. */
struct clew_task *clew_tasks_find(const struct clew_tasks *tasks, uint32_t tid);
/** Makes up a task whose start was not seen. */
struct clew_task *clew_tasks_get(struct clew_tasks *tasks, uint32_t pid, uint32_t tid);
/** Replaces any earlier task of that id. With no @p group, it starts a new one. */
struct clew_task *clew_tasks_add(struct clew_tasks *tasks, uint32_t tid, struct clew_task_group *group);
/** It is kept a little longer, because a thread runs on after its exit is reported. */
void clew_tasks_exit(struct clew_tasks *tasks, uint32_t tid, uint64_t time_ns);
void clew_tasks_forget_old_exits(struct clew_tasks *tasks, uint64_t now_ns);

void clew_task_rename(struct clew_task *task, const char *name);
/** @param arguments May be NULL. */
void clew_task_group_rename(struct clew_task_group *group, const char *name, const char *arguments);

/** Returns the task's number, having told the batch of it and its group if they are new or renamed. */
uint32_t clew_tasks_announce(struct clew_tasks *tasks, struct clew_task *task, struct clew_batch *batch);

#endif
