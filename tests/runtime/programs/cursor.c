/* The unw_* interface. On x86-64 it also runs with LLVM's libunwind, which shows that it expects the right
 * things. */
#include <libunwind.h>
#include <signal.h>

#include "check.h"

#if defined(__x86_64__)
#define RESULT UNW_X86_64_RAX
#elif defined(__aarch64__)
#define RESULT UNW_AARCH64_X0
#define FIRST_FLOAT UNW_AARCH64_V0
#else
#define RESULT UNW_ARM_R0
#define FIRST_FLOAT UNW_ARM_D0
#endif

#define START(cursor)          \
	unw_context_t context; \
	unw_cursor_t cursor;   \
	REQUIRE(unw_getcontext(&context) == UNW_ESUCCESS && unw_init_local(&cursor, &context) == UNW_ESUCCESS)

static unw_word_t register_of(unw_cursor_t *cursor, unw_regnum_t number)
{
	unw_word_t value;
	REQUIRE(unw_get_reg(cursor, number, &value) == UNW_ESUCCESS);
	return value;
}

NOINLINE static void inspect_caller(void (*caller)(void), const char *caller_name)
{
	START(cursor);
	REQUIRE(unw_step(&cursor) > 0 && !unw_is_signal_frame(&cursor));
	unw_word_t pc = register_of(&cursor, UNW_REG_IP), offset;
	REQUIRE(pc == (unw_word_t)__builtin_return_address(0));
	REQUIRE(register_of(&cursor, UNW_REG_SP) == (unw_word_t)__builtin_dwarf_cfa());

	unw_proc_info_t info;
	REQUIRE(unw_get_proc_info(&cursor, &info) == UNW_ESUCCESS && info.unwind_info && !info.lsda);
	REQUIRE(info.start_ip <= code_address(caller) && pc < info.end_ip);
	char name[64];
	REQUIRE(unw_get_proc_name(&cursor, name, sizeof(name), &offset) == UNW_ESUCCESS);
	REQUIRE(strcmp(name, caller_name) == 0 && offset == pc - (unw_word_t)caller);
	REQUIRE(unw_get_proc_name(&cursor, name, 3, &offset) == UNW_ESUCCESS && strcmp(name, "st") == 0);

	unw_cursor_t copy = cursor;
	int steps = 0, result;
	while ((result = unw_step(&copy)) > 0)
		steps++;
	REQUIRE(result == 0 && steps >= 1 && steps < 10 && register_of(&cursor, UNW_REG_IP) == pc);
}

NOINLINE void steps_reach_the_caller(void)
{
	inspect_caller(steps_reach_the_caller, __func__);
}

NOINLINE static long return_by_resuming(void)
{
	START(cursor);
	REQUIRE(unw_step(&cursor) > 0 && unw_set_reg(&cursor, RESULT, 42) == UNW_ESUCCESS);
	unw_resume(&cursor);
	return 0;
}

static void resume_continues_in_the_caller(void)
{
	static volatile double half = 0.5;
	double sum = 0;
	for (int round = 0; round < 3; round++)
		sum += half * return_by_resuming();
	REQUIRE(sum == 63);
}

static void registers_are_checked_and_named(void)
{
	START(cursor);
	unw_word_t value;
	unw_fpreg_t number = 3;
	REQUIRE(unw_get_reg(&cursor, 500, &value) == UNW_EBADREG &&
		unw_set_reg(&cursor, -3, 0) == UNW_EBADREG);
	REQUIRE(unw_get_fpreg(&cursor, RESULT, &number) == UNW_EBADREG && !unw_is_fpreg(&cursor, RESULT));
	REQUIRE(strstr(unw_regname(&cursor, UNW_REG_SP), "sp") &&
		strstr(unw_regname(&cursor, 500), "unknown"));
	REQUIRE(unw_local_addr_space);
#ifdef FIRST_FLOAT
	for (int i = 0; i < 32; i++)
		REQUIRE(unw_set_fpreg(&cursor, FIRST_FLOAT + i, i) == UNW_ESUCCESS);
	for (int i = 0; i < 32; i++)
		REQUIRE(unw_get_fpreg(&cursor, FIRST_FLOAT + i, &number) == UNW_ESUCCESS && number == i);
	REQUIRE(strcmp(unw_regname(&cursor, FIRST_FLOAT + 31), "d31") == 0);
#endif
}

static int *volatile nowhere;

static void count_signal_frames(int number)
{
	START(cursor);
	int count = 0;
	while (unw_step(&cursor) > 0)
		count += unw_is_signal_frame(&cursor);
	_exit(count != 1 || write(1, "ok\n", 3) != 3);
}

NOINLINE static void interrupted_frame_is_marked(void)
{
	signal(SIGSEGV, count_signal_frames);
	*nowhere = 1;
	REQUIRE(!"goes on");
}

MAIN(CASE(steps_reach_the_caller), CASE(resume_continues_in_the_caller),
     CASE(registers_are_checked_and_named), CASE(interrupted_frame_is_marked))
