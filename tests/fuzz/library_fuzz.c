/* libstackclew's walk, through an ELF file that is also the stack. */
#include <stackclew/stackclew.h>

#include "fuzz.h"
#include "support/buffer.h"

enum {
	CACHE_ENTRIES = 16,
	MOST_FRAMES = 8,
};

static void walk_from(const struct clew_unwinder *unwinder, const struct clew_arch *arch, uint64_t pc,
		      const fuzz_addresses *addresses)
{
	// A stack of return addresses makes walks longer than one frame.
	CLEW_AUTO(vector) clew_buffer stack = { 0 };
	CLEW_EACH(address, addresses)
		clew_put(&stack, address, arch->word_size);
	struct fuzz_thread thread = fuzz_thread(arch, (struct clew_bytes){ 0 });
	struct clew_snapshot snapshot = { sizeof(snapshot), .known_registers = thread.registers.known,
					  .stack = stack.items, .stack_address = thread.memory.window.address,
					  .stack_size = stack.count };
	for (size_t slot = 0; slot < arch->integer_count; slot++)
		snapshot.registers[slot] = thread.registers.values[slot];
	snapshot.registers[arch->sp] = snapshot.stack_address;
	snapshot.registers[arch->pc] = pc;
	struct clew_unwound_frame frames[MOST_FRAMES];
	size_t count = 0;
	fuzz_touch(clew_verdict_text(clew_unwinder_walk(unwinder, &snapshot, frames, MOST_FRAMES, &count)));
	if (count > MOST_FRAMES)
		abort();
}

void fuzz(struct clew_bytes input)
{
	struct clew_elf elf;
	const struct clew_arch *arch = clew_elf_open(input, &elf) ? clew_arch_find(elf.machine) : NULL;
	if (!arch)
		return;
	struct clew_unwinder_options options = { sizeof(options), elf.machine, CACHE_ENTRIES };
	struct clew_unwinder *unwinder = clew_unwinder_create(&options);
	struct clew_mapped_module module = { sizeof(module), .end = input.size, .image = input.data,
					     .image_size = input.size };
	CLEW_AUTO(vector) fuzz_addresses addresses = fuzz_code_addresses(&elf);
	if (clew_unwinder_add(unwinder, &module) == 0) {
		CLEW_EACH(address, &addresses)
			walk_from(unwinder, arch, *address, &addresses);
	}
	clew_unwinder_destroy(unwinder);
}
