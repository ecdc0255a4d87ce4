#include "record/ptrace/calls.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "record/bpf_sampler.h"
#include "trace/procfs.h"

enum {
	RESTART_UNLESS_HANDLED = 514, // The kernel's ERESTARTNOHAND.
	CLOSE_ON_32_BITS = 6,
	ARM_STATUS = 16,
	ARM_FIRST_ARGUMENT = 17,
	ARM_THUMB_BIT = 0x20,
	THUMB_CALL = 0xdf00,
	LARGEST_SIGNAL_FRAME = 6 << 10,
};

/** Indexes in a thread's register set. Only x86 shows the number of the call in progress, or -1. */
static const struct convention {
	const struct clew_arch *arch;
	uint8_t result, number, number_in_progress, sp, pc, arguments[CLEW_CALL_ARGUMENTS];
	uint8_t instruction_size;
	uint32_t instruction;
} conventions[] = {
	{ &clew_arch_x86_64, 10, 10, 15, 19, 16, { 14, 13, 12, 7, 9, 8 }, 2, 0x050f },
	{ &clew_arch_x86, 6, 6, 11, 15, 12, { 0, 1, 2, 3, 4, 5 }, 2, 0x80cd },
	{ &clew_arch_aarch64, 0, 8, 0, 31, 32, { 0, 1, 2, 3, 4, 5 }, 4, 0xd4000001 },
	{ &clew_arch_arm, 0, 7, 0, 13, 15, { 0, 1, 2, 3, 4, 5 }, 4, 0xef000000 },
};

static struct convention convention_of(const struct clew_user_registers *registers)
{
	const struct convention *found = conventions;
	while (found->arch != registers->arch)
		found++;
	struct convention convention = *found;
	if (convention.arch == &clew_arch_arm && (registers->words[ARM_STATUS] & ARM_THUMB_BIT)) {
		convention.instruction = THUMB_CALL;
		convention.instruction_size = sizeof(uint16_t);
	}
	return convention;
}

bool clew_get_registers(uint32_t tid, struct clew_user_registers *ret)
{
	uint64_t room[CLEW_MOST_USER_REGISTERS];
	struct iovec set = { room, sizeof(room) };
	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set))
		return false;
	// The sets of all architectures differ in size.
	for (size_t i = 0; i < CLEW_COUNT(conventions); i++) {
		if (clew_user_registers_size(conventions[i].arch) == set.iov_len)
			return clew_user_registers_read(
				conventions[i].arch, (struct clew_bytes){ set.iov_base, set.iov_len }, ret);
	}
	return false;
}

bool clew_set_registers(uint32_t tid, const struct clew_user_registers *registers)
{
	uint8_t room[sizeof(registers->words)];
	struct iovec set = { room, clew_user_registers_size(registers->arch) };
	size_t word = registers->arch->word_size;
	for (size_t i = 0; i < set.iov_len / word; i++)
		memcpy(room + i * word, &registers->words[i], word);
	return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &set) == 0;
}

bool clew_is_native(const struct clew_user_registers *registers)
{
	return registers->arch->machine == CLEW_OWN_MACHINE;
}

static int64_t signed_word(const struct clew_user_registers *registers, size_t index)
{
	uint64_t word = registers->words[index];
	return registers->arch->word_size == sizeof(word) ? (int64_t)word : (int32_t)word;
}

int64_t clew_call_result(const struct clew_user_registers *registers)
{
	return signed_word(registers, convention_of(registers).result);
}

void clew_set_call_result(struct clew_user_registers *registers, uint64_t result)
{
	registers->words[convention_of(registers).result] = result;
}

static bool has_call_at(uint32_t tid, const struct convention *convention, uint64_t address)
{
	uint32_t instruction = 0;
	clew_read_process(tid, address, &instruction, convention->instruction_size);
	return instruction == convention->instruction;
}

long clew_call_number(uint32_t tid, const struct clew_user_registers *registers)
{
	struct convention convention = convention_of(registers);
	uint64_t pc = registers->words[convention.pc];
	if (convention.number_in_progress)
		return (long)signed_word(registers, convention.number_in_progress);
	bool is_in_call = has_call_at(tid, &convention, pc - convention.instruction_size) ||
			  has_call_at(tid, &convention, pc);
	return is_in_call ? (long)signed_word(registers, convention.number) : -1;
}

/** On ARM, a return from a signal handler looks like one from the call that the signal interrupted. */
static bool may_be_leaving_handler(uint32_t tid, const struct clew_user_registers *registers)
{
	struct convention convention = convention_of(registers);
	size_t word = registers->arch->word_size, size = 0;
	uint8_t context[sizeof(registers->words)], below[LARGEST_SIGNAL_FRAME];
	for (size_t i = 0; i <= convention.pc; i++, size += word)
		memcpy(context + size, &registers->words[i], word);
	uint64_t sp = registers->words[convention.sp];
	return memmem(below, clew_read_process(tid, sp - sizeof(below), below, sizeof(below)), context, size);
}

/**
 * AArch64 overwrites it with the result. /proc shows the kernel's copy while a call has a number, but recent
 * kernels overwrite that too when a number is put back.
 */
static bool recover_first_argument(uint32_t tid, struct clew_call *call)
{
	int number = (int)call->number;
	struct iovec set = { &number, sizeof(number) };
	struct clew_blocked_call shown = { 0 };
	bool is_found = ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &set) == 0 &&
			clew_read_blocked_call(tid, &shown) && shown.first_argument != call->arguments[0];
	number = -1;
	ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &set);
	call->arguments[0] = shown.first_argument;
	return is_found;
}

struct clew_blocked_call clew_note_call(uint32_t tid)
{
	struct clew_blocked_call call = { 0 };
	if (CLEW_OWN_MACHINE == CLEW_EM_AARCH64)
		clew_read_blocked_call(tid, &call);
	return call;
}

bool clew_find_call(uint32_t tid, const struct clew_user_registers *registers, struct clew_blocked_call noted,
		    struct clew_call *ret)
{
	struct convention convention = convention_of(registers);
	for (size_t i = 0; i < CLEW_CALL_ARGUMENTS; i++)
		ret->arguments[i] = registers->words[convention.arguments[i]];
	ret->number = clew_call_number(tid, registers);
	if (ret->number < 0 || convention.number_in_progress)
		return ret->number >= 0;
	uint64_t pc = registers->words[convention.pc];
	if (!has_call_at(tid, &convention, pc - convention.instruction_size) ||
	    may_be_leaving_handler(tid, registers))
		return false;
	if (registers->arch == &clew_arch_arm)
		ret->arguments[0] = registers->words[ARM_FIRST_ARGUMENT];
	else if (noted.pc == pc && noted.sp == registers->words[convention.sp] &&
		 noted.second_argument == ret->arguments[1])
		ret->arguments[0] = noted.first_argument;
	else
		return recover_first_argument(tid, ret);
	return true;
}

bool clew_repeat_call(uint32_t tid, struct clew_user_registers registers, const struct clew_call *call)
{
	struct convention convention = convention_of(&registers);
	for (size_t i = 0; i < CLEW_CALL_ARGUMENTS; i++)
		registers.words[convention.arguments[i]] = call->arguments[i];
	registers.words[convention.number] = (uint64_t)call->number;
	registers.words[convention.pc] -= convention.instruction_size;
	return clew_set_registers(tid, &registers);
}

static bool handler_is_due(uint32_t tid, int signal)
{
	struct clew_signal_sets sets = clew_read_signal_sets(tid);
	uint64_t due = (sets.pending & ~sets.blocked) | (signal ? UINT64_C(1) << (signal - 1) : 0);
	return due & sets.caught;
}

void clew_undo_eintr(uint32_t tid, struct clew_user_registers registers, const struct clew_call *call,
		     int signal)
{
	// An interrupted close has closed.
	long close_number = registers.arch->word_size == sizeof(uint32_t) ? CLOSE_ON_32_BITS : SYS_close;
	if (clew_call_result(&registers) != -EINTR || call->number == close_number)
		return;
	// x86 decides on restarts after a stop, and ARM before it.
	if (convention_of(&registers).number_in_progress) {
		clew_set_call_result(&registers, (uint64_t)-RESTART_UNLESS_HANDLED);
		clew_set_registers(tid, &registers);
	} else if (!handler_is_due(tid, signal)) {
		clew_repeat_call(tid, registers, call);
	}
}

/** Copies the fourth argument to the result's register, which exec has yet to clear, and makes a call. */
static uintptr_t code_to_make_call(struct clew_user_registers *registers)
{
	if (registers->arch == &clew_arch_x86_64)
		return (uintptr_t)0x050fd0894c; // mov %r10, %rax; syscall
	if (registers->arch == &clew_arch_aarch64)
		return (uintptr_t)0xd4000001aa0303e0; // mov x0, x3; svc #0
	registers->words[ARM_STATUS] |= ARM_THUMB_BIT;
	return 0xdf004618; // mov r0, r3; svc #0
}

static bool put_text(uint32_t tid, uintptr_t address, const char *text)
{
	for (size_t at = 0, size = strlen(text) + 1; at < size; at += sizeof(long)) {
		long word = 0;
		memcpy(&word, text + at, CLEW_MIN(size - at, sizeof(word)));
		if (ptrace(PTRACE_POKETEXT, tid, address + at, word))
			return false;
	}
	return true;
}

bool clew_repeat_exec(uint32_t tid, struct clew_user_registers registers, const char *path)
{
	uintptr_t code = code_to_make_call(&registers);
	struct convention convention = convention_of(&registers);
	// The new stack holds argc, argv and envp, and may have no room below them. The image is lost anyway,
	// so the call and the path can take the place of its first instructions.
	uintptr_t sp = (uintptr_t)registers.words[convention.sp],
		  pc = (uintptr_t)registers.words[convention.pc];
	uintptr_t count, word = sizeof(count);
	if (!clew_is_native(&registers) || clew_read_process(tid, sp, &count, word) != word ||
	    ptrace(PTRACE_POKETEXT, tid, pc, code) || !put_text(tid, pc + word, path))
		return false;
	struct clew_call call = { SYS_execve, { pc + word, sp + word, sp + (count + 2) * word } };
	call.arguments[3] = convention.result == convention.number ? SYS_execve : call.arguments[0];
	registers.words[convention.pc] += convention.instruction_size;
	return clew_repeat_call(tid, registers, &call);
}
