/*
 * Prints this program's own stack with libstackclew, on x86-64. A profiler does the same with the
 * registers and the stack copy of a sample.
 *
 *     cc own_stack.c -lstackclew
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <stackclew/stackclew.h>

enum {
	MOST_MODULES = 64,
	MOST_FRAMES = 64
};

static char paths[MOST_MODULES][256];
static uint64_t stack_top;

static void add_file(struct clew_unwinder *unwinder, struct clew_mapped_module *module)
{
	int fd = open(paths[module->tag], O_RDONLY);
	if (fd < 0)
		return;
	module->image_size = (size_t)lseek(fd, 0, SEEK_END);
	module->image = mmap(NULL, module->image_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (module->image != MAP_FAILED)
		clew_unwinder_add(unwinder, module);
}

static void add_own_mappings(struct clew_unwinder *unwinder)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	struct clew_mapped_module module = { .size = sizeof(module), .tag = 1 };
	char line[512], access[5];
	while (maps && module.tag < MOST_MODULES && fgets(line, sizeof(line), maps)) {
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %255[^\n]", &module.start,
			   &module.end, access, &module.file_offset, paths[module.tag]) != 5)
			continue;
		if (strcmp(paths[module.tag], "[stack]") == 0)
			stack_top = module.end;
		if (access[2] == 'x') {
			add_file(unwinder, &module);
			module.tag++;
		}
	}
	if (maps)
		fclose(maps);
}

static __attribute__((noinline)) enum clew_verdict print_stack(const struct clew_unwinder *unwinder)
{
	enum {
		RBX = 3,
		RBP = 6,
		RSP = 7,
		RIP = 16
	};
	ucontext_t here;
	getcontext(&here);
	const greg_t *saved = here.uc_mcontext.gregs;
	struct clew_snapshot snapshot = {
		.size = sizeof(snapshot),
		.registers = { [RBX] = (uint64_t)saved[REG_RBX],
			       [RBP] = (uint64_t)saved[REG_RBP],
			       [RSP] = (uint64_t)saved[REG_RSP],
			       [RIP] = (uint64_t)saved[REG_RIP] },
		.known_registers = 1 << RBX | 1 << RBP | 1 << RSP | 1 << RIP,
		.pc_is_return = true,
		// The callers' frames hold still, so the stack can serve as its own copy.
		.stack = (const void *)saved[REG_RSP],
		.stack_address = (uint64_t)saved[REG_RSP],
		.stack_size = stack_top - (uint64_t)saved[REG_RSP],
	};
	struct clew_unwound_frame frames[MOST_FRAMES];
	size_t count;
	enum clew_verdict verdict = clew_unwinder_walk(unwinder, &snapshot, frames, MOST_FRAMES, &count);
	for (size_t i = 0; i < count; i++)
		printf("%#" PRIx64 " %s\n", frames[i].pc, paths[frames[i].tag]);
	printf("verdict: %s\n", clew_verdict_text(verdict));
	return verdict;
}

int main(void)
{
	struct clew_unwinder_options options = { .size = sizeof(options), .machine = EM_X86_64 };
	struct clew_unwinder *unwinder = clew_unwinder_create(&options);
	if (!unwinder)
		return 1;
	add_own_mappings(unwinder);
	enum clew_verdict verdict = print_stack(unwinder);
	clew_unwinder_destroy(unwinder);
	return verdict != CLEW_VERDICT_ROOT;
}
