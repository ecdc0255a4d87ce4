/* Opens the feeds on a command, on running processes, on a cgroup or on the whole machine. */
#include <sys/epoll.h>
#include <sys/stat.h>

#include "io/descriptor.h"
#include "record/kernel/state.h"
#include "record/refusal.h"
#include "trace/procfs.h"

enum {
	/* Rings are resident memory, of which 32-bit machines have little. */
	IS_SMALL_MACHINE = sizeof(void *) < sizeof(uint64_t),
	SAMPLE_RING_SIZE = IS_SMALL_MACHINE ? 2 << 20 : 4 << 20,
	ALL_SAMPLE_RINGS = IS_SMALL_MACHINE ? 8 << 20 : 32 << 20,
	SIDE_RING_SHARE = 8,
};

static const clew_u32_vector all_cpus;

static bool is_denial(int os_code)
{
	return os_code == EACCES || os_code == EPERM;
}

/** Whether the kernel raises the feed's events only in its own code. */
static bool needs_kernel(const struct clew_feed *feed)
{
	const struct perf_event_attr *attr = &feed->events.attr;
	return feed->kind == CLEW_FEED_TRACEPOINT || feed->kind == CLEW_FEED_PROBE ||
	       (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
						     attr->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

static bool open_feed(struct clew_kernel_sampler *self, struct clew_feed *feed,
		      struct clew_perf_target target)
{
	if (clew_feed_is_hook(self, feed) ||
	    clew_perf_events_open(&feed->events, target, &self->request->cpus))
		return true;
	if (!is_denial(errno) || feed->events.all.count || (feed->trigger && needs_kernel(feed)))
		return false;
	self->sampler.excludes_kernel = true;
	if (needs_kernel(feed))
		return true;
	struct perf_event_attr *attr = &feed->events.attr;
	attr->exclude_kernel = attr->exclude_callchain_kernel = 1;
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
	return clew_perf_events_open(&feed->events, target, &self->request->cpus);
}

/** The error has errno as its code. */
static struct clew_error *explain_feed(const struct clew_kernel_sampler *self, const struct clew_feed *feed,
				       uint32_t pid)
{
	int code = errno;
	if (!feed->trigger || code == ESRCH || code == EMFILE)
		return clew_explain_refusal(code, self->request, pid);
	const char *name = feed->trigger->name;
	if (is_denial(code) && geteuid())
		return clew_error_new("event '%s' needs privileges; run this command with sudo", name);
	if (feed->kind == CLEW_FEED_COUNTER && (code == ENOENT || code == EOPNOTSUPP))
		return clew_error_new(
			"this machine has no counter of %s that can sample; 'stackclew list' shows its events",
			name);
	return clew_error_os(code, "the kernel refused event '%s'", name);
}

/** @param of_cgroup Whether to open the events that are meant for a cgroup, or else the others. */
static struct clew_error *open_events(struct clew_kernel_sampler *self, struct clew_perf_target target,
				      bool of_cgroup, uint32_t pid)
{
	if (self->side.are_on_cgroup == of_cgroup && !clew_perf_events_open(&self->side, target, &all_cpus)) {
		if (errno == ENOENT && target.is_cgroup)
			return clew_error_new(
				"the cgroup has no perf_event controller, which may be mounted as version 1; use --pid");
		return clew_explain_refusal(errno, self->request, pid);
	}
	CLEW_EACH(feed, &self->feeds) {
		if (feed->events.are_on_cgroup == of_cgroup && !open_feed(self, feed, target))
			return explain_feed(self, feed, pid);
	}
	return NULL;
}

/** Closes what is open. */
static void mean_all_for_cgroup(struct clew_kernel_sampler *self, bool are_on_cgroup)
{
	clew_perf_events_cleanup(&self->side);
	self->side.are_on_cgroup = are_on_cgroup;
	CLEW_EACH(feed, &self->feeds) {
		clew_perf_events_cleanup(&feed->events);
		feed->events.are_on_cgroup = are_on_cgroup;
	}
}

/** @param tracepoint NULL for a probe. */
static union clew_bpf_cookie cookie_of(const struct clew_tracepoint *tracepoint)
{
	if (!tracepoint)
		return (union clew_bpf_cookie){ .omits_kernel = true };
	return (union clew_bpf_cookie){ .fixed_size = tracepoint->fixed_size,
					.last_locator =
						(uint8_t)(tracepoint->last_locator / sizeof(uint32_t)),
					.omits_kernel = tracepoint->is_system_call };
}

static struct clew_error *hook_feeds(struct clew_kernel_sampler *self, enum clew_feed_kind kind,
				     struct clew_perf_target target, uint32_t pid)
{
	CLEW_EACH(feed, &self->feeds) {
		if (feed->kind != kind)
			continue;
		self->probes_miss_children |= kind == CLEW_FEED_PROBE && pid;
		if (self->bpf &&
		    !clew_perf_events_hook(&feed->events, target, cookie_of(feed->trigger->tracepoint)))
			return explain_feed(self, feed, pid);
	}
	return NULL;
}

/** For a cgroup, or for all tasks. */
static struct clew_error *watch_many(struct clew_kernel_sampler *self, struct clew_perf_target target)
{
	mean_all_for_cgroup(self, target.is_cgroup);
	CLEW_TRY(open_events(self, target, target.is_cgroup, 0));
	return hook_feeds(self, CLEW_FEED_PROBE, target, 0);
}

static bool has_probes(const struct clew_kernel_sampler *self)
{
	CLEW_EACH(feed, &self->feeds) {
		if (feed->kind == CLEW_FEED_PROBE)
			return true;
	}
	return false;
}

static struct clew_error *watch_child(struct clew_kernel_sampler *self, uint32_t child)
{
	if ((self->bpf || has_probes(self) || !geteuid()) && !self->request->avoids_cgroup)
		self->own_cgroup = clew_cgroup_create(child);
	if (self->own_cgroup) {
		CLEW_AUTO(error)
		struct clew_error *error =
			watch_many(self, (struct clew_perf_target){ self->own_cgroup->fd, true });
		if (!error) {
			self->cgroup_folder = clew_copy_text(self->own_cgroup->path);
			return NULL;
		}
	}
	// The perf controller may belong to a version 1 hierarchy.
	mean_all_for_cgroup(self, false);
	self->side.attr.enable_on_exec = 1;
	CLEW_EACH(feed, &self->feeds)
		feed->events.attr.enable_on_exec = 1;
	clew_cgroup_destroy(CLEW_TAKE(self->own_cgroup));
	CLEW_PUSH(&self->doubtful, child);
	struct clew_perf_target target = { (int)child, false };
	CLEW_TRY(open_events(self, target, false, 0));
	return hook_feeds(self, CLEW_FEED_PROBE, target, child);
}

/** Threads keep starting meanwhile, so it lists them until a pass finds no new one. */
static struct clew_error *watch_threads(struct clew_kernel_sampler *self, uint32_t pid, bool of_cgroup)
{
	enum {
		MOST_PASSES = 4 // Those born later than that inherit their events.
	};
	CLEW_AUTO(table) struct clew_table seen = { 0 };
	CLEW_AUTO(vector) clew_u32_vector tids = { 0 };
	bool has_others = self->side.all.count, has_thread = false;
	for (size_t pass = 0, seen_before = SIZE_MAX; pass < MOST_PASSES && seen_before != seen.count;
	     pass++) {
		seen_before = seen.count;
		clew_list_threads(pid, &tids);
		CLEW_EACH(tid, &tids) {
			if (clew_table_get(&seen, *tid))
				continue;
			clew_table_set(&seen, *tid, true);
			self->may_sample_twice |= pass > 0 || has_others;
			CLEW_AUTO(error)
			struct clew_error *error = open_events(
				self, (struct clew_perf_target){ (int)*tid, false }, of_cgroup, pid);
			if (error && error->os_code != ESRCH)
				return CLEW_TAKE(error);
			has_thread |= !error;
		}
	}
	return has_thread ? NULL : clew_explain_refusal(ESRCH, self->request, pid);
}

bool clew_kernel_choose_shared_cgroup(struct clew_kernel_sampler *self)
{
	const struct clew_record_request *request = self->request;
	if (!request->pids.count || request->omits_cpu || request->avoids_cgroup || request->cpus.count)
		return false;
	CLEW_AUTO(free) char *folder = clew_cgroup_folder_of(request->pids.items[0]);
	CLEW_EACH(pid, &request->pids) {
		CLEW_AUTO(free) char *own = clew_cgroup_folder_of(*pid);
		if (!folder || !own || strcmp(own, folder) != 0)
			return false;
	}
	// The root, which has no such file, would have the timer interrupt every program of the machine.
	CLEW_AUTO(free) char *type = clew_format("%s/cgroup.type", folder);
	if (access(type, F_OK) == 0)
		self->cgroup_folder = CLEW_TAKE(folder);
	return self->cgroup_folder;
}

/** The BPF program leaves out the samples of the cgroup's other processes. */
static void sample_in_shared_cgroup(struct clew_kernel_sampler *self)
{
	struct clew_feed *cpu_feed = self->feeds.items;
	CLEW_AUTO(fd) int cgroup = self->bpf ? clew_cgroup_open(self->cgroup_folder) : -1;
	cpu_feed->events.are_on_cgroup =
		cgroup >= 0 && open_feed(self, cpu_feed, (struct clew_perf_target){ cgroup, true });
	if (!cpu_feed->events.are_on_cgroup) {
		clew_perf_events_cleanup(&cpu_feed->events);
		free(CLEW_TAKE(self->cgroup_folder));
	}
}

static struct clew_error *watch_processes(struct clew_kernel_sampler *self)
{
	if (self->cgroup_folder)
		sample_in_shared_cgroup(self);
	CLEW_EACH(pid, &self->request->pids) {
		CLEW_TRY(watch_threads(self, *pid, false));
		CLEW_TRY(hook_feeds(self, CLEW_FEED_PROBE, (struct clew_perf_target){ (int)*pid, false },
				    *pid));
		CLEW_TRY(self->bpf ? clew_bpf_watch_process(self->bpf, *pid) : NULL);
	}
	return NULL;
}

/** @param name Its folder, or its path as /proc/PID/cgroup gives it. */
static struct clew_error *watch_cgroup(struct clew_kernel_sampler *self, const char *name)
{
	CLEW_AUTO(fd) int cgroup = clew_cgroup_open(name);
	CLEW_AUTO(free) char *path = clew_format("%s%s", *name == '/' ? "" : "/", name);
	self->cgroup_folder = cgroup < 0 ? clew_cgroup_folder(path) : clew_copy_text(name);
	if (cgroup < 0)
		cgroup = clew_cgroup_open(self->cgroup_folder);
	struct stat status;
	if (cgroup < 0 || fstat(cgroup, &status))
		return clew_error_new(
			"there is no version 2 cgroup %s; /proc/PID/cgroup names that of a process", name);
	if (self->bpf)
		clew_bpf_watch_cgroup(self->bpf, status.st_ino);
	return watch_many(self, (struct clew_perf_target){ cgroup, true });
}

static struct clew_error *watch_targets(struct clew_kernel_sampler *self, uint32_t child)
{
	const struct clew_record_request *request = self->request;
	if (request->cgroup)
		return watch_cgroup(self, request->cgroup);
	if (request->wants_whole_machine) {
		if (self->bpf)
			clew_bpf_watch_all(self->bpf);
		return watch_many(self, (struct clew_perf_target){ CLEW_ALL_TASKS, false });
	}
	if (!child)
		return watch_processes(self);
	CLEW_TRY(watch_child(self, child));
	return self->bpf ? clew_bpf_watch_process(self->bpf, child) : NULL;
}

static bool route_events(struct clew_kernel_sampler *self, size_t size)
{
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	if (!clew_perf_events_route(&self->side, &self->side_rings,
				    CLEW_MAX(size / SIDE_RING_SHARE, page_size)))
		return false;
	// With BPF, the sample rings get only the news that sampling was throttled.
	CLEW_EACH(feed, &self->feeds) {
		if (!clew_feed_is_hook(self, feed) &&
		    !clew_perf_events_route(&feed->events, &self->sample_rings, self->bpf ? page_size : size))
			return false;
	}
	return true;
}

/** An ordinary user may lock only so much memory, so the rings shrink until they fit. */
static struct clew_error *map_rings(struct clew_kernel_sampler *self)
{
	size_t size = SAMPLE_RING_SIZE;
	while (size > CLEW_SIDE_RING_SIZE && size * (size_t)sysconf(_SC_NPROCESSORS_ONLN) > ALL_SAMPLE_RINGS)
		size /= 2;
	while (size < self->request->ring_size)
		size *= 2;
	for (; !route_events(self, size); size /= 2) {
		if ((errno != EPERM && errno != ENOMEM) || size == CLEW_SMALLEST_SAMPLE_RING)
			return clew_error_new(
				"too little locked memory for the kernel's rings (%s); raise 'ulimit -l', or run with sudo",
				strerror(errno));
		clew_perf_rings_cleanup(&self->side_rings);
		clew_perf_rings_cleanup(&self->sample_rings);
		self->side.routed = 0;
		CLEW_EACH(feed, &self->feeds)
			feed->events.routed = 0;
	}
	return NULL;
}

/* Edge-triggered, because the ring of a thread that has exited is ready for ever. */
static void wake_on(struct clew_kernel_sampler *self, int fd)
{
	epoll_ctl(self->sampler.ready_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

static void wake_on_rings(struct clew_kernel_sampler *self, const clew_perf_rings *rings)
{
	CLEW_EACH(ring, rings) {
		if (ring->control)
			wake_on(self, ring->fd);
	}
}

static void index_feeds(struct clew_kernel_sampler *self)
{
	for (uint32_t i = 0; self->feeds.count > 1 && i < self->feeds.count; i++) {
		CLEW_EACH(event, &self->feeds.items[i].events.all)
			clew_table_set(&self->feed_by_event, clew_perf_event_id(event), i + 1);
	}
}

static struct clew_error *check_cpus(const clew_u32_vector *cpus)
{
	CLEW_EACH(cpu, cpus) {
		CLEW_AUTO(free) char *path = clew_format("/sys/devices/system/cpu/cpu%u/online", *cpu);
		if (*cpu >= (uint32_t)sysconf(_SC_NPROCESSORS_CONF) || !clew_read_number_file(path, true))
			return clew_error_new("this machine has no CPU %u online; lscpu shows those that are",
					      *cpu);
	}
	return NULL;
}

struct clew_error *clew_kernel_open(struct clew_kernel_sampler *self, uint32_t child)
{
	CLEW_TRY(check_cpus(&self->request->cpus));
	CLEW_TRY(watch_targets(self, child));
	// A tracepoint's program runs for every task, whichever its event names.
	CLEW_TRY(hook_feeds(self, CLEW_FEED_TRACEPOINT, (struct clew_perf_target){ getpid(), false }, 0));
	CLEW_TRY(map_rings(self));
	index_feeds(self);
	wake_on_rings(self, &self->side_rings);
	self->is_quiet = true;
	if (self->bpf)
		wake_on(self, clew_bpf_ring(self->bpf));
	else
		wake_on_rings(self, &self->sample_rings);
	return NULL;
}

struct clew_error *clew_kernel_open_stray(struct clew_kernel_sampler *self, uint32_t pid, bool of_cgroup)
{
	CLEW_TRY(watch_threads(self, pid, of_cgroup));
	if (!route_events(self, CLEW_SMALLEST_SAMPLE_RING))
		return clew_error_os(errno, "following it");
	index_feeds(self);
	// The event that a thread's samples came from so far is no longer the one that counts.
	CLEW_EACH(feed, &self->feeds)
		clew_table_cleanup(&feed->first_events);
	clew_kernel_enable(self);
	return NULL;
}
