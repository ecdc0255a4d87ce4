#include "record/bpf_sampler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "io/descriptor.h"
#include "record/bpf_object.h"
#include "support/text.h"
#include "trace/perf_records.h"

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"clew_bpf_object: .incbin \"" CLEW_BPF_OBJECT "\"\n"
	"clew_bpf_object_end:\n"
	".popsection");
extern const __attribute__((visibility("hidden"))) char clew_bpf_object[], clew_bpf_object_end[];

enum {
	SMALLEST_RING = 16 << 20,
	LARGEST_USUAL_RING = 256 << 20,
	LARGEST_RING = 1 << 30,
	RING_PER_CPU = 2 << 20,
	LONGEST_RECORD = 2 * CLEW_BPF_PIECE_SIZE,
	/* Divisors of the ring's size. */
	SHARE_THAT_WAKES = 8,
	SHARE_FOR_SAMPLES = 16,
	SHARE_RELEASED_AT_ONCE = 16,
};

/** The pieces that have come for a lane's next sample. They stay in the ring. */
struct lane {
	uint32_t serial;
	unsigned long first_position;
	CLEW_VECTOR(struct clew_window) pieces;
	struct clew_bytes fields;
};

static const char *const program_names[CLEW_BPF_PROGRAM_COUNT] = {
	[CLEW_BPF_ON_SAMPLE] = "on_sample",
	[CLEW_BPF_ON_TRACEPOINT] = "on_tracepoint",
	[CLEW_BPF_ON_PROBE] = "on_probe",
	[CLEW_BPF_ON_FORK] = "on_fork",
	[CLEW_BPF_ON_WAKING] = "on_waking",
	[CLEW_BPF_ON_SWITCH] = "on_switch",
	[CLEW_BPF_ON_SHARED_SAMPLE] = "on_shared_sample",
	[CLEW_BPF_FIND_SLEEPERS] = "find_sleepers",
};

struct clew_bpf {
	struct clew_bpf_object loaded;
	volatile struct clew_bpf_shared *shared;
	struct clew_bpf_needs needs;
	int links[CLEW_BPF_PROGRAM_COUNT];
	enum clew_bpf_scope scope;
	uint32_t lanes_per_cpu;
	int servant, ring;
	size_t page_size, ring_size;
	unsigned long *released;      /**< The kernel may overwrite what lies before this position. */
	const unsigned long *written; /**< The ring's bytes start a page after it. */
	unsigned long position, mark;
	CLEW_VECTOR(struct lane) lanes;
	clew_buffer kernel_name;
};

static size_t written_size(const struct clew_bpf *bpf)
{
	// The kernel offers the ring twice in a row, so that no record wraps. One record's worth is enough.
	return bpf->page_size + bpf->ring_size + LONGEST_RECORD;
}

void clew_bpf_destroy(struct clew_bpf *bpf)
{
	if (!bpf)
		return;
	if (bpf->released)
		munmap(bpf->released, bpf->page_size);
	if (bpf->written)
		munmap((void *)bpf->written, written_size(bpf));
	if (bpf->shared)
		munmap((void *)bpf->shared, sizeof(*bpf->shared));
	for (size_t i = 0; i < CLEW_COUNT(bpf->links); i++)
		clew_fd_cleanup(&bpf->links[i]);
	clew_bpf_object_cleanup(&bpf->loaded);
	CLEW_EACH(lane, &bpf->lanes)
		CLEW_RELEASE(&lane->pieces);
	CLEW_RELEASE(&bpf->lanes);
	CLEW_RELEASE(&bpf->kernel_name);
	free(bpf);
}

static void *map_shared(int fd, size_t offset, size_t size, int access)
{
	void *memory = mmap(NULL, size, access, MAP_SHARED, fd, (off_t)offset);
	return memory == MAP_FAILED ? NULL : memory;
}

static bool run_program(int program)
{
	struct bpf_test_run_opts options = { .sz = sizeof(options) };
	return bpf_prog_test_run_opts(program, &options) == 0;
}

static struct bpf_program *find_program(const struct clew_bpf *bpf, size_t program)
{
	return bpf_object__find_program_by_name(bpf->loaded.object, program_names[program]);
}

static struct bpf_map *find_map(const struct clew_bpf *bpf, const char *name)
{
	return bpf_object__find_map_by_name(bpf->loaded.object, name);
}

static size_t choose_ring_size(size_t asked_for_each_cpu)
{
	size_t size = SMALLEST_RING, cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	while ((size < LARGEST_USUAL_RING && size / cpus < RING_PER_CPU) ||
	       (size < LARGEST_RING && size / cpus < asked_for_each_cpu))
		size *= 2;
	return size;
}

static bool attach_programs(struct clew_bpf *bpf)
{
	for (enum clew_bpf_program i = CLEW_BPF_ON_FORK; i < CLEW_BPF_PROGRAM_COUNT; i++) {
		if (!bpf->needs.programs[i])
			continue;
		int program = clew_bpf_program(bpf, i);
		bpf->links[i] = i == CLEW_BPF_FIND_SLEEPERS
					? bpf_link_create(program, 0, BPF_TRACE_ITER, NULL)
					: bpf_raw_tracepoint_open(NULL, program);
		if (bpf->links[i] < 0)
			return false;
	}
	return true;
}

static bool load_object(struct clew_bpf *bpf)
{
	// A refusal is expected of many machines. STACKCLEW_BPF_LOG shows the verifier's reasons.
	bool is_logged = getenv("STACKCLEW_BPF_LOG");
	if (!is_logged)
		libbpf_set_print(NULL);
	bpf->loaded.object =
		bpf_object__open_mem(clew_bpf_object, (size_t)(clew_bpf_object_end - clew_bpf_object), NULL);
	if (!bpf->loaded.object)
		return false;
	long cpus = sysconf(_SC_NPROCESSORS_CONF); // Unlike libbpf, this can do without /sys.
	for (size_t i = 0; i < CLEW_BPF_PROGRAM_COUNT; i++)
		bpf_program__set_autoload(find_program(bpf, i), bpf->needs.programs[i]);
	bpf->ring_size = choose_ring_size(bpf->needs.ring_size);
	bpf->lanes_per_cpu = bpf->needs.filters_tasks ? CLEW_BPF_MOST_LANES : 1;
	return bpf_map__set_max_entries(find_map(bpf, "lanes"), (uint32_t)cpus * bpf->lanes_per_cpu) == 0 &&
	       bpf_map__set_max_entries(find_map(bpf, "ring"), (uint32_t)bpf->ring_size) == 0 &&
	       clew_bpf_object_load(&bpf->loaded, is_logged);
}

struct clew_error *clew_bpf_load(struct clew_bpf_needs needs, struct clew_bpf **ret)
{
	if (sizeof(void *) < sizeof(uint64_t))
		return clew_error_new("the BPF sampler is only in a 64-bit stackclew");
	CLEW_AUTO(bpf) struct clew_bpf *bpf = CLEW_NEW(struct clew_bpf);
	bpf->needs = needs;
	memset(bpf->links, -1, sizeof(bpf->links));
	bpf->page_size = (size_t)sysconf(_SC_PAGESIZE);
	if (!load_object(bpf) || !attach_programs(bpf))
		return clew_error_os(errno, "loading the BPF program");
	bpf->servant = clew_bpf_object_program(&bpf->loaded, "serve_recorder");
	if (!run_program(bpf->servant))
		return clew_error_os(errno, "running the BPF program");
	bpf->ring = clew_bpf_object_map(&bpf->loaded, "ring");
	bpf->shared = map_shared(clew_bpf_object_map(&bpf->loaded, ".bss"), 0, sizeof(*bpf->shared),
				 PROT_READ | PROT_WRITE);
	bpf->released = map_shared(bpf->ring, 0, bpf->page_size, PROT_READ | PROT_WRITE);
	bpf->written = map_shared(bpf->ring, bpf->page_size, written_size(bpf), PROT_READ);
	if (!bpf->shared || !bpf->released || !bpf->written)
		return clew_error_os(errno, "mapping the BPF ring");
	bpf->shared->lanes_per_cpu = bpf->lanes_per_cpu;
	bpf->shared->room_for_pieces = bpf->ring_size - bpf->ring_size / SHARE_FOR_SAMPLES;
	*ret = CLEW_TAKE(bpf);
	return NULL;
}

struct clew_error *clew_bpf_watch_process(struct clew_bpf *bpf, uint32_t pid)
{
	if (!bpf->needs.filters_tasks)
		return NULL;
	bpf->scope = CLEW_BPF_NAMED_TASKS;
	CLEW_AUTO(fd) int process = (int)syscall(SYS_pidfd_open, pid, 0);
	if (process < 0 || bpf_map_update_elem(clew_bpf_object_map(&bpf->loaded, "threads"), &process,
					       &(struct clew_bpf_thread){ 0 }, BPF_ANY))
		return clew_error_os(errno, "watching process %u", pid);
	return NULL;
}

void clew_bpf_watch_cgroup(struct clew_bpf *bpf, uint64_t id)
{
	bpf->scope = CLEW_BPF_CGROUP;
	bpf->shared->cgroup_id = id;
}

void clew_bpf_watch_all(struct clew_bpf *bpf)
{
	bpf->scope = CLEW_BPF_ALL_TASKS;
}

void clew_bpf_start(struct clew_bpf *bpf)
{
	bpf->shared->scope = bpf->scope;
}

void clew_bpf_stop(struct clew_bpf *bpf)
{
	bpf->shared->scope = CLEW_BPF_NO_TASKS;
}

bool clew_bpf_find_sleepers(struct clew_bpf *bpf)
{
	// The program writes nothing here, so one read takes it through all tasks.
	CLEW_AUTO(fd) int tasks = bpf_iter_create(bpf->links[CLEW_BPF_FIND_SLEEPERS]);
	char nothing;
	return tasks >= 0 && read(tasks, &nothing, sizeof(nothing)) == 0;
}

int clew_bpf_program(const struct clew_bpf *bpf, enum clew_bpf_program program)
{
	return clew_bpf_object_program(&bpf->loaded, program_names[program]);
}

int clew_bpf_ring(const struct clew_bpf *bpf)
{
	return bpf->ring;
}

struct clew_bpf_losses clew_bpf_losses(const struct clew_bpf *bpf)
{
	return (struct clew_bpf_losses){ bpf->shared->lost_samples, bpf->shared->lost_switches,
					 bpf->shared->has_cut_stacks };
}

/* The kernel prints "name", "name [module]", or the address if it knows neither. */
static bool find_kernel_name(void *context, uint64_t address, const char **name, const char **module)
{
	struct clew_bpf *bpf = context;
	bpf->shared->address_to_name = address;
	if (!run_program(bpf->servant))
		return false;
	bpf->kernel_name.count = 0;
	clew_put_text(&bpf->kernel_name, (const char *)bpf->shared->name);
	char *rest = clew_buffer_text(&bpf->kernel_name);
	*name = strsep(&rest, " ");
	*module = rest && *rest++ == '[' ? strsep(&rest, "] ") : NULL;
	return !clew_starts_with(*name, "0x");
}

struct clew_kernel_names clew_bpf_kernel_names(struct clew_bpf *bpf)
{
	return (struct clew_kernel_names){ find_kernel_name, bpf };
}

void clew_bpf_mark(struct clew_bpf *bpf)
{
	bpf->shared->wakeup_level = bpf->ring_size / SHARE_THAT_WAKES;
	bpf->mark = __atomic_load_n(bpf->written, __ATOMIC_ACQUIRE);
}

bool clew_bpf_is_drained(const struct clew_bpf *bpf)
{
	return bpf->position == bpf->mark;
}

static void empty(struct lane *lane)
{
	lane->pieces.count = lane->fields.size = 0;
}

/** Gives the kernel back all that has been read, up to the first piece whose sample is still to come. */
static void release(struct clew_bpf *bpf)
{
	unsigned long position = bpf->position;
	CLEW_EACH(lane, &bpf->lanes) {
		// Pieces that hold back much of the ring belong to a sample for which there was no room.
		if (bpf->position - lane->first_position > bpf->ring_size / 8 * 7)
			empty(lane);
		if ((lane->pieces.count || lane->fields.size) &&
		    bpf->position - lane->first_position > bpf->position - position)
			position = lane->first_position;
	}
	__atomic_store_n(bpf->released, position, __ATOMIC_RELEASE);
}

static void read_registers(const struct clew_bpf_sample *record, struct clew_sample *ret)
{
#if defined(__x86_64__)
	const __u64 *saved = record->registers;
	const uint64_t in_perf_order[] = {
		saved[CLEW_PT_AX],  saved[CLEW_PT_BX],	saved[CLEW_PT_CX],  saved[CLEW_PT_DX],
		saved[CLEW_PT_SI],  saved[CLEW_PT_DI],	saved[CLEW_PT_BP],  saved[CLEW_PT_SP],
		saved[CLEW_PT_IP],  saved[CLEW_PT_R8],	saved[CLEW_PT_R9],  saved[CLEW_PT_R10],
		saved[CLEW_PT_R11], saved[CLEW_PT_R12], saved[CLEW_PT_R13], saved[CLEW_PT_R14],
		saved[CLEW_PT_R15],
	};
#else
	const uint64_t *in_perf_order = (const uint64_t *)record->registers;
#endif
	clew_perf_registers(CLEW_OWN_MACHINE, record->flags & CLEW_BPF_IS_32_BIT,
			    clew_perf_register_mask(CLEW_OWN_MACHINE), in_perf_order, ret);
}

static void unpack(const struct clew_bpf_sample *record, size_t size, const struct lane *lane,
		   struct clew_sample *ret)
{
	*ret = (struct clew_sample){
		.pid = record->pid,
		.tid = record->tid,
		.time_ns = record->time_ns,
		.weight = 1 + record->skipped,
		.kernel_frames = (const uint64_t *)record->kernel_frames,
		.kernel_count = (size - offsetof(struct clew_bpf_sample, kernel_frames)) / sizeof(uint64_t),
		.stack = { lane->pieces.items, lane->pieces.count, record->flags & CLEW_BPF_REACHES_TOP },
		.is_in_exec = record->flags & CLEW_BPF_IN_EXEC,
		.goroutine = record->goroutine,
	};
	if (record->flags & CLEW_BPF_HAS_REGISTERS)
		read_registers(record, ret);
}

/** Returns whether the record completes a sample. */
static bool add_to_lane(struct clew_bpf *bpf, unsigned long position, const struct clew_bpf_piece *piece,
			size_t size, struct clew_bpf_record *ret)
{
	struct lane *lane = CLEW_AT(&bpf->lanes, piece->head.lane);
	if (lane->serial != piece->head.serial) {
		lane->serial = piece->head.serial;
		lane->first_position = position;
		empty(lane);
	}
	struct clew_bytes bytes = { (const uint8_t *)(piece + 1), size - sizeof(*piece) };
	if (piece->head.kind == CLEW_BPF_PIECE)
		CLEW_PUSH(&lane->pieces, { piece->address, bytes });
	if (piece->head.kind == CLEW_BPF_FIELDS)
		lane->fields = bytes;
	if (piece->head.kind != CLEW_BPF_SAMPLE)
		return false;
	const struct clew_bpf_sample *record = (const void *)piece;
	ret->cpu = record->head.lane / bpf->lanes_per_cpu;
	ret->event_id = record->event_id;
	ret->flags = record->flags;
	ret->fields = lane->fields;
	unpack(record, size, lane, &ret->sample);
	empty(lane);
	return true;
}

bool clew_bpf_next(struct clew_bpf *bpf, struct clew_bpf_record *ret)
{
	if (bpf->position - *bpf->released > bpf->ring_size / SHARE_RELEASED_AT_ONCE)
		release(bpf);
	while (bpf->position != bpf->mark) {
		unsigned long position = bpf->position;
		const uint8_t *start =
			(const uint8_t *)bpf->written + bpf->page_size + (position & (bpf->ring_size - 1));
		uint32_t size = __atomic_load_n((const uint32_t *)start, __ATOMIC_ACQUIRE);
		if (size & BPF_RINGBUF_BUSY_BIT)
			break;
		bpf->position += (BPF_RINGBUF_HDR_SZ + size + 7) & ~7UL;
		const struct clew_bpf_piece *piece = (const void *)(start + BPF_RINGBUF_HDR_SZ);
		ret->context_switch = piece->head.kind == CLEW_BPF_SWITCH ? (const void *)piece : NULL;
		if (ret->context_switch || add_to_lane(bpf, position, piece, size, ret))
			return true;
	}
	release(bpf);
	return false;
}
