#include "elf/elf.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "io/mapping.h"
#include "support/memory.h"
#include "testing.h"

static const struct small_file {
	Elf32_Ehdr header;
	Elf32_Phdr segments[2];
	Elf32_Shdr sections[2];
	Elf32_Nhdr note;
	char owner[4], id[4], names[8];
} small = {
	.header = { .e_ident = "\177ELF\1\1\1",
		    .e_machine = EM_ARM,
		    .e_entry = 0x8001,
		    .e_phoff = offsetof(struct small_file, segments),
		    .e_phentsize = sizeof(Elf32_Phdr),
		    .e_phnum = PN_XNUM,
		    .e_shoff = offsetof(struct small_file, sections),
		    .e_shentsize = sizeof(Elf32_Shdr),
		    .e_shstrndx = SHN_XINDEX },
	.segments = { { .p_type = PT_LOAD, .p_vaddr = 0x8000, .p_filesz = sizeof(small), .p_flags = PF_X },
		      { .p_type = PT_NOTE, .p_offset = offsetof(struct small_file, note), .p_filesz = 20 } },
	.sections = { { .sh_size = 2, .sh_link = 1, .sh_info = 2 },
		      { .sh_name = 1,
			.sh_type = SHT_STRTAB,
			.sh_offset = offsetof(struct small_file, names),
			.sh_size = 8 } },
	.note = { 4, 3, NT_GNU_BUILD_ID },
	.owner = "GNU",
	.id = "abc",
	.names = "\0.names",
};

TEST(a_32_bit_file_with_its_counts_in_section_0_is_read)
{
	struct clew_elf elf;
	assert_true(clew_elf_open((struct clew_bytes){ (const uint8_t *)&small, sizeof(small) }, &elf));
	assert_true(elf.word_size == 4 && elf.machine == CLEW_EM_ARM && elf.entry == 0x8001);
	struct clew_elf_section section;
	assert_true(clew_elf_find_section(&elf, ".names", &section));
	assert_ptr_equal(section.bytes.data, small.names);
	assert_false(clew_elf_find_section(&elf, ".name", &section));
	assert_int_equal(clew_elf_build_id(&elf).size, 3);
	assert_ptr_equal(clew_elf_build_id(&elf).data, small.id);
	assert_int_equal(clew_elf_bytes_at(&elf, 0x8004).size, sizeof(small) - 4);
	assert_int_equal(clew_elf_bytes_at(&elf, 0x8000 + sizeof(small)).size, 0);
	uint64_t bias;
	assert_true(clew_elf_load_bias(&elf, 0x18000, 0, &bias));
	assert_int_equal(bias, 0x10000);
}

TEST(two_executable_segments_that_share_a_page_each_get_their_bias)
{
	static const struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[2];
	} file = {
		.header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB },
			    .e_phoff = sizeof(Elf64_Ehdr),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 2 },
		.segments = { { PT_LOAD, PF_X, .p_offset = 0x670, .p_vaddr = 0x1670, .p_filesz = 0x24a0 },
			      { PT_LOAD, PF_X, .p_offset = 0x2b10, .p_vaddr = 0x4b10, .p_filesz = 0x26 } },
	};
	static const struct {
		uint64_t start, file_offset;
	} mappings[] = { { 0x51000, 0 }, { 0x52000, 0x1000 }, { 0x54000, 0x2000 } };
	struct clew_elf elf;
	assert_true(clew_elf_open((struct clew_bytes){ (const uint8_t *)&file, sizeof(file) }, &elf));
	for (size_t i = 0; i < CLEW_COUNT(mappings); i++) {
		uint64_t bias = 0;
		assert_true(clew_elf_load_bias(&elf, mappings[i].start, mappings[i].file_offset, &bias));
		assert_int_equal(bias, 0x50000);
	}
}

TEST(this_programs_file_agrees_with_its_memory)
{
	CLEW_AUTO(mapping) struct clew_bytes file = { 0 };
	int fd = open("/proc/self/exe", O_RDONLY);
	assert_no_error(clew_map_file(fd, &file));
	close(fd);
	struct clew_elf elf;
	struct clew_elf_section symbols;
	assert_true(clew_elf_open(file, &elf) && clew_elf_find_section(&elf, ".symtab", &symbols));
	assert_int_equal(elf.segments.count, getauxval(AT_PHNUM));
	struct clew_bytes names = clew_elf_section(&elf, symbols.link).bytes;
	struct clew_reader r = clew_reader_at(symbols.bytes, 0);
	struct clew_elf_symbol symbol = { 0 };
	while (strcmp(clew_elf_string(names, symbol.name), "small") != 0)
		assert_true(clew_elf_next_symbol(&r, elf.word_size, &symbol));
	assert_int_equal(symbol.value + getauxval(AT_ENTRY) - elf.entry, (uintptr_t)&small);
	assert_memory_equal(clew_elf_bytes_at(&elf, symbol.value).data, &small, sizeof(small));
}

static void assert_inside(struct clew_bytes part, struct clew_bytes file)
{
	assert_true(!part.size || (part.data >= file.data && part.data + part.size <= file.data + file.size));
}

TEST(a_damaged_file_gives_only_its_own_bytes)
{
	for (uint64_t round = 0, seed = 1; round < 100000; round++) {
		size_t size = round % 8 ? sizeof(small) : 1 + next_random(&seed) % sizeof(small);
		CLEW_AUTO(free) uint8_t *bytes = memcpy(malloc(size), &small, size);
		for (int i = 0; i < 3; i++)
			bytes[next_random(&seed) % size] = (uint8_t)(next_random(&seed) >> (56 + 3 * i));
		struct clew_elf elf;
		struct clew_elf_section section;
		if (!clew_elf_open((struct clew_bytes){ bytes, size }, &elf))
			continue;
		assert_inside(clew_elf_build_id(&elf), elf.file);
		assert_inside(clew_elf_bytes_at(&elf, 0x8010), elf.file);
		if (clew_elf_find_section(&elf, ".names", &section))
			assert_inside(section.bytes, elf.file);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_32_bit_file_with_its_counts_in_section_0_is_read),
		cmocka_unit_test(two_executable_segments_that_share_a_page_each_get_their_bias),
		cmocka_unit_test(this_programs_file_agrees_with_its_memory),
		cmocka_unit_test(a_damaged_file_gives_only_its_own_bytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
