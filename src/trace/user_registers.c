#include "trace/user_registers.h"

enum {
	NONE = CLEW_NO_SLOT,
	X86_64_FS_BASE = 21,
	X86_64_GO_SLOT = 14,
	AARCH64_GO_SLOT = 28,
	ARM_GO_SLOT = 10,
};

/* The slot of each member of struct user_regs_struct. ARM's are in the order of their slots. */
static const uint8_t x86_64_slots[] = { 15,   14, 13,	12,   6,    3,	  11,	10,   9,
					8,    0,  2,	1,    4,    5,	  NONE, 16,   NONE,
					NONE, 7,  NONE, NONE, NONE, NONE, NONE, NONE, NONE };
static const uint8_t x86_slots[] = {
	3, 1, 2, 6, 7, 5, 0, NONE, NONE, NONE, NONE, NONE, 8, NONE, NONE, 4, NONE
};

static size_t word_count(const struct clew_arch *arch)
{
	if (arch == &clew_arch_x86_64 || arch == &clew_arch_x86)
		return arch == &clew_arch_x86 ? sizeof(x86_slots) : sizeof(x86_64_slots);
	// The status register follows, and on ARM a system call's first argument too.
	return arch->integer_count + (arch == &clew_arch_arm ? 2U : 1U);
}

static uint8_t slot_of(const struct clew_arch *arch, size_t index)
{
	if (arch == &clew_arch_x86_64 || arch == &clew_arch_x86)
		return arch == &clew_arch_x86 ? x86_slots[index] : x86_64_slots[index];
	return index < arch->integer_count ? (uint8_t)index : NONE;
}

size_t clew_user_registers_size(const struct clew_arch *arch)
{
	return word_count(arch) * arch->word_size;
}

bool clew_user_registers_read(const struct clew_arch *arch, struct clew_bytes set,
			      struct clew_user_registers *ret)
{
	struct clew_reader r = clew_reader_at(set, 0);
	ret->arch = arch;
	for (size_t i = 0; i < word_count(arch); i++)
		ret->words[i] = clew_read_word(&r, arch->word_size);
	return !r.failed;
}

void clew_user_registers_fill(const struct clew_user_registers *user, struct clew_sample *sample)
{
	sample->arch = user->arch;
	sample->registers.known = 0;
	for (size_t i = 0; i < word_count(user->arch); i++) {
		uint8_t slot = slot_of(user->arch, i);
		if (slot != NONE)
			clew_register_set(&sample->registers, slot, user->words[i]);
	}
}

struct go_reader {
	struct clew_memory memory;
	unsigned word_size;
};

static uint64_t read_go_field(void *context, uint64_t address, uint64_t index)
{
	struct go_reader *reader = context;
	uint64_t value;
	return clew_memory_read(&reader->memory, address + index * reader->word_size, reader->word_size,
				&value) == CLEW_OK
		       ? value
		       : 0;
}

void clew_user_registers_find_goroutine(const struct clew_user_registers *user, struct clew_sample *sample)
{
	const struct clew_arch *arch = user->arch;
	if (arch == &clew_arch_x86)
		return;
	struct clew_go_memory memory = { read_go_field,
					 &(struct go_reader){ *sample->memory, arch->word_size } };
	uint64_t g0 = 0;
	// C code uses the register, but leaves the word below the thread pointer.
	if (arch == &clew_arch_x86_64)
		g0 = clew_go_find_g0(memory,
				     clew_go_field(memory, user->words[X86_64_FS_BASE] - arch->word_size, 0));
	size_t slot = arch == &clew_arch_x86_64 ? X86_64_GO_SLOT
		      : arch == &clew_arch_arm	? ARM_GO_SLOT
						: AARCH64_GO_SLOT;
	g0 = g0 ? g0 : clew_go_find_g0(memory, sample->registers.values[slot]);
	if (!g0)
		return;
	struct clew_go_search search = { .g0 = g0, .m = clew_go_field(memory, g0, CLEW_G_M) };
	for (size_t i = 0; i < CLEW_M_FIELDS_TO_TRY && !clew_go_try_field(memory, &search, i); i++)
		continue;
	sample->goroutine = clew_go_describe(memory, &search);
}
