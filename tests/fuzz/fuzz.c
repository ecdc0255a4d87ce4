#include "fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	ADDRESSES_PER_SECTION = 24,
	MOST_SECTIONS = 48,
	SHF_EXECINSTR = 4,
	STACK_ADDRESS = 0x10000,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz((struct clew_bytes){ data, size });
	return 0;
}

int fuzz_root(void)
{
	static int fd;
	return fd ? fd : (fd = open(".", O_PATH | O_DIRECTORY));
}

const char *fuzz_file(struct clew_bytes bytes)
{
	static int fd;
	static char *path;
	if (!path) {
		fd = memfd_create("input", 0);
		path = clew_format("/proc/self/fd/%d", fd);
	}
	if (pwrite(fd, bytes.data, bytes.size, 0) != (ssize_t)bytes.size ||
	    ftruncate(fd, (off_t)bytes.size) != 0)
		abort();
	return path;
}

void fuzz_save(const char *path, struct clew_bytes bytes)
{
	unlink(path); // Truncating it instead would wait for the disk.
	FILE *file = fopen(path, "wb");
	if (!file || fwrite(bytes.data, 1, bytes.size, file) != bytes.size || fclose(file) != 0)
		abort();
}

char *fuzz_text(struct clew_bytes input)
{
	return clew_format("%.*s", (int)input.size, (const char *)input.data);
}

void fuzz_touch(const char *text)
{
	static volatile size_t total;
	total = total + (text ? strlen(text) : 0);
}

bool fuzz_succeeds(struct clew_error *error)
{
	bool succeeds = !error;
	clew_error_destroy(error);
	return succeeds;
}

const struct clew_arch *fuzz_arch(struct clew_bytes *input)
{
	static const uint16_t machines[] = { CLEW_EM_X86_64, CLEW_EM_386, CLEW_EM_AARCH64, CLEW_EM_ARM };
	if (!input->size)
		return clew_arch_find(machines[0]);
	input->size--;
	return clew_arch_find(machines[*input->data++ % CLEW_COUNT(machines)]);
}

fuzz_addresses fuzz_code_addresses(const struct clew_elf *elf)
{
	fuzz_addresses addresses = { 0 };
	for (size_t i = 0; i < elf->sections.count && i < MOST_SECTIONS; i++) {
		struct clew_elf_section section = clew_elf_section(elf, i);
		for (unsigned k = 0; k < ADDRESSES_PER_SECTION && (section.flags & SHF_EXECINSTR); k++)
			CLEW_PUSH(&addresses, section.address + section.size * k / ADDRESSES_PER_SECTION);
	}
	CLEW_PUSH(&addresses, elf->entry);
	return addresses;
}

struct fuzz_thread fuzz_thread(const struct clew_arch *arch, struct clew_bytes stack)
{
	struct fuzz_thread thread = { .registers.known = clew_slot_bit(arch->integer_count) - 1,
				      .memory.window = { STACK_ADDRESS, stack } };
	for (size_t slot = 0; slot < arch->integer_count; slot++)
		thread.registers.values[slot] = STACK_ADDRESS + slot * arch->word_size;
	return thread;
}
