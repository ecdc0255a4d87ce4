#include "record/perf_events.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "io/descriptor.h"

void clew_perf_events_unroute(struct clew_perf_events *events)
{
	CLEW_EACH(ring, &events->rings)
		clew_perf_ring_cleanup(ring);
	events->routed_count = 0;
}

void clew_perf_events_cleanup(struct clew_perf_events *events)
{
	clew_perf_events_unroute(events);
	CLEW_EACH(event, &events->all)
		close(event->fd);
	CLEW_RELEASE(&events->all);
	CLEW_RELEASE(&events->rings);
}

static int open_event(struct perf_event_attr *attr, struct clew_perf_target target, int cpu)
{
	for (;;) {
		unsigned long flags = PERF_FLAG_FD_CLOEXEC | (target.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
		int fd = (int)syscall(SYS_perf_event_open, attr, target.id, cpu, -1, flags);
		if (fd >= 0 || errno != EINVAL)
			return fd;
		if (attr->read_format & PERF_FORMAT_LOST) // Linux 6.0
			attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
		else if (attr->build_id) // Linux 5.12
			attr->build_id = 0;
		else
			return -1;
	}
}

bool clew_perf_events_open(struct clew_perf_events *events, struct clew_perf_target target)
{
	struct perf_event_attr *attr = &events->attr;
	attr->size = sizeof(*attr);
	attr->disabled = 1;
	attr->inherit = !target.is_cgroup;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC; // That of bpf_ktime_get_ns() and of jitdumps.
	if (!events->all.count)
		attr->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
	size_t first = events->all.count;
	for (int cpu = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; cpu++) {
		int fd = open_event(attr, target, cpu);
		if (fd < 0 && errno == ENODEV) // It is offline.
			continue;
		if (fd < 0)
			return false;
		CLEW_PUSH(&events->all, { fd, cpu });
		if (events->bpf_program >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, events->bpf_program))
			return false;
	}
	return events->all.count > first;
}

bool clew_perf_events_route(struct clew_perf_events *events, size_t ring_size)
{
	for (; events->routed_count < events->all.count; events->routed_count++) {
		const struct clew_perf_event *event = &events->all.items[events->routed_count];
		struct clew_perf_ring *ring = CLEW_AT(&events->rings, (size_t)event->cpu);
		if (ring->control ? ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0
				  : !clew_perf_ring_map(ring, event->fd, ring_size))
			return false;
	}
	return true;
}

void clew_perf_events_control(const struct clew_perf_events *events, unsigned long request)
{
	CLEW_EACH(event, &events->all)
		ioctl(event->fd, request, 0);
}

struct clew_perf_counts clew_perf_events_read(const struct clew_perf_events *events)
{
	struct clew_perf_counts sums = { 0 };
	CLEW_EACH(event, &events->all) {
		struct {
			uint64_t value, running_ns, lost;
		} counts = { 0 };
		if (read(event->fd, &counts, sizeof(counts)) > 0) {
			sums.running_ns += counts.running_ns;
			sums.lost += counts.lost;
		}
	}
	return sums;
}
