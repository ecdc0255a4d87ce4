#include "record/glimpse.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "io/descriptor.h"
#include "record/bpf_sampler.h"
#include "record/perf_ring.h"
#include "trace/perf_records.h"

enum {
	LARGEST_STACK_COPY = 65528,
	RING_SIZE = 128 << 10,
	DELAY_NS = 100 * 1000,
	PATIENCE_MS = 5,
};

static int open_event(struct perf_event_attr *attr, uint32_t tid)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd >= 0 || errno != EACCES || attr->exclude_kernel)
		return fd;
	attr->exclude_kernel = 1;
	return open_event(attr, tid);
}

bool clew_glimpse(struct clew_snapshot *snapshot, uint32_t pid, uint32_t tid)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = DELAY_NS,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = clew_perf_register_mask(CLEW_OWN_MACHINE),
		.sample_stack_user = LARGEST_STACK_COPY,
		.disabled = 1,
		.wakeup_events = 1,
	};
	CLEW_AUTO(fd) int fd = open_event(&attr, tid);
	CLEW_AUTO(perf_ring) struct clew_perf_ring ring = { 0 };
	// A refresh enables it for that many samples.
	if (fd < 0 || !clew_perf_ring_map(&ring, fd, RING_SIZE) || ioctl(fd, PERF_EVENT_IOC_REFRESH, 1))
		return false;
	poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_MS);
	clew_perf_ring_mark(&ring);
	struct clew_bytes record = clew_perf_ring_next(&ring);
	struct clew_perf_sample read;
	if (!record.size || clew_load_u32(record.data) != PERF_RECORD_SAMPLE ||
	    !clew_perf_read_sample(&attr, CLEW_OWN_MACHINE, record, &read) || !read.sample.arch)
		return false;
	read.sample.pid = pid;
	read.sample.tid = tid;
	return clew_snapshot_add(snapshot, &read.sample) == CLEW_VERDICT_ROOT;
}
