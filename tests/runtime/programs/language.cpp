// What C++ promises of exceptions. It needs only the C++ ABI library, and repeats each throw, because the
// runtime remembers what it has learnt.
#include <alloca.h>
#include <csetjmp>
#include <csignal>
#include <exception>
#include <pthread.h>
#include <unwind.h>

#include "check.h"

static const int ROUNDS = 4;
static char trail[32];

struct Mark {
	char letter;
	~Mark()
	{
		strncat(trail, &letter, 1);
	}
};

static bool trail_was(const char *expected)
{
	bool is_same = strcmp(trail, expected) == 0;
	trail[0] = '\0';
	return is_same;
}

template <class T> NOINLINE static void hurl(T value)
{
	Mark mark{ 'a' };
	throw value;
}

struct Left {
	long left = 1;
};
struct Shared {
	long shared = 2;
};
struct Right : virtual Shared {
	long right = 3;
};
struct Both : Left, Right {
};
struct Wider : Left, virtual Right {
	long padding[5] = {};
};

/** One call site, whose answer differs with what is thrown. */
NOINLINE static long classify(void (*thrower)())
{
	try {
		Mark mark{ 'b' };
		thrower();
	} catch (int value) {
		return value;
	} catch (const Shared &part) {
		return part.shared;
	} catch (Right *part) {
		return part ? part->right : -1;
	} catch (const char *text) {
		return text[0];
	} catch (...) {
		return 99;
	}
	return 0;
}

static void each_type_reaches_its_clause()
{
	static Both both;
	static Wider wider[2];
	static int round;
	for (round = 0; round < ROUNDS; round++) {
		wider[round % 2].right = round;
		REQUIRE(classify([] { hurl(round); }) == round && trail_was("ab"));
		REQUIRE(classify([] { hurl(Both()); }) == 2);
		REQUIRE(classify([] { hurl(Wider()); }) == 2);
		REQUIRE(classify([] { hurl(Left()); }) == 99);
		REQUIRE(classify([] { hurl(&wider[round % 2]); }) == round);
		REQUIRE(classify([] { hurl(round % 2 ? &both : nullptr); }) == (round % 2 ? 3 : -1));
		REQUIRE(classify([] { hurl(&"wxyz"[round]); }) == 'w' + round && trail_was("abababababab"));
	}
}

NOINLINE static void pass_on()
{
	Mark mark{ 'c' };
	try {
		try {
			hurl(7);
		} catch (double) {
			abort();
		}
	} catch (int &value) {
		value++;
		throw;
	}
}

static void rethrow_keeps_the_object()
{
	for (int round = 0; round < ROUNDS; round++)
		REQUIRE(classify(pass_on) == 8 && trail_was("acb"));
}

static void stored_exception_is_thrown_again()
{
#ifndef WITHOUT_EXCEPTION_PTR // It is not in libc++abi.
	static std::exception_ptr stored;
	for (int round = 0; round < ROUNDS; round++) {
		Wider thrown;
		thrown.shared = round;
		stored = round % 2 ? std::make_exception_ptr(thrown) : std::make_exception_ptr(round);
		for (int again = 0; again < ROUNDS; again++)
			REQUIRE(classify([] { std::rethrow_exception(stored); }) == round && trail_was("b"));
	}
#endif
}

static void destructor_throws_and_catches()
{
	struct Nested {
		~Nested()
		{
			REQUIRE(classify([] { hurl(2); }) == 2);
		}
	};
	for (int round = 0; round < ROUNDS; round++) {
		REQUIRE(classify([] {
				Nested nested;
				hurl(1);
			}) == 1);
		REQUIRE(trail_was("aabb"));
	}
}

NOINLINE static void many_arguments(long, long, long, long, long, long, long, long, long, long last)
{
	hurl((int)last);
}

NOINLINE static void awkward_frames(int depth, size_t size)
{
	alignas(256) char aligned[70000];
	KEEP(aligned);
	KEEP(alloca(size));
	depth ? awkward_frames(depth - 1, size + 24) : many_arguments(1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
}

NOINLINE static void *stack_pointer()
{
	return __builtin_frame_address(0);
}

static void stack_pointer_is_restored()
{
	void *before = stack_pointer();
	for (int round = 0; round < ROUNDS; round++) {
		try {
			round % 2 ? awkward_frames(3, 8) : many_arguments(1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
		} catch (int value) {
			REQUIRE(value == 10 && stack_pointer() == before);
		}
	}
	REQUIRE(trail_was("aaaa"));
}

/** Keeps values in every register that a callee must save, as does each of its callees. */
NOINLINE static bool juggle(int depth, const volatile long *n, const volatile double *x)
{
	long a = n[0], b = n[1], c = n[2], d = n[3], e = n[4], f = n[5], g = n[6], h = n[7], i = n[8];
	double p = x[0], q = x[1], r = x[2], s = x[3], t = x[4], u = x[5], v = x[6], w = x[7];
	try {
		depth ? (void)juggle(depth - 1, n + 1, x + 1) : hurl(0);
	} catch (int hops) {
		if (depth < 3)
			hurl(hops + 1);
	}
	return a == n[0] && b == n[1] && c == n[2] && d == n[3] && e == n[4] && f == n[5] && g == n[6] &&
	       h == n[7] && i == n[8] && p == x[0] && q == x[1] && r == x[2] && s == x[3] && t == x[4] &&
	       u == x[5] && v == x[6] && w == x[7];
}

static void registers_are_restored()
{
	long n[16];
	double x[16];
	for (int i = 0; i < 16; i++)
		x[i] = n[i] = 1000 + 37 * i;
	for (int round = 0; round < ROUNDS; round++)
		REQUIRE(juggle(3, n, x) && juggle(5, n, x));
}

/* The registers of the code that the handler interrupts are in the signal's frame alone. */
static void handler_throws()
{
	struct sigaction action = {};
	action.sa_handler = [](int) {
		long n[16] = {};
		double x[16] = {};
		juggle(2, n, x);
	};
	static volatile double half = 0.5;
	double sum = half;
	for (int round = 0; round < ROUNDS; round++) {
		action.sa_flags = SA_NODEFER | (round % 2 ? SA_SIGINFO : 0);
		REQUIRE(sigaction(SIGUSR1, &action, nullptr) == 0);
		double before = sum * half;
		sum += classify([] {
			       void (*volatile send)(int) = (void (*)(int))raise;
			       send(SIGUSR1);
		       }) +
		       before;
	}
	REQUIRE(sum == 26.90625 && trail_was("aaaabaaaabaaaabaaaab"));
}

static void no_handler_runs_no_destructor()
{
	for (int round = 0; round < ROUNDS; round++)
		REQUIRE(classify([] { hurl(1); }) == 1);
	trail[0] = '\0';
	std::set_terminate([] { _exit(trail[0] || write(1, "ok\n", 3) != 3); });
	hurl(1);
}

static void noexcept_terminates()
{
	std::set_terminate([] { _exit(write(1, "ok\n", 3) != 3); });
	classify([]() noexcept { hurl(1); });
	REQUIRE(!"returns");
}

extern "C" void call_with_c_cleanup(void (*callback)(), char *trail);

static void c_cleanup_runs()
{
	for (int round = 0; round < ROUNDS; round++)
		REQUIRE(classify([] { call_with_c_cleanup([] { hurl(4); }, trail); }) == 4 &&
			trail_was("aCb"));
}

static jmp_buf back;
static void *stop_at;

template <class Class>
static _Unwind_Reason_Code stop(int, _Unwind_Action actions, Class, _Unwind_Exception *,
				_Unwind_Context *context, void *)
{
	REQUIRE((actions & _UA_FORCE_UNWIND) && !(actions & _UA_END_OF_STACK));
	if (_Unwind_GetIP(context) == code_address(stop_at))
		longjmp(back, 1);
	return _URC_NO_REASON;
}

NOINLINE static void force()
{
	stop_at = __builtin_return_address(0);
	Mark mark{ 'f' };
	call_with_c_cleanup(
		[] {
			static _Unwind_Exception exception;
			_Unwind_ForcedUnwind(&exception, stop, nullptr);
		},
		trail);
}

static void forced_unwind_runs_cleanups()
{
	for (volatile int round = 0; round < ROUNDS; round = round + 1) {
		if (!setjmp(back))
			force();
		REQUIRE(trail_was("Cf"));
	}
}

static void glibc_unwinds_threads_and_once()
{
	auto body = [](void *should_exit) -> void * {
		Mark mark{ 't' };
		call_with_c_cleanup(
			should_exit ? +[] { pthread_exit(nullptr); } : +[] { sleep(100); }, trail);
		abort();
	};
	for (intptr_t round = 0; round < ROUNDS; round++) {
		pthread_t thread;
		REQUIRE(pthread_create(&thread, nullptr, body, (void *)(round % 2)) == 0);
		REQUIRE(round % 2 || pthread_cancel(thread) == 0);
		REQUIRE(pthread_join(thread, nullptr) == 0 && trail_was("Ct"));
		static pthread_once_t once = PTHREAD_ONCE_INIT;
		REQUIRE(classify([] { pthread_once(&once, [] { hurl(6); }); }) == 6 && trail_was("ab"));
	}
}

MAIN(CASE(each_type_reaches_its_clause), CASE(rethrow_keeps_the_object), CASE(destructor_throws_and_catches),
     CASE(stack_pointer_is_restored), CASE(registers_are_restored), CASE(no_handler_runs_no_destructor),
     CASE(noexcept_terminates), CASE(handler_throws), CASE(c_cleanup_runs), CASE(forced_unwind_runs_cleanups),
     CASE(stored_exception_is_thrown_again), CASE(glibc_unwinds_threads_and_once))
