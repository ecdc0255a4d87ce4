/* `ehabi_dump FILE` prints a line for each index entry, and fails if one has no row or is not found again. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "unwind/ehabi.h"

static void print_head(const struct clew_ehabi_entry *entry)
{
	printf("0x%x", entry->start);
	if (entry->model == CLEW_EHABI_CANNOT_UNWIND)
		printf(" cantunwind");
	else if (entry->is_inline)
		printf(" inline pr%d", entry->model);
	else if (entry->model == CLEW_EHABI_GENERIC)
		printf(" @0x%x 0x%x", entry->address, entry->personality);
	else
		printf(" @0x%x pr%d", entry->address, entry->model);
}

static void print_operations(struct clew_ehabi_opcodes opcodes)
{
	for (struct clew_ehabi_operation next;
	     (next = clew_ehabi_next(&opcodes)).action != CLEW_EHABI_FINISH;) {
		if (next.action == CLEW_EHABI_ADD)
			printf("; add %d", next.size);
		else if (next.action == CLEW_EHABI_SET)
			printf("; set %d", next.first);
		else if (next.action == CLEW_EHABI_REFUSE)
			printf("; refuse");
		else
			printf("; %s %#x %d", next.action == CLEW_EHABI_POP_CORE ? "core" : "vfp",
			       next.registers, next.size);
	}
	printf("\n");
}

static bool is_found_again(const struct clew_ehabi_table *table, const struct clew_ehabi_entry *entry)
{
	struct clew_ehabi_entry found;
	struct clew_row row;
	return entry->model == CLEW_EHABI_CANNOT_UNWIND ||
	       (clew_ehabi_table_row(table, entry->start, &found, &row) == CLEW_OK &&
		found.start == entry->start);
}

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	const uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	struct clew_elf elf;
	if (bytes == MAP_FAILED || !clew_elf_open((struct clew_bytes){ bytes, size }, &elf))
		return 1;
	struct clew_ehabi_table table;
	clew_ehabi_table_from_elf(&elf, &table);
	for (size_t i = 0; i < clew_ehabi_count(&table); i++) {
		struct clew_ehabi_entry entry;
		if (!clew_ehabi_read_entry(&table, i, &entry) || !is_found_again(&table, &entry)) {
			fprintf(stderr, "cannot use the entry for %#x\n", entry.start);
			return 1;
		}
		print_head(&entry);
		print_operations(entry.opcodes);
	}
	return 0;
}
