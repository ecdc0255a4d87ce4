/*
 * LD_PRELOAD=libqemu_oracle.so qemu-ARCH -U LD_PRELOAD -singlestep -d cpu,nochain,strace -D NAME.steps ...
 * judges an AArch64 or ARM program, and reports in NAME.steps.
 *
 * It takes the place of qemu's log, which gets the registers before each instruction. So it runs on the
 * thread that it judges, under the log's lock. qemu's gdb stub is much slower, and cannot step threads.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <unistd.h>

#include "judge.h"
#include "support/text.h"
#include "trace/procfs.h"

enum {
	PSR_THUMB = 0x20,
	NOP_SIZE = 4,
};

extern uintptr_t guest_base; // qemu's

static struct judge judge;

/** The host's mappings of the program's code are not executable, so they are added as they are met. */
static void map_code_at(uint64_t address)
{
	CLEW_EACH(region, &judge.space.regions) {
		if (address >= region->start && address < region->end)
			return;
	}
	CLEW_AUTO(vector) clew_buffer maps = { 0 };
	clew_read_proc_file((uint32_t)getpid(), "maps", &maps);
	for (char *rest = maps.items, *line; (line = strsep(&rest, "\n"));) {
		uint64_t start, end, offset;
		int path_at;
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %*s %n", &start, &end, &offset,
			   &path_at) != 3 ||
		    address + guest_base - start >= end - start)
			continue;
		struct clew_mapping mapping = { .start = start - guest_base,
						.size = end - start,
						.file_offset = offset,
						.path = line + path_at };
		// qemu's signal trampoline starts its page. The kernel's has a nop before it.
		if (clew_mapping_is_anonymous(&mapping)) {
			uint8_t *copy = CLEW_NEW_ARRAY(uint8_t, mapping.size += NOP_SIZE);
			memcpy(copy + NOP_SIZE, (const void *)start, end - start);
			mapping.start -= NOP_SIZE;
			mapping.image = (struct clew_bytes){ copy, mapping.size };
		}
		clew_address_space_map(&judge.space, &mapping);
	}
}

static uint64_t next_value(const char **text)
{
	return strtoull(strchr(*text, '=') + 1, (char **)text, 16);
}

/** " PC=... X00=... SP=..." or "R00=... R15=... PSR=..." */
static struct clew_registers read_registers(const struct clew_arch *arch, const char *text)
{
	struct clew_registers now = { clew_slot_bit(arch->integer_count) - 1, { 0 } };
	if (arch == &clew_arch_aarch64)
		now.values[arch->pc] = next_value(&text);
	for (size_t slot = 0; slot < arch->pc; slot++)
		now.values[slot] = next_value(&text);
	if (arch == &clew_arch_arm) {
		now.values[arch->pc] = next_value(&text);
		now.values[arch->pc] |= (next_value(&text) & PSR_THUMB) != 0;
	}
	return now;
}

static void take_step(struct thread *thread, const struct clew_arch *arch, const char *text)
{
	struct clew_registers now = read_registers(arch, text);
	judge.space.arch = arch;
	judge.host_offset = guest_base;
	map_code_at(now.values[arch->pc]);
	if (thread->has_entered_handler)
		map_code_at(now.values[link_slot(arch)]);
	judge_step(&judge, thread, &now);
	thread->has_entered_handler = false;
}

static ssize_t read_log(void *cookie CLEW_UNUSED, const char *bytes, size_t size)
{
	static _Thread_local struct thread thread;
	if (!thread.id)
		thread.id = gettid();
	CLEW_AUTO(free) char *text = strndup(bytes, size);
	if (clew_starts_with(text, " PC="))
		take_step(&thread, &clew_arch_aarch64, text);
	else if (clew_starts_with(text, "R00="))
		take_step(&thread, &clew_arch_arm, text);
	else if (clew_starts_with(text, "--- SIG"))
		thread.has_entered_handler = true;
	else if (strstr(text, "exit_group("))
		judge_finish(&judge);
	return (ssize_t)size;
}

__attribute__((visibility("default"))) FILE *fopen64(const char *filename, const char *modes)
{
	__typeof__(fopen64) *libc_fopen = dlsym(RTLD_NEXT, "fopen64");
	FILE *file = libc_fopen(filename, modes);
	if (!file || !clew_ends_with(filename, ".steps"))
		return file;
	judge_start(&judge, false, file);
	return fopencookie(NULL, modes, (cookie_io_functions_t){ .write = read_log });
}
