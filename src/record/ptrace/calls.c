#include "record/ptrace/calls.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "record/ptrace/task_state.h"
#include "support/text.h"
#include "trace/procfs.h"

enum {
	RESTART_UNLESS_HANDLED = 514, // The kernel's ERESTARTNOHAND.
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

static long present_number(uint32_t tid, const struct clew_user_registers *registers)
{
	struct convention convention = convention_of(registers);
	uint64_t pc = registers->words[convention.pc];
	if (convention.number_in_progress)
		return (long)signed_word(registers, convention.number_in_progress);
	bool is_in_call = has_call_at(tid, &convention, pc - convention.instruction_size) ||
			  has_call_at(tid, &convention, pc);
	return is_in_call ? (long)signed_word(registers, convention.number) : -1;
}

enum clew_call_name clew_present_call(uint32_t tid, const struct clew_user_registers *registers)
{
	return clew_name_call(registers->arch, present_number(tid, registers));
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
 * AArch64 overwrites it with the result. ptrace gives the kernel's own copy only for a stop at the start of
 * a call, and knows those by their siginfo, which is the tracer's to set.
 */
static bool recover_first_argument(uint32_t tid, uint64_t *ret)
{
	siginfo_t stop, at_call = { .si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8 };
	struct __ptrace_syscall_info call = { 0 };
	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &stop) || ptrace(PTRACE_SETSIGINFO, tid, NULL, &at_call))
		return false;
	ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(call), &call);
	ptrace(PTRACE_SETSIGINFO, tid, NULL, &stop);
	*ret = call.seccomp.args[0];
	return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/** A stop leaves any other result as it would have been. */
static bool may_be_disturbed(int64_t result)
{
	return result > 0 || result == -EINTR;
}

bool clew_find_call(uint32_t tid, const struct clew_user_registers *registers, struct clew_call *ret)
{
	struct convention convention = convention_of(registers);
	for (size_t i = 0; i < CLEW_CALL_ARGUMENTS; i++)
		ret->arguments[i] = registers->words[convention.arguments[i]];
	if (!may_be_disturbed(clew_call_result(registers)))
		return false;
	if (convention.number_in_progress) {
		ret->number = present_number(tid, registers);
		return ret->number >= 0;
	}
	if (!has_call_at(tid, &convention, registers->words[convention.pc] - convention.instruction_size) ||
	    may_be_leaving_handler(tid, registers))
		return false;
	ret->number = (long)signed_word(registers, convention.number);
	if (registers->arch == &clew_arch_aarch64)
		return recover_first_argument(tid, &ret->arguments[0]);
	ret->arguments[0] = registers->words[ARM_FIRST_ARGUMENT];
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

static bool is_socket_or_set(uint32_t tid, uint64_t fd)
{
	char path[CLEW_LONGEST_TASK_PATH], target[sizeof("anon_inode:")] = "";
	return readlink(clew_descriptor_path(path, tid, fd), target, sizeof(target) - 1) > 0 &&
	       (clew_starts_with(target, "socket:") || clew_starts_with(target, "anon_inode:"));
}

/**
 * A handler on another stack leaves no trace of its return, and a first argument that is not the call's.
 * So only those calls are repeated that a stop does end: a few waits, and those on sockets and epoll sets.
 */
static bool fails_after_stop(uint32_t tid, enum clew_call_name name, const uint64_t *arguments)
{
	return name == CLEW_CALL_FRAIL_WAIT || is_socket_or_set(tid, arguments[0]) ||
	       (name == CLEW_CALL_SPLICE && is_socket_or_set(tid, arguments[CLEW_SPLICE_OUTPUT]));
}

void clew_undo_eintr(uint32_t tid, struct clew_user_registers registers, const struct clew_call *call,
		     int signal)
{
	enum clew_call_name name = clew_name_call(registers.arch, call->number);
	// An interrupted close has closed.
	if (clew_call_result(&registers) != -EINTR || name == CLEW_CALL_CLOSE)
		return;
	// x86 decides on restarts after a stop, and ARM before it.
	if (convention_of(&registers).number_in_progress) {
		clew_set_call_result(&registers, (uint64_t)-RESTART_UNLESS_HANDLED);
		clew_set_registers(tid, &registers);
	} else if (fails_after_stop(tid, name, call->arguments) && !handler_is_due(tid, signal)) {
		clew_repeat_call(tid, registers, call);
	}
}

/** Copies the fourth argument to the result's register, which exec has yet to clear, and makes a call. */
static uint64_t code_to_make_call(struct clew_user_registers *registers)
{
	if (registers->arch == &clew_arch_x86_64)
		return 0x050fd0894c; // mov %r10, %rax; syscall
	if (registers->arch == &clew_arch_x86)
		return 0x80cdf089; // mov %esi, %eax; int $0x80
	if (registers->arch == &clew_arch_aarch64)
		return 0xd4000001aa0303e0; // mov x0, x3; svc #0
	registers->words[ARM_STATUS] |= ARM_THUMB_BIT;
	return 0xdf004618; // mov r0, r3; svc #0
}

static bool put_code(uint32_t tid, uint64_t address, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(long)) {
		long word = 0;
		memcpy(&word, (const char *)bytes + at, CLEW_MIN(size - at, sizeof(word)));
		if (ptrace(PTRACE_POKETEXT, tid, (uintptr_t)address + at, word))
			return false;
	}
	return true;
}

bool clew_repeat_exec(uint32_t tid, struct clew_user_registers registers, const char *path)
{
	uint64_t code = code_to_make_call(&registers);
	struct convention convention = convention_of(&registers);
	// The new stack holds argc, argv and envp, and may have no room below them. The image is lost anyway,
	// so the call and the path can take the place of its first instructions.
	uint64_t sp = registers.words[convention.sp], pc = registers.words[convention.pc];
	uint64_t path_address = pc + sizeof(code), count = 0;
	size_t word = registers.arch->word_size;
	if (clew_read_process(tid, sp, &count, word) != word || !put_code(tid, pc, &code, sizeof(code)) ||
	    !put_code(tid, path_address, path, strlen(path) + 1))
		return false;
	struct clew_call call = { clew_number_call(registers.arch, CLEW_CALL_EXECVE),
				  { path_address, sp + word, sp + (count + 2) * word } };
	call.arguments[3] = convention.result == convention.number ? (uint64_t)call.number : path_address;
	registers.words[convention.pc] += convention.instruction_size;
	return clew_repeat_call(tid, registers, &call);
}
