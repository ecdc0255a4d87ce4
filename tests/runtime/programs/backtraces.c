/* backtrace() and the calls of stackclew/backtrace.h. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"
#include "stackclew/backtrace.h"

int backtrace(void **frames, int capacity);

#ifdef __GLIBC__
#define OUTERMOST CLEW_VERDICT_ROOT
#else
#define OUTERMOST CLEW_VERDICT_NO_UNWIND_INFO /* musl is built without tables. */
#endif

#ifdef __arm__
#define OUTERMOST_IN_THREAD CLEW_VERDICT_NO_UNWIND_INFO /* glibc's start_thread has no entry. */
#else
#define OUTERMOST_IN_THREAD OUTERMOST
#endif

enum {
	DEPTH = 20,
	PAGE = 4096,
};

static void *frames[4096], *expected[DEPTH];
static size_t count;
static enum clew_verdict verdict, outermost = OUTERMOST;
static sigjmp_buf back;

NOINLINE static void look(void)
{
	count = clew_backtrace(frames, COUNT(frames), &verdict);
}

NOINLINE static void descend(int depth, void (*bottom)(void))
{
	expected[depth] = __builtin_return_address(0);
	KEEP(alloca((size_t)depth * 300 + 1));
	depth ? descend(depth - 1, bottom) : bottom();
}

static bool ends_with_descent(void)
{
	size_t first = 0;
	while (first < count && !has_frame(frames + first, 1, expected[0]))
		first++;
	for (size_t i = 0; i < DEPTH; i++) {
		if (first + i >= count || (uintptr_t)frames[first + i] != code_address(expected[i]))
			return false;
	}
	return verdict == outermost;
}

static void *descend_and_look(void *unused)
{
	for (int round = 0; round < 3; round++) {
		errno = EDOM;
		descend(DEPTH - 1, look);
		REQUIRE(ends_with_descent() && has_frame(frames + 2, 1, expected[0]) && errno == EDOM);
	}
	return NULL;
}

static void frames_are_exact_and_whole(void)
{
	descend_and_look(NULL);
	outermost = OUTERMOST_IN_THREAD;
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, descend_and_look, NULL) == 0 &&
		pthread_join(thread, NULL) == 0);
}

static void coroutine_is_whole(void)
{
#ifdef __GLIBC__
	static ucontext_t coroutine, caller;
	REQUIRE(getcontext(&coroutine) == 0);
	coroutine.uc_stack = (stack_t){ .ss_sp = malloc(64 * PAGE), .ss_size = 64 * PAGE };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, (void (*)(void))descend_and_look, 0);
	REQUIRE(swapcontext(&caller, &coroutine) == 0 && count == DEPTH + 3);
#endif
}

static void full_buffer_is_a_cut_stack(void)
{
	size_t all = clew_backtrace(frames, COUNT(frames), NULL);
	REQUIRE(clew_backtrace(frames, all, &verdict) == all && verdict == OUTERMOST);
	frames[all - 1] = NULL;
	REQUIRE(clew_backtrace(frames, all - 1, &verdict) == all - 1 && verdict == CLEW_VERDICT_STACK_CUT);
	REQUIRE(!frames[all - 1] && clew_backtrace(NULL, 0, &verdict) == 0 &&
		verdict == CLEW_VERDICT_STACK_CUT);
	REQUIRE(backtrace(frames, COUNT(frames)) == (int)all && backtrace(NULL, -1) == 0);
}

/* Two functions that call their argument: one without a table, and one whose frame hangs on a rare register.
 */
void without_table(void (*callback)(void)), through_rare_register(void (*callback)(void));
#if defined(__x86_64__)
#define BARE "push %rax; call *%rdi; pop %rax; ret"
#define RARE                                                                                        \
	".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16; mov %rsp, %rbx;" \
	".cfi_def_cfa_register %rbx; and $-64, %rsp; call *%rdi; mov %rbx, %rsp; pop %rbx; ret; .cfi_endproc"
#elif defined(__aarch64__)
#define BARE "str x30, [sp, -16]!; blr x0; ldr x30, [sp], 16; ret"
#define RARE                                                                                                 \
	".cfi_startproc; stp x19, x30, [sp, -16]!; mov x19, sp; .cfi_def_cfa x19, 16; .cfi_offset x19, -16;" \
	".cfi_offset x30, -8; sub sp, sp, 64; blr x0; mov sp, x19; ldp x19, x30, [sp], 16; ret; .cfi_endproc"
#else
#define BARE ".fnstart; .cantunwind; push {r4, lr}; blx r0; pop {r4, pc}; .fnend"
#define RARE \
	".fnstart; push {r4, lr}; .save {r4, lr}; mov r4, sp; .setfp r4, sp; sub sp, #64; blx r0; mov sp, r4; pop {r4, pc}; .fnend"
#endif
#define FUNCTION(name, body) __asm__(".text; .balign 4; .type " name ", %function; " name ": " body)
FUNCTION("without_table", BARE);
FUNCTION("through_rare_register", RARE);

NOINLINE static void look_with_registers_in_use(void)
{
#if defined(__x86_64__)
	__asm__ volatile("xor %%ebx, %%ebx" ::: "rbx");
#elif defined(__aarch64__)
	__asm__ volatile("mov x19, 0" ::: "x19");
#else
	__asm__ volatile("mov r4, #0" ::: "r4");
#endif
	look();
}

NOINLINE static void look_through_rare_register(void)
{
	through_rare_register(look_with_registers_in_use);
}

static void rare_rules_are_followed(void)
{
	for (int round = 0; round < 3; round++) {
		descend(DEPTH - 1, look_through_rare_register);
		REQUIRE(ends_with_descent());
	}
}

static void code_without_table_ends_the_walk(void)
{
	for (int round = 0; round < 3; round++) {
		without_table(look);
		REQUIRE(count == 2 && verdict == CLEW_VERDICT_NO_UNWIND_INFO);
	}
}

static void on_signal(void (*handler)(int, siginfo_t *, void *), int number, int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = flags };
	REQUIRE(sigaction(number, &action, NULL) == 0);
}

static void look_and_leave(int number, siginfo_t *info, void *context)
{
	look();
	siglongjmp(back, 1);
}

static void look_from_context(int number, siginfo_t *info, void *context)
{
	count = clew_backtrace_from(context, frames, COUNT(frames), &verdict);
	siglongjmp(back, 1);
}

static int *volatile nowhere;
static void (*volatile no_function)(void);

NOINLINE static void crash(void)
{
	*nowhere = 1;
}

NOINLINE static void call_nothing(void)
{
	no_function();
}

static uint8_t *use_alternate_stack(size_t size)
{
	uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = size }, NULL) == 0);
	return memory;
}

static void walk_crosses_signal_frames(void)
{
	use_alternate_stack(16 * PAGE);
	for (volatile int round = 0; round < 8; round++) {
		on_signal(look_and_leave, SIGSEGV,
			  (round & 1 ? SA_SIGINFO : 0) | (round & 2 ? SA_ONSTACK : 0));
		if (!sigsetjmp(back, 1))
			descend(DEPTH - 1, crash);
		REQUIRE(ends_with_descent());
	}
}

/* Makes up the context of a second signal that arrives as the handler of the first returns. */
static void look_from_trampoline(int number, siginfo_t *info, void *context)
{
	ucontext_t second = *(ucontext_t *)context;
	uintptr_t start = (uintptr_t)__builtin_return_address(0), sp = (uintptr_t)__builtin_dwarf_cfa();
	for (int is_at_system_call = 0; is_at_system_call < 2; is_at_system_call++) {
#if defined(__x86_64__)
		second.uc_mcontext.gregs[REG_RIP] = start + 7 * is_at_system_call;
		second.uc_mcontext.gregs[REG_RSP] = sp;
#elif defined(__aarch64__)
		second.uc_mcontext.pc = start + 4 * is_at_system_call;
		second.uc_mcontext.sp = sp;
#else
		second.uc_mcontext.arm_pc = start + 4 * is_at_system_call;
		second.uc_mcontext.arm_cpsr = 0; // The pc keeps the Thumb bit.
		second.uc_mcontext.arm_sp = sp;
#endif
		count = clew_backtrace_from(&second, frames, COUNT(frames), &verdict);
		REQUIRE(ends_with_descent() && (uintptr_t)frames[1] - code_address(crash) < 32);
	}
	siglongjmp(back, 1);
}

static void interrupted_trampoline_is_crossed(void)
{
	on_signal(look_from_trampoline, SIGSEGV, SA_SIGINFO);
	if (!sigsetjmp(back, 1))
		descend(DEPTH - 1, crash);
}

static void context_starts_at_the_fault(void)
{
	on_signal(look_from_context, SIGSEGV, SA_SIGINFO);
	if (!sigsetjmp(back, 1))
		descend(DEPTH - 1, crash);
	REQUIRE(ends_with_descent() && (uintptr_t)frames[0] - code_address(crash) < 32);
	REQUIRE(has_frame(frames + 2, 1, expected[0]));
}

static void null_call_shows_its_caller(void)
{
	on_signal(look_from_context, SIGSEGV, SA_SIGINFO);
	if (!sigsetjmp(back, 1))
		descend(DEPTH - 1, call_nothing);
	REQUIRE(ends_with_descent() && !frames[0] && (uintptr_t)frames[1] - code_address(call_nothing) < 32);
}

/* A PLT entry without a table. Its slot is unreadable, so it faults. */
void jump_stub(void);
__attribute__((used, aligned(PAGE))) static char stub_slot[PAGE];
#if defined(__x86_64__)
FUNCTION("jump_stub", "endbr64; bnd jmp *stub_slot(%rip)");
#elif defined(__aarch64__)
FUNCTION("jump_stub", "adrp x16, stub_slot; ldr x17, [x16]; add x16, x16, 0; br x17");
#else
FUNCTION("jump_stub", ".fnstart; .cantunwind; mov ip, #0; ldr pc, [ip, #4]!; .fnend");
#endif

NOINLINE static void call_stub(void)
{
	jump_stub();
}

static void stub_shows_its_caller(void)
{
	REQUIRE(mprotect(stub_slot, sizeof(stub_slot), PROT_NONE) == 0);
	on_signal(look_from_context, SIGSEGV, SA_SIGINFO);
	if (!sigsetjmp(back, 1))
		descend(DEPTH - 1, call_stub);
	REQUIRE(ends_with_descent() && (uintptr_t)frames[1] - code_address(call_stub) < 32);
}

NOINLINE static void overflow(void)
{
	char room[200];
	KEEP(room);
	if (!nowhere)
		overflow();
	KEEP(room);
}

static void *overflow_and_look(void *unused)
{
	use_alternate_stack(16 * PAGE);
	if (!sigsetjmp(back, 1))
		descend(DEPTH - 1, overflow);
	return NULL;
}

static void overflowed_stack_is_walked(void)
{
	on_signal(look_from_context, SIGSEGV, SA_SIGINFO | SA_ONSTACK);
	pthread_attr_t attributes;
	pthread_t thread;
	REQUIRE(pthread_attr_init(&attributes) == 0 &&
		pthread_attr_setstacksize(&attributes, 128 * PAGE) == 0);
	REQUIRE(pthread_create(&thread, &attributes, overflow_and_look, NULL) == 0 &&
		pthread_join(thread, NULL) == 0);
	outermost = OUTERMOST_IN_THREAD;
	REQUIRE(count > 1000 && ends_with_descent());
}

static uint8_t *handler_frame;

static void print_and_leave(int number, siginfo_t *info, void *context)
{
	handler_frame = __builtin_frame_address(0);
	clew_print_backtrace(-1, NULL);
	look_and_leave(number, info, context);
}

static void first_walk_needs_little_stack(void)
{
	enum {
		SIZE = 16 * PAGE,
		PAINT = 0xa5
	};
	uint8_t *lowest = memset(use_alternate_stack(SIZE), PAINT, SIZE);
	on_signal(print_and_leave, SIGSEGV, SA_SIGINFO | SA_ONSTACK);
	if (!sigsetjmp(back, 1))
		descend(DEPTH - 1, crash);
	while (*lowest == PAINT)
		lowest++;
	REQUIRE(ends_with_descent() && handler_frame - lowest < 8192);
}

static uintptr_t *top_of_descent;
static uint64_t seed = 1;

static uintptr_t random_word(void)
{
	seed = seed * 6364136223846793005u + 1442695040888963407u;
	return (uintptr_t)(seed >> 20 ^ seed << 31);
}

/* Overwrites the callers' frames with noise, stack addresses, real return addresses and unreadable ones. */
NOINLINE static void corrupt_and_look(void)
{
	static uintptr_t intact[1 << 16];
	uintptr_t *low = __builtin_dwarf_cfa(),
		  forbidden = (uintptr_t)mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t words = (size_t)(top_of_descent - low), broken = 0;
	memcpy(intact, low, words * sizeof(*low));
	for (int round = 0; round < 400; round++) {
		for (size_t i = 0; i < words; i++) {
			uintptr_t kinds[] = { random_word(),
					      (uintptr_t)&low[random_word() % words],
					      forbidden,
					      0,
					      (uintptr_t)expected[random_word() % DEPTH],
					      (uintptr_t)top_of_descent +
						      (random_word() >> (round % 32 + 8)) };
			if (intact[i] && random_word() % 8 == 0)
				low[i] = kinds[random_word() % COUNT(kinds)];
		}
		look();
		broken += verdict > CLEW_VERDICT_STACK_CUT;
		memcpy(low, intact, words * sizeof(*low));
	}
	REQUIRE(broken > 300);
}

static void corrupt_stack_does_not_fault(void)
{
	uintptr_t top;
	top_of_descent = &top;
	descend(DEPTH - 1, corrupt_and_look);
}

NOINLINE static void look_from_plugin(char *room, unsigned size)
{
	look();
}

static void late_module_is_met(void)
{
	void *plugin = dlopen("./passes.so", RTLD_NOW);
	REQUIRE(plugin);
	void (*pass)(void (*)(char *, unsigned)) = dlsym(plugin, "pass");
	pass(look_from_plugin);
	if (getenv("LOOK_UP_LOCKS")) {
		REQUIRE(count == 3 && verdict == CLEW_VERDICT_UNKNOWN_CODE);
		clew_refresh_modules();
		pass(look_from_plugin);
	}
	REQUIRE(count > 4 && verdict == OUTERMOST);
}

MAIN(CASE(frames_are_exact_and_whole), CASE(full_buffer_is_a_cut_stack), CASE(rare_rules_are_followed),
     CASE(code_without_table_ends_the_walk), CASE(walk_crosses_signal_frames),
     CASE(context_starts_at_the_fault), CASE(null_call_shows_its_caller), CASE(overflowed_stack_is_walked),
     CASE(first_walk_needs_little_stack), CASE(corrupt_stack_does_not_fault), CASE(late_module_is_met),
     CASE(coroutine_is_whole), CASE(stub_shows_its_caller), CASE(interrupted_trampoline_is_crossed))
