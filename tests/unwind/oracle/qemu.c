/* Speaks gdb's remote protocol to qemu-user. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/mapping.h"
#include "target.h"

enum {
	CHUNK = 512,
	LONGEST_PACKET = 8192,
	CONNECT_ATTEMPTS = 3000,
	CONNECT_PAUSE_US = 10000,
	CPSR_THUMB = 0x20,
};

static FILE *stub;

static const char *ask(const char *question)
{
	static char answer[LONGEST_PACKET];
	unsigned sum = 0;
	for (const char *at = question; *at; at++)
		sum += (unsigned char)*at;
	dprintf(fileno(stub), "+$%s#%02x", question, sum % 256);
	if (fscanf(stub, "%*[+]$%8191[^#]#%*2c", answer) != 1)
		errx(2, "qemu did not answer %s", question);
	return answer;
}

static void from_hex(const char *text, void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] =
			(uint8_t)strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
}

static enum clew_outcome read_chunk(void *context CLEW_UNUSED, uint64_t address, struct clew_window *ret)
{
	static uint8_t chunk[CHUNK];
	*ret = (struct clew_window){ address - address % CHUNK, { chunk, CHUNK } };
	CLEW_AUTO(free) char *question = clew_format("m%" PRIx64 ",%x", ret->address, CHUNK);
	const char *answer = ask(question);
	if (strlen(answer) != 2 * CHUNK)
		return CLEW_UNREADABLE;
	from_hex(answer, chunk, CHUNK);
	return CLEW_OK;
}

static struct clew_registers read_registers(const struct clew_arch *arch)
{
	const char *answer = ask("g");
	struct clew_registers now = { clew_slot_bit(arch->integer_count) - 1, { 0 } };
	for (size_t slot = 0; slot < arch->integer_count; slot++)
		from_hex(answer + 2 * slot * arch->word_size, &now.values[slot], arch->word_size);
	if (arch == &clew_arch_arm) {
		uint32_t status;
		from_hex(answer + strlen(answer) - 2 * sizeof(status), &status, sizeof(status));
		now.values[arch->pc] |= (status & CPSR_THUMB) != 0;
	}
	return now;
}

static bool is_exclusive(const struct clew_address_space *space, uint64_t pc, bool is_load)
{
	struct clew_reader r = clew_reader_at(clew_elf_bytes_at(&space->regions.items->binary->elf, pc), 0);
	return (clew_read_u32(&r) & 0x3fe00000) == (is_load ? 0x08400000 : 0x08000000);
}

/** Returns false at the program's end. A stop makes an exclusive store fail, so such a loop is run whole. */
static bool step(const struct clew_address_space *space, uint64_t pc)
{
	if (space->arch != &clew_arch_aarch64 || !is_exclusive(space, pc, true))
		return ask("s")[0] == 'T';
	while (!is_exclusive(space, pc, false))
		pc += 4;
	CLEW_AUTO(free) char *breakpoint = clew_format("Z0,%" PRIx64 ",4", pc + 8);
	ask(breakpoint);
	ask("c");
	breakpoint[0] = 'z';
	return ask(breakpoint)[0] == 'O';
}

static void map_program(const char *path, struct clew_address_space *space)
{
	CLEW_AUTO(mapping) struct clew_bytes file = { 0 };
	struct clew_elf elf;
	struct clew_elf_segment code;
	if (clew_map_file(open(path, O_RDONLY), &file) || !clew_elf_open(file, &elf) ||
	    !clew_elf_segment_at(&elf, elf.entry, &code))
		errx(2, "%s is no program", path);
	space->arch = clew_arch_find(elf.machine);
	clew_address_space_map(space, &(struct clew_mapping){ .start = code.address,
							      .size = code.file_size,
							      .file_offset = code.offset,
							      .path = path });
}

int step_under_qemu(char *qemu, char *program, struct clew_address_space *space)
{
	map_program(program, space);
	struct sockaddr_un address = { AF_UNIX, "stub.socket" };
	unlink(address.sun_path);
	if (!fork()) {
		// Pointer authentication is there, with the quicker of its algorithms.
		char *cpu =
			space->arch == &clew_arch_arm ? "cortex-a15" : "max,sve=off,sme=off,pauth-impdef=on";
		execvpe(qemu, (char *[]){ qemu, "-cpu", cpu, "-g", address.sun_path, program, NULL },
			(char *[]){ NULL });
		_exit(127);
	}
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	for (int attempts = 0; connect(fd, (struct sockaddr *)&address, sizeof(address)); attempts++) {
		if (attempts == CONNECT_ATTEMPTS)
			err(2, "connecting to %s", qemu);
		usleep(CONNECT_PAUSE_US);
	}
	stub = fdopen(fd, "r");
	static struct thread thread;
	do {
		struct clew_registers now = read_registers(space->arch);
		judge(&thread, &now, &(struct clew_memory){ .find = read_chunk });
	} while (step(space, thread.registers.values[space->arch->pc]));
	fclose(stub);
	int status;
	wait(&status);
	return status;
}
