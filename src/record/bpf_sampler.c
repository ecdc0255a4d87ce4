#include "record/bpf_sampler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/bpf/records.h"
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
	LARGEST_RING = 256 << 20,
	RING_PER_CPU = 2 << 20,
	LONGEST_RECORD = 2 * CLEW_BPF_PIECE_SIZE,
};

/** The pieces that have come for a lane's next sample. They stay in the ring. */
struct lane {
	uint32_t serial;
	unsigned long first_position;
	CLEW_VECTOR(struct clew_window) pieces;
};

struct clew_bpf {
	struct bpf_object *object;
	volatile struct clew_bpf_shared *shared;
	int program, namer, ring;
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
	bpf_object__close(bpf->object);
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

static int program_fd(const struct clew_bpf *bpf, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(bpf->object, name));
}

static bool run_program(int program)
{
	struct bpf_test_run_opts options = { .sz = sizeof(options) };
	return bpf_prog_test_run_opts(program, &options) == 0;
}

static bool load_object(struct clew_bpf *bpf)
{
	// A refusal is expected of many machines. STACKCLEW_BPF_LOG shows the verifier's reasons.
	if (!getenv("STACKCLEW_BPF_LOG"))
		libbpf_set_print(NULL);
	bpf->object =
		bpf_object__open_mem(clew_bpf_object, (size_t)(clew_bpf_object_end - clew_bpf_object), NULL);
	int cpus = libbpf_num_possible_cpus();
	if (!bpf->object || cpus < 0)
		return false;
	bpf->ring_size = SMALLEST_RING;
	while (bpf->ring_size < LARGEST_RING &&
	       bpf->ring_size / RING_PER_CPU < (size_t)sysconf(_SC_NPROCESSORS_ONLN))
		bpf->ring_size *= 2;
	return bpf_map__set_max_entries(bpf_object__find_map_by_name(bpf->object, "lanes"), (uint32_t)cpus) ==
		       0 &&
	       bpf_map__set_max_entries(bpf_object__find_map_by_name(bpf->object, "ring"),
					(uint32_t)bpf->ring_size) == 0 &&
	       bpf_object__load(bpf->object) == 0;
}

struct clew_error *clew_bpf_load(struct clew_bpf **ret)
{
	CLEW_AUTO(bpf) struct clew_bpf *bpf = CLEW_NEW(struct clew_bpf);
	bpf->page_size = (size_t)sysconf(_SC_PAGESIZE);
	if (!load_object(bpf) || !run_program(program_fd(bpf, "note_namespace")))
		return clew_error_os(errno, "loading the BPF program");
	bpf->program = program_fd(bpf, "on_sample");
	bpf->namer = program_fd(bpf, "name_address");
	bpf->ring = bpf_object__find_map_fd_by_name(bpf->object, "ring");
	bpf->shared = map_shared(bpf_object__find_map_fd_by_name(bpf->object, ".bss"), 0,
				 sizeof(*bpf->shared), PROT_READ | PROT_WRITE);
	bpf->released = map_shared(bpf->ring, 0, bpf->page_size, PROT_READ | PROT_WRITE);
	bpf->written = map_shared(bpf->ring, bpf->page_size, written_size(bpf), PROT_READ);
	if (!bpf->shared || !bpf->released || !bpf->written)
		return clew_error_os(errno, "mapping the BPF ring");
	*ret = CLEW_TAKE(bpf);
	return NULL;
}

int clew_bpf_program(const struct clew_bpf *bpf)
{
	return bpf->program;
}

int clew_bpf_ring(const struct clew_bpf *bpf)
{
	return bpf->ring;
}

uint64_t clew_bpf_lost_samples(const struct clew_bpf *bpf)
{
	return bpf->shared->lost_samples;
}

/* The kernel prints "name", "name [module]", or the address if it knows neither. */
static bool find_kernel_name(void *context, uint64_t address, const char **name, const char **module)
{
	struct clew_bpf *bpf = context;
	bpf->shared->address_to_name = address;
	if (!run_program(bpf->namer))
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
	bpf->mark = __atomic_load_n(bpf->written, __ATOMIC_ACQUIRE);
}

bool clew_bpf_is_drained(const struct clew_bpf *bpf)
{
	return bpf->position == bpf->mark;
}

/** Gives the kernel back all that has been read, up to the first piece whose sample is still to come. */
static void release(struct clew_bpf *bpf)
{
	unsigned long position = bpf->position;
	CLEW_EACH(lane, &bpf->lanes) {
		// Pieces that hold back much of the ring belong to a sample for which there was no room.
		if (bpf->position - lane->first_position > bpf->ring_size / 8 * 7)
			lane->pieces.count = 0;
		if (lane->pieces.count && bpf->position - lane->first_position > bpf->position - position)
			position = lane->first_position;
	}
	__atomic_store_n(bpf->released, position, __ATOMIC_RELEASE);
}

static void unpack(const struct clew_bpf_sample *record, size_t size, struct lane *lane,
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
		.goroutine = { record->goroutine.low, record->goroutine.high, record->goroutine.sp,
			       record->goroutine.pc },
	};
	if (record->flags & CLEW_BPF_HAS_REGISTERS)
		clew_perf_registers(CLEW_OWN_MACHINE, record->flags & CLEW_BPF_IS_32_BIT,
				    clew_perf_register_mask(CLEW_OWN_MACHINE),
				    (const uint64_t *)record->registers, ret);
	lane->pieces.count = 0;
}

bool clew_bpf_next(struct clew_bpf *bpf, struct clew_bpf_sampled *ret)
{
	if (bpf->position - *bpf->released > bpf->ring_size / 16)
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
		struct lane *lane = CLEW_AT(&bpf->lanes, piece->head.lane);
		if (lane->serial != piece->head.serial) {
			lane->serial = piece->head.serial;
			lane->first_position = position;
			lane->pieces.count = 0;
		}
		if (piece->head.is_sample) {
			const struct clew_bpf_sample *record = (const void *)piece;
			ret->cpu = record->head.lane;
			ret->event_id = record->event_id;
			unpack(record, size, lane, &ret->sample);
			return true;
		}
		CLEW_PUSH(&lane->pieces,
			  { piece->address, { (const uint8_t *)(piece + 1), size - sizeof(*piece) } });
	}
	release(bpf);
	return false;
}
