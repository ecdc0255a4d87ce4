// `cases NAME SECONDS` measures one case and prints its nanoseconds per operation.
// It exits 1 if a catch, a destructor or a frame is missing, or if another unwinder than the preloaded one
// runs.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <execinfo.h>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <unwind.h>

#define NOINLINE __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "not true: %s\n", #condition), exit(1)))

extern void (*const paths[5000])(); // sites.cpp
bool rejects(long which);	    // parser.cpp

namespace
{
struct Tally {
	long destroyed = 0, caught = 0;
};

struct Count {
	Tally &tally;
	~Count()
	{
		tally.destroyed++;
	}
};

double budget;

double now(clockid_t clock = CLOCK_THREAD_CPUTIME_ID)
{
	timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

// Distinct functions, so that each frame has a return address of its own.
template <int N> NOINLINE void plain()
{
	if constexpr (N == 1)
		throw 42;
	else
		plain<N - 1>();
	NO_TAIL_CALL();
}

template <int N> NOINLINE void guarded(Tally &tally)
{
	Count count{ tally };
	if constexpr (N == 1)
		throw 42;
	else
		guarded<N - 1>(tally);
}

NOINLINE void rethrower(Tally &tally)
{
	try {
		plain<3>();
	} catch (...) {
		tally.destroyed++;
		throw;
	}
}

template <int N> NOINLINE void below(const std::function<void()> &work)
{
	if constexpr (N == 1)
		work();
	else
		below<N - 1>(work);
	NO_TAIL_CALL();
}

// Runs one unmeasured batch, then batches until the budget of CPU time is spent. Each operation must succeed.
template <class Operation> double measure(Operation operation, int batch = 200)
{
	long done = 0, succeeded = 0;
	while (done < batch)
		succeeded += operation(done++);
	double start = now(), spent;
	do {
		for (int i = 0; i < batch; i++)
			succeeded += operation(done++);
	} while ((spent = now() - start) < budget);
	REQUIRE(succeeded == done);
	return spent / (done - batch);
}

template <class Thrower> bool catches(int destructors, Thrower thrower, int value = 42)
{
	Tally tally;
	try {
		thrower(tally);
	} catch (int caught) {
		return caught == value && tally.destroyed == destructors;
	}
	return false;
}

template <int N> double depth()
{
	return measure([](long) { return catches(0, [](Tally &) { plain<N>(); }); });
}

double failing_stoi()
{
	std::string text = "not a number";
	return measure([&](long) {
		try {
			std::stoi(text);
		} catch (std::invalid_argument &) {
			return true;
		}
		return false;
	});
}

// Each throw crosses 10 frames in libraries. With 200 of them, 20 throws in turn cross them all.
template <int Count> double libraries()
{
	using Hop = void (*)(void *const *);
	void *chains[20][11];
	for (int i = 0; i < 200; i++) {
		void *library = dlopen(("./hop" + std::to_string(i % Count) + ".so").c_str(), RTLD_NOW);
		REQUIRE(library && (chains[i % 20][i / 20] = dlsym(library, "hop")));
		chains[i % 20][10] = (void *)(Hop)[](void *const *)
		{
			throw 42;
		};
	}
	return measure([&](long i) {
		return catches(0, [&](Tally &) { ((Hop)chains[i % 20][0])(chains[i % 20] + 1); });
	});
}

double two_threads()
{
	double other_ns;
	std::thread other([&] { other_ns = depth<10>(); });
	double own_ns = depth<10>();
	other.join();
	return (own_ns + other_ns) / 2;
}

double sites()
{
	auto scattered = [](long i) {
		int site = i % 5000 * 2311 % 5000;
		return catches(
			0, [&](Tally &) { paths[site](); }, site);
	};
	return measure(scattered, 5000);
}

double first_throw()
{
	now();
	double start = now();
	REQUIRE(catches(3, guarded<3>));
	return now() - start;
}

using Tracer = int (*)(void **frames, int capacity);

int trace_by_callback(void **frames, int capacity)
{
	struct Walk {
		void **next, **end;
	} walk = { frames, frames + capacity };
	auto collect = [](_Unwind_Context *context, void *argument) {
		Walk &walk = *(Walk *)argument;
		*walk.next++ = (void *)_Unwind_GetIP(context);
		return walk.next == walk.end ? _URC_END_OF_STACK : _URC_NO_REASON;
	};
	_Unwind_Backtrace(collect, &walk);
	return walk.next - frames;
}

NOINLINE double per_frame(Tracer trace)
{
	REQUIRE(trace);
	void *root = __builtin_return_address(0), *frames[128];
	int count = 0;
	double ns;
	below<50>([&] { ns = measure([&](long) { return (count = trace(frames, 128)) > 50; }); });
	REQUIRE(std::any_of(frames, frames + count,
			    [&](void *pc) { return ((uintptr_t)pc ^ (uintptr_t)root) <= 1; }));
	return ns / count;
}

const struct {
	const char *name;
	double (*run)();
} cases[] = {
	{ "depth-1", depth<1> },
	{ "depth-10", depth<10> },
	{ "depth-100", depth<100> },
	{ "destructors", [] { return measure([](long) { return catches(10, guarded<10>); }); } },
	{ "rethrow", [] { return measure([](long) { return catches(1, rethrower); }); } },
	{ "stoi", failing_stoi },
	{ "parser", [] { return measure(rejects); } },
	{ "libraries-1", libraries<1> },
	{ "libraries-200", libraries<200> },
	{ "threads-2", two_threads },
	{ "sites-5000", sites },
	{ "first-throw", first_throw },
	{ "start-up", [] { return now(CLOCK_PROCESS_CPUTIME_ID); } },
	{ "backtrace", [] { return per_frame(backtrace); } },
	{ "unwind-backtrace", [] { return per_frame(trace_by_callback); } },
	{ "unw-backtrace",
	  [] { return per_frame((Tracer)dlsym(dlopen("libunwind.so.8", RTLD_NOW), "unw_backtrace")); } },
};

bool runs_preloaded_unwinder()
{
	Dl_info info;
	return dladdr((void *)_Unwind_RaiseException, &info) && strstr(getenv("LD_PRELOAD"), info.dli_fname);
}
} // namespace

int main(int argc, char **argv)
{
	REQUIRE(argc == 3 && getenv("LD_PRELOAD"));
	budget = atof(argv[2]) * 1e9;
	for (const auto &one : cases) {
		if (strcmp(one.name, argv[1]) == 0)
			printf("%.2f\n", one.run());
	}
	REQUIRE(strcmp(argv[1], "start-up") == 0 || runs_preloaded_unwinder());
}
