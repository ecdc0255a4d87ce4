#include "trace/perf_records.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

enum {
	NONE = CLEW_NO_SLOT,
	BRANCH_COUNTERS = 1 << 19, /**< PERF_SAMPLE_BRANCH_COUNTERS, from Linux 6.8. */
};

/* The slot of each of the kernel's registers. x86 has flags and six segment registers after ip. */
static const uint8_t x86_64_slots[] = { 0,    3,    2,	  1,	4, 5, 6,  7,  16, NONE, NONE, NONE,
					NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,	14,   15 };
static const uint8_t x86_slots[] = { 0, 3, 1, 2, 6, 7, 5, 4, 8 };

uint64_t clew_perf_register_mask(uint16_t machine)
{
	switch (machine) {
	case CLEW_EM_X86_64:
		return 0xff01ff;
	case CLEW_EM_386:
		return 0x1ff;
	case CLEW_EM_AARCH64:
		return 0x1ffffffff;
	default:
		return 0xffff;
	}
}

static uint8_t slot_of(const struct clew_arch *arch, unsigned index)
{
	if (arch == &clew_arch_x86_64)
		return index < sizeof(x86_64_slots) ? x86_64_slots[index] : NONE;
	if (arch == &clew_arch_x86)
		return index < sizeof(x86_slots) ? x86_slots[index] : NONE;
	// A 64-bit kernel keeps a 32-bit thread's pc where it keeps every other's.
	if (arch == &clew_arch_arm && index == CLEW_AARCH64_PC)
		return CLEW_ARM_PC;
	return index < arch->integer_count ? (uint8_t)index : NONE;
}

void clew_perf_registers(uint16_t machine, bool is_32_bit, uint64_t mask, const uint64_t *values,
			 struct clew_sample *sample)
{
	if (is_32_bit && (machine == CLEW_EM_X86_64 || machine == CLEW_EM_AARCH64))
		machine = machine == CLEW_EM_X86_64 ? CLEW_EM_386 : CLEW_EM_ARM;
	const struct clew_arch *arch = clew_arch_find(machine);
	sample->registers.known = 0;
	for (; arch && mask; mask &= mask - 1, values++) {
		uint8_t slot = slot_of(arch, (unsigned)__builtin_ctzll(mask));
		if (slot != NONE)
			clew_register_set(&sample->registers, slot, clew_wrap(*values, arch->word_size));
	}
	bool can_unwind = arch && clew_register_is_known(&sample->registers, arch->pc) &&
			  clew_register_is_known(&sample->registers, arch->sp);
	sample->arch = can_unwind ? arch : NULL;
}

static size_t size_of_fields(uint64_t present, uint64_t fields)
{
	return sizeof(uint64_t) * (size_t)__builtin_popcountll(present & fields);
}

uint64_t clew_perf_record_time(const struct perf_event_attr *attr, struct clew_bytes record)
{
	uint64_t type = attr->sample_type;
	bool is_sample = clew_load_u32(record.data) == PERF_RECORD_SAMPLE;
	if (!(type & PERF_SAMPLE_TIME) || (!is_sample && !attr->sample_id_all))
		return 0;
	// Other records end in their copy of a sample's fields.
	size_t offset = is_sample ? sizeof(struct perf_event_header) +
					    size_of_fields(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
									 PERF_SAMPLE_TID)
				  : record.size - size_of_fields(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
									       PERF_SAMPLE_STREAM_ID |
									       PERF_SAMPLE_CPU |
									       PERF_SAMPLE_IDENTIFIER);
	struct clew_reader r = clew_reader_at(record, offset);
	return clew_read_u64(&r);
}

uint64_t clew_perf_record_id(const struct perf_event_attr *attr, struct clew_bytes record)
{
	uint64_t type = attr->sample_type;
	bool is_sample = clew_load_u32(record.data) == PERF_RECORD_SAMPLE,
	     is_first = type & PERF_SAMPLE_IDENTIFIER;
	if (!(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) || (!is_sample && !attr->sample_id_all))
		return 0;
	size_t before = is_first ? 0
				 : size_of_fields(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
								PERF_SAMPLE_ADDR);
	size_t after = is_first ? 0 : size_of_fields(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	struct clew_reader r = clew_reader_at(record, is_sample ? sizeof(struct perf_event_header) + before
								: record.size - after - sizeof(uint64_t));
	return clew_read_u64(&r);
}

bool clew_perf_is_from_kernel(struct clew_bytes record)
{
	unsigned mode = ((const struct perf_event_header *)(const void *)record.data)->misc &
			PERF_RECORD_MISC_CPUMODE_MASK;
	return mode == PERF_RECORD_MISC_KERNEL;
}

static uint64_t read_if(struct clew_reader *r, uint64_t present)
{
	return present ? clew_read_u64(r) : 0;
}

static const uint64_t *read_words(struct clew_reader *r, uint64_t count)
{
	r->failed |= count > UINT16_MAX || r->pos % sizeof(uint64_t);
	return (const void *)clew_read_bytes(r, count * sizeof(uint64_t));
}

static size_t time_words(uint64_t format)
{
	return (size_t)__builtin_popcountll(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static size_t counter_words(uint64_t format)
{
	return 1 + (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

static void read_counters(struct clew_reader *r, uint64_t format, struct clew_perf_sample *ret)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? clew_read_u64(r) : 1;
	r->failed |= count > UINT16_MAX;
	ret->counters = read_words(r, time_words(format) + count * counter_words(format));
	ret->counter_count = ret->counters ? (size_t)count : 0;
}

/** The times stand before a group's counters, but between a lone counter's value and id. */
struct clew_perf_counter clew_perf_counter(const struct perf_event_attr *attr,
					   const struct clew_perf_sample *sample, size_t index)
{
	uint64_t format = attr->read_format;
	const uint64_t *words = sample->counters + time_words(format) + index * counter_words(format);
	return (struct clew_perf_counter){ format & PERF_FORMAT_ID ? words[1] : 0,
					   format & PERF_FORMAT_GROUP ? *words : *sample->counters };
}

static void skip_branches(struct clew_reader *r, uint64_t type)
{
	uint64_t count = clew_read_u64(r);
	read_if(r, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	read_words(r, count * (sizeof(struct perf_branch_entry) / sizeof(uint64_t)));
	read_words(r, type & BRANCH_COUNTERS ? count : 0);
}

/** A mark of its context stands before each part of a chain. */
static void read_call_chain(struct clew_reader *r, struct clew_sample *sample)
{
	uint64_t count = clew_read_u64(r);
	const uint64_t *chain = read_words(r, count);
	for (size_t mark = 0, end; chain && mark < count; mark = end) {
		for (end = mark + 1; end < count && chain[end] < (uint64_t)PERF_CONTEXT_MAX;)
			end++;
		if (chain[mark] == (uint64_t)PERF_CONTEXT_KERNEL) {
			sample->kernel_frames = chain + mark + 1;
			sample->kernel_count = end - mark - 1;
		} else if (chain[mark] == (uint64_t)PERF_CONTEXT_USER) {
			sample->user_frames = chain + mark + 1;
			sample->user_count = end - mark - 1;
		}
	}
}

static void read_user_state(struct clew_reader *r, const struct perf_event_attr *attr, uint16_t machine,
			    struct clew_perf_sample *ret)
{
	struct clew_sample *sample = &ret->sample;
	uint64_t abi = read_if(r, attr->sample_type & PERF_SAMPLE_REGS_USER);
	const uint64_t *values =
		abi ? read_words(r, (uint64_t)__builtin_popcountll(attr->sample_regs_user)) : NULL;
	if (values)
		clew_perf_registers(machine, abi == PERF_SAMPLE_REGS_ABI_32, attr->sample_regs_user, values,
				    sample);
	struct clew_reader room = clew_read_part(r, read_if(r, attr->sample_type & PERF_SAMPLE_STACK_USER));
	uint64_t copied = read_if(r, room.size);
	ret->stack.bytes = (struct clew_bytes){ room.data, (size_t)CLEW_MIN(copied, room.size) };
	ret->stack_room = room.size;
	if (!sample->arch)
		return;
	ret->stack.address = sample->registers.values[sample->arch->sp];
	sample->stack = (struct clew_stack_copy){ .parts = &ret->stack, .count = 1 };
	sample->lacks_copy = !copied && sample->kernel_count;
}

bool clew_perf_read_sample(const struct perf_event_attr *attr, uint16_t machine, struct clew_bytes record,
			   struct clew_perf_sample *ret)
{
	uint64_t type = attr->sample_type;
	struct clew_reader r = clew_reader_at(record, sizeof(struct perf_event_header));
	*ret = (struct clew_perf_sample){ .id = read_if(&r, type & PERF_SAMPLE_IDENTIFIER) };
	ret->ip = read_if(&r, type & PERF_SAMPLE_IP);
	uint64_t task = read_if(&r, type & PERF_SAMPLE_TID);
	ret->sample.pid = (uint32_t)task;
	ret->sample.tid = (uint32_t)(task >> 32);
	ret->sample.time_ns = read_if(&r, type & PERF_SAMPLE_TIME);
	read_if(&r, type & PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		ret->id = clew_read_u64(&r);
	clew_read_bytes(&r, size_of_fields(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	ret->period = read_if(&r, type & PERF_SAMPLE_PERIOD);
	if (type & PERF_SAMPLE_READ)
		read_counters(&r, attr->read_format, ret);
	if (type & PERF_SAMPLE_CALLCHAIN)
		read_call_chain(&r, &ret->sample);
	if (type & PERF_SAMPLE_RAW) {
		struct clew_reader raw = clew_read_part(&r, clew_read_u32(&r));
		ret->raw = (struct clew_bytes){ raw.data, raw.size };
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&r, attr->branch_sample_type);
	read_user_state(&r, attr, machine, ret);
	return !r.failed;
}

size_t clew_perf_copy_record(const struct perf_event_attr *attr, struct clew_bytes record, void *to)
{
	struct clew_perf_sample parsed;
	if (clew_load_u32(record.data) != PERF_RECORD_SAMPLE || (uintptr_t)record.data % sizeof(uint64_t) ||
	    !clew_perf_read_sample(attr, 0, record, &parsed) ||
	    parsed.stack_room - parsed.stack.bytes.size < 2 * sizeof(uint64_t)) {
		memcpy(to, record.data, record.size);
		return record.size;
	}
	// The room's size stands before it, and the size of its used part after it.
	uint64_t used = parsed.stack.bytes.size, room = used - used % sizeof(used) + sizeof(used);
	size_t start = (size_t)(parsed.stack.bytes.data - record.data),
	       size = start + (size_t)room + sizeof(used);
	memcpy(to, record.data, start + (size_t)room);
	memcpy((char *)to + start - sizeof(room), &room, sizeof(room));
	memcpy((char *)to + start + room, &used, sizeof(used));
	((struct perf_event_header *)to)->size = (uint16_t)size;
	return size;
}

bool clew_perf_read_mapping(struct clew_bytes record, struct clew_mapping *ret)
{
	const struct perf_event_header *header = (const void *)record.data;
	struct clew_reader body = clew_reader_at(record, sizeof(*header)), *r = &body;
	struct clew_mapping mapping = { .pid = clew_read_u32(r) };
	clew_read_u32(r); // tid
	mapping.start = clew_read_u64(r);
	mapping.size = clew_read_u64(r);
	mapping.file_offset = clew_read_u64(r);
	bool is_code = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (header->type == PERF_RECORD_MMAP2) {
		enum {
			IDENTITY_SIZE = 24,
			BUILD_ID_OFFSET = 4
		};
		struct clew_reader identity = clew_read_part(r, IDENTITY_SIZE);
		if (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
			mapping.build_id =
				clew_bytes_slice((struct clew_bytes){ identity.data, identity.size },
						 BUILD_ID_OFFSET, clew_read_u8(&identity));
		} else {
			uint32_t major = clew_read_u32(&identity);
			mapping.device = makedev(major, clew_read_u32(&identity));
			mapping.inode = clew_read_u64(&identity);
			mapping.generation = clew_read_u64(&identity);
		}
		// perf gives no protection for the mappings of the kernel that it makes up.
		is_code = clew_read_u32(r) & PROT_EXEC || clew_perf_is_from_kernel(record);
		clew_read_u32(r); // flags
	}
	mapping.path = clew_read_string(r);
	*ret = mapping;
	return !r->failed && is_code;
}

static void apply_name(struct clew_trace *trace, const struct perf_event_header *header,
		       struct clew_reader *r)
{
	uint32_t pid = clew_read_u32(r), tid = clew_read_u32(r);
	const char *name = clew_read_string(r);
	if (r->failed)
		return;
	if (header->misc & PERF_RECORD_MISC_COMM_EXEC)
		clew_trace_exec(trace, pid, name);
	else
		clew_trace_rename(trace, pid, tid, name);
}

static void apply_task(struct clew_trace *trace, const struct perf_event_header *header,
		       struct clew_reader *r)
{
	uint32_t pid = clew_read_u32(r), parent_pid = clew_read_u32(r);
	uint32_t tid = clew_read_u32(r), parent_tid = clew_read_u32(r);
	uint64_t time_ns = clew_read_u64(r);
	if (r->failed)
		return;
	if (header->type == PERF_RECORD_FORK)
		clew_trace_fork(trace, pid, tid, parent_pid, parent_tid);
	else
		clew_trace_exit(trace, tid, time_ns);
}

void clew_perf_apply_record(struct clew_trace *trace, struct clew_bytes record)
{
	const struct perf_event_header *header = (const void *)record.data;
	struct clew_reader r = clew_reader_at(record, sizeof(*header));
	struct clew_mapping mapping;
	switch (header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (clew_perf_read_mapping(record, &mapping))
			clew_trace_map(trace, &mapping);
		break;
	case PERF_RECORD_COMM:
		apply_name(trace, header, &r);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		apply_task(trace, header, &r);
		break;
	default:
		break;
	}
}
