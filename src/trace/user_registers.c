#include "trace/user_registers.h"

enum {
	NONE = CLEW_NO_SLOT,
	X86_64_FS_BASE = 21,
	X86_64_GO_SLOT = 14,
	AARCH64_GO_SLOT = 28,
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

static uint64_t word_at(void *memory, uint64_t address)
{
	uint64_t value;
	return clew_memory_read(memory, address, sizeof(value), &value) == CLEW_OK ? value : 0;
}

void clew_user_registers_find_goroutine(const struct clew_user_registers *user, struct clew_sample *sample)
{
	if (user->arch->word_size != sizeof(uint64_t))
		return;
	struct clew_memory copy = *sample->memory;
	struct clew_go_memory memory = { word_at, &copy };
	bool is_x86 = user->arch == &clew_arch_x86_64;
	uint64_t g0 =
		is_x86 ? clew_go_find_g0(memory, word_at(&copy, user->words[X86_64_FS_BASE] - sizeof(g0)))
		       : 0;
	if (!g0)
		g0 = clew_go_find_g0(memory,
				     sample->registers.values[is_x86 ? X86_64_GO_SLOT : AARCH64_GO_SLOT]);
	if (!g0)
		return;
	struct clew_go_search search = { .g0 = g0, .m = word_at(&copy, g0 + CLEW_G_M) };
	for (size_t i = 0; i < CLEW_M_FIELDS_TO_TRY && !clew_go_try_field(memory, &search, i); i++)
		continue;
	sample->goroutine = clew_go_describe(memory, &search);
}
