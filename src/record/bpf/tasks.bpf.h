/* Which tasks are recorded. A program on a tracepoint or a probe runs for all of the machine's. */
#ifndef CLEW_RECORD_BPF_TASKS_BPF_H
#define CLEW_RECORD_BPF_TASKS_BPF_H

#include "record/bpf/copy.bpf.h"

/* libbpf matches a name up to its three underscores. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
	__u64 id;
};
struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};
struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};
struct css_set {
	struct cgroup *dfl_cgrp;
};
struct mm_struct___code {
	unsigned long start_code, end_code;
};
struct sched_entity {
	__u64 sum_exec_runtime;
};
struct task_struct___scheduled {
	struct sched_entity se;
	int pid, tgid, exit_state;
	unsigned __state;
	void *stack;
	char comm[16];
	struct css_set *cgroups;
};
#pragma clang attribute pop

#define SCHEDULED(task) ((struct task_struct___scheduled *)(task))

/** The recorder gives one to each process that it names, and children get theirs as they are born. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct clew_bpf_thread);
} threads SEC(".maps");

/** A task's id as the recorder sees it, also from a pid namespace below the recorder's. */
static __always_inline __u32 id_of(struct task_struct *task)
{
	if (!shared.pid_level)
		return SCHEDULED(task)->pid;
	int id = 0;
	struct pid *pid = task->thread_pid;
	if (pid->level >= shared.pid_level)
		bpf_probe_read_kernel(&id, sizeof(id), (char *)pid + shared.pid_offset);
	return id;
}

static __always_inline bool has_user_state(struct task_struct *task)
{
	return task->mm && !(task->flags & (PF_KTHREAD | PF_IO_WORKER));
}

static __always_inline bool is_in_cgroup(struct task_struct *task)
{
	enum {
		DEEPEST_NESTING = 32
	};
	struct cgroup *cgroup = SCHEDULED(task)->cgroups->dfl_cgrp;
	for (int i = 0; i < DEEPEST_NESTING && cgroup->kn->id != shared.cgroup_id; i++) {
		struct cgroup_subsys_state *parent = cgroup->self.parent;
		if (!parent)
			return false;
		cgroup = parent->cgroup;
	}
	return cgroup->kn->id == shared.cgroup_id;
}

/** Returns NULL for a task that is not recorded, or that the recorder has yet to hear of. */
static __always_inline struct clew_bpf_thread *known_thread(struct task_struct *task)
{
	return bpf_task_storage_get(&threads, task, NULL, 0);
}

static __always_inline bool is_named(struct task_struct *task)
{
	return known_thread(task) || known_thread(task->group_leader);
}

static __always_inline bool is_watched(struct task_struct *task)
{
	if (shared.scope == CLEW_BPF_NAMED_TASKS)
		return is_named(task);
	// The recorder's own events would make it cause more of them.
	if (SCHEDULED(task)->tgid == shared.recorder)
		return false;
	if (shared.scope == CLEW_BPF_CGROUP)
		return is_in_cgroup(task);
	return shared.scope == CLEW_BPF_ALL_TASKS && (id_of(task) || !SCHEDULED(task)->pid);
}

/** Returns NULL for a task that is not recorded, and for the idle ones. */
static __always_inline struct clew_bpf_thread *watched_thread(struct task_struct *task)
{
	if (!SCHEDULED(task)->pid)
		return NULL;
	struct clew_bpf_thread *thread = known_thread(task);
	return thread || !is_watched(task)
		       ? thread
		       : bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct task_struct *parent = (void *)arguments[0];
	if (is_named(parent))
		bpf_task_storage_get(&threads, (struct task_struct *)arguments[1], NULL,
				     BPF_LOCAL_STORAGE_GET_F_CREATE);
	return 0;
}

#endif
