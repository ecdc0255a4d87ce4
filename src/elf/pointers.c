#include "elf/pointers.h"

static bool find_in_relocations(const struct clew_elf *elf, uint64_t address, uint64_t size,
				clew_pointer_test *test, void *context)
{
	struct clew_elf_section section;
	if (!clew_elf_find_section(elf, ".rela.dyn", &section))
		return false;
	for (struct clew_reader r = clew_reader_at(section.bytes, 0); clew_reader_left(&r);) {
		uint64_t place = clew_read_word(&r, elf->word_size);
		clew_read_word(&r, elf->word_size); // r_info
		uint64_t addend = clew_read_word(&r, elf->word_size);
		if (place - address < size && addend && test(context, place, addend))
			return true;
	}
	return false;
}

bool clew_elf_find_pointer(const struct clew_elf *elf, uint64_t address, uint64_t size,
			   clew_pointer_test *test, void *context)
{
	struct clew_reader r = clew_reader_at(clew_bytes_slice(clew_elf_bytes_at(elf, address), 0, size), 0);
	while (clew_reader_left(&r)) {
		uint64_t place = address + r.pos, word = clew_read_word(&r, elf->word_size);
		if (word && test(context, place, word))
			return true;
	}
	return find_in_relocations(elf, address, size, test, context);
}

static bool keep_target(void *context, uint64_t place CLEW_UNUSED, uint64_t target)
{
	*(uint64_t *)context = target;
	return true;
}

uint64_t clew_elf_pointer_at(const struct clew_elf *elf, uint64_t address)
{
	uint64_t target = 0;
	clew_elf_find_pointer(elf, address, elf->word_size, keep_target, &target);
	return target;
}
