#include "record/perf_events.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "io/descriptor.h"

void clew_perf_events_cleanup(struct clew_perf_events *events)
{
	CLEW_EACH(event, &events->all) {
		clew_fd_cleanup(&event->link);
		clew_fd_cleanup(&event->fd);
	}
	CLEW_RELEASE(&events->all);
}

void clew_perf_rings_cleanup(clew_perf_rings *rings)
{
	CLEW_EACH(ring, rings)
		clew_perf_ring_cleanup(ring);
	CLEW_RELEASE(rings);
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

static bool add_event(struct clew_perf_events *events, struct clew_perf_target target, int cpu)
{
	struct perf_event_attr *attr = &events->attr;
	attr->size = sizeof(*attr);
	attr->disabled = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC; // That of bpf_ktime_get_ns() and of jitdumps.
	if (!events->all.count)
		attr->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
	int fd = open_event(attr, target, cpu);
	if (fd >= 0)
		CLEW_PUSH(&events->all, { fd, cpu, -1 });
	return fd >= 0;
}

bool clew_perf_events_open(struct clew_perf_events *events, struct clew_perf_target target,
			   const clew_u32_vector *cpus)
{
	size_t first = events->all.count,
	       count = cpus->count ? cpus->count : (size_t)sysconf(_SC_NPROCESSORS_CONF);
	for (size_t i = 0; i < count; i++) {
		if (!add_event(events, target, (int)(cpus->count ? cpus->items[i] : i))) {
			if (errno == ENODEV) // It is offline.
				continue;
			return false;
		}
		if (events->bpf_program >= 0 &&
		    ioctl(CLEW_LAST(&events->all).fd, PERF_EVENT_IOC_SET_BPF, events->bpf_program))
			return false;
	}
	return events->all.count > first;
}

bool clew_perf_events_hook(struct clew_perf_events *events, struct clew_perf_target target,
			   union clew_bpf_cookie cookie)
{
	if (!add_event(events, target, target.is_cgroup || target.id == CLEW_ALL_TASKS ? sched_getcpu() : -1))
		return false;
	struct clew_perf_event *event = &CLEW_LAST(&events->all);
	cookie.event_id = clew_perf_event_id(event);
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie.whole);
	event->link = bpf_link_create(events->bpf_program, event->fd, BPF_PERF_EVENT, &options);
	return event->link >= 0;
}

bool clew_perf_events_route(struct clew_perf_events *events, clew_perf_rings *rings, size_t ring_size)
{
	for (; events->routed < events->all.count; events->routed++) {
		const struct clew_perf_event *event = &events->all.items[events->routed];
		struct clew_perf_ring *ring = CLEW_AT(rings, (size_t)event->cpu);
		if (ring->control ? ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0
				  : !clew_perf_ring_map(ring, event->fd, ring_size))
			return false;
	}
	return true;
}

uint32_t clew_perf_event_id(const struct clew_perf_event *event)
{
	uint64_t id = 0;
	ioctl(event->fd, PERF_EVENT_IOC_ID, &id);
	return (uint32_t)id;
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

bool clew_perf_can_sample(uint32_t type, uint64_t config, uint64_t period)
{
	CLEW_AUTO(perf_events)
	struct clew_perf_events events = {
		.attr = { .type = type, .config = config, .sample_period = period, .exclude_kernel = 1 }
	};
	return add_event(&events, (struct clew_perf_target){ getpid(), false }, -1);
}
