/*
 * unwinding COMMAND...: copies the command's stack every millisecond, then unwinds the copies with
 * libstackclew and with libdw, and checks that the two agree. For each it prints the
 * nanoseconds a frame on the first pass (setting up included) and on later ones; then stacks and frames.
 */
#include <elfutils/libdwfl.h>
#include <err.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>

#include "io/descriptor.h"
#include "io/inside.h"
#include "stackclew/stackclew.h"
#include "trace/procfs.h"

enum {
	REGISTERS = 17,
	RED_ZONE = 128,
	MOST_FRAMES = 1 << 16,
	LARGEST_STACK = 8 << 20,
	LATER_PASSES = 10
};

static CLEW_VECTOR(struct clew_snapshot) snapshots;
static CLEW_VECTOR(struct clew_mapping) mappings;
static clew_buffer maps_text;

struct pass {
	uint64_t frames, checksum;
};

static void keep_mapping(void *context CLEW_UNUSED, const struct clew_mapping *mapping)
{
	CLEW_PUSH(&mappings, *mapping);
	CLEW_LAST(&mappings).path = clew_copy_text(mapping->path);
}

static void take_snapshot(pid_t pid)
{
	static uint8_t stack[LARGEST_STACK];
	struct user_regs_struct r;
	if (ptrace(PTRACE_GETREGS, pid, NULL, &r))
		return;
	size_t size = clew_read_process((uint32_t)pid, r.rsp - RED_ZONE, stack, sizeof(stack));
	CLEW_PUSH(&snapshots, { .size = sizeof(struct clew_snapshot),
				.registers = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
					       r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
				.known_registers = (1 << REGISTERS) - 1,
				.stack = memcpy(clew_allocate(size, 1), stack, size),
				.stack_address = r.rsp - RED_ZONE,
				.stack_size = size });
}

static double cpu_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/** Of its CPU time: on a busy machine, copies at even intervals would repeat each other. */
static void wait_for_a_millisecond_of(pid_t pid)
{
	enum {
		MOST_NAPS = 50
	};
	clockid_t clock = CLOCK_MONOTONIC;
	clock_getcpuclockid(pid, &clock);
	double start = cpu_ns(clock);
	for (int i = 0; i < MOST_NAPS && cpu_ns(clock) - start < 1e6; i++)
		usleep(1000);
}

static void capture(char **command)
{
	pid_t pid = fork();
	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(command[0], command);
		err(1, "%s", command[0]);
	}
	int status;
	if (waitpid(pid, &status, 0) != pid ||
	    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL))
		err(1, "tracing %s", command[0]);
	while (WIFSTOPPED(status) && status >> 16 != PTRACE_EVENT_EXIT) {
		take_snapshot(pid);
		ptrace(PTRACE_CONT, pid, NULL, NULL);
		wait_for_a_millisecond_of(pid);
		kill(pid, SIGURG);
		waitpid(pid, &status, 0);
	}
	clew_each_mapping((uint32_t)pid, keep_mapping, NULL);
	clew_read_proc_file((uint32_t)pid, "maps", &maps_text);
	ptrace(PTRACE_DETACH, pid, NULL, NULL);
}

static void *set_up_ours(void)
{
	struct clew_unwinder *unwinder = clew_unwinder_create(
		&(struct clew_unwinder_options){ sizeof(struct clew_unwinder_options), EM_X86_64, 0 });
	CLEW_EACH(mapping, &mappings) {
		struct clew_bytes image = clew_map_inside(CLEW_OWN_ROOT, mapping->path);
		if (image.size)
			clew_unwinder_add(unwinder,
					  &(struct clew_mapped_module){
						  sizeof(struct clew_mapped_module), mapping->start,
						  mapping->start + mapping->size, mapping->file_offset,
						  .image = image.data, .image_size = image.size });
	}
	return unwinder;
}

static struct pass walk_ours(void *unwinder, const struct clew_snapshot *snapshot)
{
	static struct clew_unwound_frame frames[MOST_FRAMES];
	size_t count;
	if (clew_unwinder_walk(unwinder, snapshot, frames, MOST_FRAMES, &count) != CLEW_VERDICT_ROOT)
		return (struct pass){ 0 };
	struct pass pass = { count, 0 };
	for (size_t i = 0; i < count; i++)
		pass.checksum += frames[i].pc;
	return pass;
}

static const struct clew_snapshot *walked;

static pid_t next_thread(Dwfl *dwfl CLEW_UNUSED, void *context CLEW_UNUSED, void **thread)
{
	bool is_first = !*thread;
	*thread = &walked;
	return is_first;
}

static bool read_memory(Dwfl *dwfl CLEW_UNUSED, Dwarf_Addr address, Dwarf_Word *ret,
			void *context CLEW_UNUSED)
{
	if (address - walked->stack_address > walked->stack_size - sizeof(*ret))
		return false;
	memcpy(ret, (const uint8_t *)walked->stack + (address - walked->stack_address), sizeof(*ret));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context CLEW_UNUSED)
{
	return dwfl_thread_state_registers(thread, 0, REGISTERS, walked->registers);
}

static int find_no_debug_file(Dwfl_Module *module CLEW_UNUSED, void **data CLEW_UNUSED,
			      const char *name CLEW_UNUSED, Dwarf_Addr base CLEW_UNUSED,
			      const char *file CLEW_UNUSED, const char *link CLEW_UNUSED,
			      GElf_Word crc CLEW_UNUSED, char **ret CLEW_UNUSED)
{
	return -1;
}

static void *set_up_libdw(void)
{
	static const Dwfl_Callbacks files = { .find_elf = dwfl_linux_proc_find_elf,
					      .find_debuginfo = find_no_debug_file };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .memory_read = read_memory,
						       .set_initial_registers = set_registers };
	Dwfl *dwfl = dwfl_begin(&files);
	FILE *maps = fmemopen(maps_text.items, maps_text.count, "r");
	if (dwfl_linux_proc_maps_report(dwfl, maps) || dwfl_report_end(dwfl, NULL, NULL) ||
	    !dwfl_attach_state(dwfl, NULL, 1, &threads, NULL))
		errx(1, "libdw: %s", dwfl_errmsg(-1));
	fclose(maps);
	return dwfl;
}

static int count_frame(Dwfl_Frame *frame, void *context)
{
	struct pass *pass = context;
	Dwarf_Addr pc = 0;
	dwfl_frame_pc(frame, &pc, NULL);
	pass->checksum += pc;
	return ++pass->frames < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static struct pass walk_libdw(void *dwfl, const struct clew_snapshot *snapshot)
{
	struct pass pass = { 0 };
	walked = snapshot;
	dwfl_getthread_frames(dwfl, 1, count_frame, &pass);
	return pass;
}

/** Leaves the stacks that both unwinders get to the root of, with the same frames. Neither has the vDSO. */
static void drop_disputed(void)
{
	void *ours = set_up_ours(), *theirs = set_up_libdw();
	size_t kept = 0;
	CLEW_EACH(snapshot, &snapshots) {
		struct pass a = walk_ours(ours, snapshot), b = walk_libdw(theirs, snapshot);
		if (a.frames == b.frames && a.checksum == b.checksum)
			snapshots.items[kept++] = *snapshot;
	}
	if (!kept || kept < snapshots.count * 3 / 4)
		errx(1, "the unwinders agree on only %zu of %zu stacks", kept, snapshots.count);
	snapshots.count = kept;
}

static uint64_t time_unwinder(void *(*set_up)(void),
			      struct pass (*walk)(void *, const struct clew_snapshot *))
{
	double start = cpu_ns(CLOCK_THREAD_CPUTIME_ID), best_later = 1e9;
	void *unwinder = set_up();
	uint64_t frames = 0;
	for (int round = 0; round <= LATER_PASSES; round++, start = cpu_ns(CLOCK_THREAD_CPUTIME_ID)) {
		frames = 0;
		CLEW_EACH(snapshot, &snapshots)
			frames += walk(unwinder, snapshot).frames;
		double each = (cpu_ns(CLOCK_THREAD_CPUTIME_ID) - start) / (double)frames;
		if (!round)
			printf("%.2f ", each);
		else
			best_later = CLEW_MIN(best_later, each);
	}
	printf("%.2f ", best_later);
	return frames;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: unwinding COMMAND...");
	capture(argv + 1);
	drop_disputed();
	time_unwinder(set_up_ours, walk_ours);
	uint64_t frames = time_unwinder(set_up_libdw, walk_libdw);
	printf("%zu %llu\n", snapshots.count, (unsigned long long)frames);
	return 0;
}
