// `cases NAME SECONDS` measures one case and prints its nanoseconds per operation.
// It exits 1 if a catch, a destructor or a frame is missing, or if another unwinder than the preloaded one
// runs.
#include "cases.h"

#include <cstring>
#include <dlfcn.h>
#include <stdexcept>
#include <thread>
#include <unwind.h>

extern void (*const paths[5000])(); // sites.cpp
bool rejects(long which);	    // parser.cpp

namespace
{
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

const Cases throws = {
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
	printf("%.2f\n", (throws.count(argv[1]) ? throws : calls).at(argv[1])());
	REQUIRE(strcmp(argv[1], "start-up") == 0 || runs_preloaded_unwinder());
}
