#include "formats/core_file.h"

#include <elf.h>
#include <signal.h>

#include "io/input.h"
#include "io/mapping.h"

/** Offsets in the kernel's elf_prstatus, elf_prpsinfo and siginfo_t. */
static const struct layout {
	uint8_t signal, tid, registers, pid, name, fault_address;
} layout_32 = { 12, 24, 72, 12, 28, 12 }, layout_64 = { 12, 32, 112, 24, 40, 16 };

static struct clew_error *map_contents(const char *path, struct clew_bytes *ret)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	CLEW_TRY(clew_input_open(path, &input));
	struct clew_bytes head = clew_input_peek(input, SELFMAG);
	bool is_elf = head.size >= SELFMAG && memcmp(head.data, ELFMAG, SELFMAG) == 0;
	if (is_elf)
		CLEW_TRY(clew_input_make_seekable(input));
	if (input->error)
		return CLEW_TAKE(input->error);
	if (is_elf)
		return clew_map_file(input->fd, ret);
	return head.size ? clew_error_new("not a core dump, plain or packed by gzip, zstd, xz or lz4")
			 : clew_error_new("it is empty; 'ulimit -c unlimited' lets a program write its core");
}

static uint64_t field_at(struct clew_bytes note, size_t offset, unsigned size)
{
	struct clew_reader r = clew_reader_at(note, offset);
	return size == sizeof(uint16_t) ? clew_read_u16(&r) : clew_read_word(&r, size);
}

static void read_thread(struct clew_core *core, const struct layout *at, struct clew_bytes note)
{
	struct clew_core_thread thread = { .tid = (uint32_t)field_at(note, at->tid, sizeof(uint32_t)) };
	struct clew_bytes set = clew_bytes_slice(note, at->registers, clew_user_registers_size(core->arch));
	if (!clew_user_registers_read(core->arch, set, &thread.registers))
		return;
	// A debugger that dumps a healthy process notes the signal with which it stopped it.
	int signal = (int)field_at(note, at->signal, sizeof(uint16_t));
	if (!core->threads.count && signal != SIGSTOP)
		core->signal.number = signal;
	CLEW_PUSH(&core->threads, thread);
}

static void read_signal(struct clew_core *core, const struct layout *at, struct clew_bytes note)
{
	int signal = (int)field_at(note, offsetof(siginfo_t, si_signo), sizeof(int));
	int code = (int)field_at(note, offsetof(siginfo_t, si_code), sizeof(int));
	bool is_fault = (signal == SIGSEGV || signal == SIGBUS) && code > 0 && code != SI_KERNEL;
	if (core->threads.count == 1 && signal == core->signal.number && is_fault) {
		core->signal.has_address = true;
		core->signal.address = field_at(note, at->fault_address, core->arch->word_size);
	}
}

static void read_process(struct clew_core *core, const struct layout *at, struct clew_bytes note)
{
	core->pid = (uint32_t)field_at(note, at->pid, sizeof(uint32_t));
	struct clew_bytes name = clew_bytes_slice(note, at->name, sizeof(core->name) - 1);
	if (name.size)
		memcpy(core->name, name.data, name.size);
}

/** The part of a segment that the file still has. */
static struct clew_bytes contents_of(const struct clew_core *core, const struct clew_elf_segment *segment)
{
	struct clew_reader r = clew_reader_at(core->elf.file, segment->offset);
	return clew_bytes_slice(core->elf.file, segment->offset,
				CLEW_MIN(segment->file_size, (uint64_t)clew_reader_left(&r)));
}

static void read_notes(struct clew_core *core, const struct clew_elf_segment *segment)
{
	static const char owner[] = "CORE";
	const struct layout *at = core->arch->word_size == 8 ? &layout_64 : &layout_32;
	struct clew_reader notes = clew_reader_at(contents_of(core, segment), 0);
	for (struct clew_elf_note note; clew_elf_next_note(&notes, sizeof(uint32_t), &note);) {
		if (note.owner.size != sizeof(owner) || memcmp(note.owner.data, owner, sizeof(owner)) != 0)
			continue;
		if (note.type == NT_PRSTATUS)
			read_thread(core, at, note.contents);
		else if (note.type == NT_SIGINFO)
			read_signal(core, at, note.contents);
		else if (note.type == NT_PRPSINFO)
			read_process(core, at, note.contents);
		else if (note.type == NT_AUXV)
			core->auxiliary_vector = note.contents;
		else if (note.type == NT_FILE)
			core->mapped_files = note.contents;
	}
}

static int compare_segments(const void *first, const void *second)
{
	const struct clew_elf_segment *a = first, *b = second;
	return CLEW_COMPARE(a->address, b->address);
}

static void read_segments(struct clew_core *core)
{
	bool has_notes = false;
	for (size_t i = 0; i < core->elf.segments.count; i++) {
		struct clew_elf_segment segment = clew_elf_segment(&core->elf, i);
		if (segment.file_size)
			core->full_size = CLEW_MAX(core->full_size, segment.offset + segment.file_size);
		if (segment.type == PT_LOAD)
			CLEW_PUSH(&core->segments, segment);
		if (segment.type == PT_NOTE && !has_notes)
			read_notes(core, &segment);
		has_notes |= segment.type == PT_NOTE;
	}
	CLEW_SORT(&core->segments, compare_segments);
}

struct clew_error *clew_core_open(const char *path, struct clew_core *ret)
{
	CLEW_TRY(map_contents(path, &ret->elf.file));
	if (!clew_elf_open(ret->elf.file, &ret->elf))
		return clew_error_new("its ELF header is cut short, damaged or big-endian");
	if (ret->elf.type != ET_CORE)
		return clew_error_new(
			"it is a program or a library, and not a core dump; the core comes first");
	ret->arch = clew_arch_find(ret->elf.machine);
	if (!ret->arch || ret->arch->word_size != ret->elf.word_size)
		return clew_error_new("it is of ELF machine %u; x86, AArch64 and ARM are known",
				      ret->elf.machine);
	read_segments(ret);
	if (ret->threads.count) {
		ret->pid = ret->pid ? ret->pid : ret->threads.items[0].tid;
		return NULL;
	}
	if (ret->full_size > ret->elf.file.size || !ret->elf.segments.count)
		return clew_error_new("it is cut short after %zu bytes, before the threads' registers",
				      ret->elf.file.size);
	return clew_error_new("it holds no thread's registers");
}

void clew_core_cleanup(struct clew_core *core)
{
	clew_unmap_file(core->elf.file);
	CLEW_RELEASE(&core->segments);
	CLEW_RELEASE(&core->threads);
}

const struct clew_elf_segment *clew_core_segment_at(const struct clew_core *core, uint64_t address)
{
	size_t after = CLEW_UPPER_BOUND(core->segments.items, core->segments.count, address, address);
	const struct clew_elf_segment *segment = after ? &core->segments.items[after - 1] : NULL;
	return segment && address - segment->address < segment->memory_size ? segment : NULL;
}

struct clew_bytes clew_core_bytes_at(const struct clew_core *core, uint64_t address)
{
	const struct clew_elf_segment *segment = clew_core_segment_at(core, address);
	if (!segment)
		return (struct clew_bytes){ 0 };
	struct clew_bytes contents = contents_of(core, segment);
	uint64_t skipped = address - segment->address;
	return clew_bytes_slice(contents, skipped, contents.size - skipped);
}

static enum clew_outcome find_memory(void *core, uint64_t address, struct clew_window *ret)
{
	const struct clew_elf_segment *segment = clew_core_segment_at(core, address);
	if (!segment)
		return CLEW_UNREADABLE;
	*ret = (struct clew_window){ segment->address, contents_of(core, segment) };
	return clew_window_holds(ret, address, 1) ? CLEW_OK : CLEW_NOT_COPIED;
}

struct clew_memory clew_core_memory(const struct clew_core *core)
{
	return (struct clew_memory){ .find = find_memory, .context = (void *)core };
}

uint64_t clew_core_auxiliary(const struct clew_core *core, uint64_t type)
{
	for (struct clew_reader r = clew_reader_at(core->auxiliary_vector, 0); clew_reader_left(&r);) {
		uint64_t found = clew_read_word(&r, core->arch->word_size);
		uint64_t value = clew_read_word(&r, core->arch->word_size);
		if (found == type)
			return value;
	}
	return 0;
}
