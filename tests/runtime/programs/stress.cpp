// `stress SEED ROUNDS`: threads build random chains of calls through libraries and generated code that come
// and go, and then throw, fork and take backtraces at the bottom, under a hail of signals. Each result is
// checked against the chain. It runs in the folder of plugin0.so to plugin5.so.
#include <algorithm>
#include <atomic>
#include <csignal>
#include <dlfcn.h>
#include <libunwind.h>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <unwind.h>

#include "check.h"
#include "stackclew/backtrace.h"
#ifndef __arm__
#include "generated.h"
#endif

namespace
{
const int THREADS = 4, PLUGINS = 6, LONGEST_CHAIN = 8, RUNS_PER_CHAIN = 12, MOST_FRAMES = 128;
const int MICROSECONDS_PER_SIGNAL = 500;
const bool look_up_locks = getenv("LOOK_UP_LOCKS"), may_fork = getenv("MAY_FORK");
std::atomic<long> throws, forks, walks, signals, replacements;

thread_local std::minstd_rand dice;

int roll(int sides)
{
	return dice() % sides;
}

enum Type {
	INT,
	CHAR,
	DERIVED,
	NO_TYPE
};

struct Base {
	int value = 7;
};
struct Derived : std::string, virtual Base {
};

void descend();

/** One frame of a chain. */
struct Link {
	Type catches = NO_TYPE;
	virtual ~Link() = default;
	/** Calls descend(), and says whether it has caught something. */
	virtual bool enter() = 0;
};

struct Chain {
	std::vector<std::unique_ptr<Link>> links;
	void (*bottom)();
	int depth, catcher;
	void *returns[LONGEST_CHAIN + 1]; // Where each call of descend() returns to.
	bool forks_in_destructor;
};

thread_local Chain *chain;
thread_local void *volatile anchor; // A return address in every stack of this thread, or null for now.
thread_local bool is_child;

template <class Caught, Type type> struct OwnLink : Link {
	OwnLink()
	{
		catches = type;
	}
	static int value_of(int value)
	{
		return value;
	}
	static int value_of(const Base &base)
	{
		return base.value;
	}
	bool enter() override
	{
		try {
			descend();
		} catch (const Caught &caught) {
			REQUIRE(value_of(caught) == 7);
			return true;
		}
		return false;
	}
};

/** A library's first and last instructions have no tables. */
struct InLoader {
	void *saved = anchor;
	InLoader()
	{
		anchor = nullptr;
	}
	~InLoader()
	{
		anchor = saved;
	}
};

struct PluginLink : Link {
	static inline std::mutex loader; // ThreadSanitizer cannot see the loader's own lock.
	void *library;
	int (*pass)(void (*)(), int *);

	PluginLink()
	{
		InLoader in_loader;
		std::lock_guard guard(loader);
		int number = roll(PLUGINS);
		catches = number % 2 ? CHAR : INT;
		library = dlopen(("./plugin" + std::to_string(number) + ".so").c_str(), RTLD_NOW);
		REQUIRE(library && (pass = (decltype(pass))dlsym(library, "pass")));
		if (look_up_locks)
			clew_refresh_modules();
		static thread_local void *last_addresses[PLUGINS];
		last_addresses[number] = nullptr;
		replacements += std::count(last_addresses, last_addresses + PLUGINS, (void *)pass) > 0;
		last_addresses[number] = (void *)pass;
	}
	~PluginLink() override
	{
		InLoader in_loader;
		std::lock_guard guard(loader);
		REQUIRE(dlclose(library) == 0);
	}
	bool enter() override
	{
		struct Once {
			int destroyed = 0;
			~Once()
			{
				REQUIRE(destroyed == 1);
			}
		} once;
		return pass(descend, &once.destroyed);
	}
};

#ifndef __arm__
/** It is as large as a plugin, so that each gets the other's addresses. */
struct GeneratedLink : Link {
	static const size_t SLOTS = 640;
	uint8_t *memory = map_code(SLOTS), *code = memory + roll(roll(2) ? SLOTS : 2) * SLOT;
	Section section{ { code }, 16 * (1 + roll(7)) };
	void *key = roll(2) ? section.bytes.data() : section.fde(0);

	GeneratedLink()
	{
		__register_frame(key);
	}
	~GeneratedLink() override
	{
		__deregister_frame(key);
		REQUIRE(munmap(memory, SLOTS * SLOT) == 0);
	}
	bool enter() override
	{
		((Function)code)(descend);
		return false;
	}
};
#else
using GeneratedLink = OwnLink<char, CHAR>; // EHABI has no way to register frames.
#endif

template <class Kind> Link *make()
{
	return new Kind;
}

std::unique_ptr<Link> random_link()
{
	static Link *(*const kinds[])() = { make<PluginLink>,	     make<PluginLink>,
					    make<GeneratedLink>,     make<GeneratedLink>,
					    make<OwnLink<int, INT>>, make<OwnLink<Base, DERIVED>> };
	const int first = is_child ? 2 : 0; // The loader may have been halfway through a change.
	return std::unique_ptr<Link>(kinds[first + roll(COUNT(kinds) - first)]());
}

void fork_and_wait()
{
	InLoader in_loader;
	pid_t child = fork();
	is_child = !child;
	if (is_child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL); // In case it hangs.
		return;
	}
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
	forks++;
}

/** Checks that each level is left once, and in order. */
struct Level {
	int number = chain->depth++;
	~Level()
	{
		REQUIRE(--chain->depth == number);
		if (chain->forks_in_destructor && !is_child)
			fork_and_wait();
		chain->forks_in_destructor = false;
	}
};

NOINLINE void descend()
{
	Level level;
	chain->returns[level.number] = __builtin_return_address(0);
	if (level.number == (int)chain->links.size())
		chain->bottom();
	else if (chain->links[level.number]->enter())
		chain->catcher = level.number;
}

void require_chain(void *const *frames, size_t count)
{
	int level = chain->depth;
	for (size_t i = 0; i < count && level; i++)
		level -= has_frame(frames + i, 1, chain->returns[level - 1]);
	REQUIRE(level == 0 && has_frame(frames, count, anchor));
	walks++;
}

void walk_by_backtrace()
{
	void *frames[MOST_FRAMES];
	require_chain(frames, clew_backtrace(frames, MOST_FRAMES, nullptr));
}

void walk_by_callback()
{
	std::vector<void *> frames;
	auto collect = [](_Unwind_Context *context, void *frames) {
		((std::vector<void *> *)frames)->push_back((void *)_Unwind_GetIP(context));
		return _URC_NO_REASON;
	};
	_Unwind_Backtrace(collect, &frames);
	require_chain(frames.data(), frames.size());
}

void walk_by_cursor()
{
	unw_context_t context;
	unw_cursor_t cursor;
	unw_getcontext(&context);
	unw_init_local(&cursor, &context);
	std::vector<void *> frames;
	for (unw_word_t pc; unw_step(&cursor) > 0 && unw_get_reg(&cursor, UNW_REG_IP, &pc) == 0;)
		frames.push_back((void *)pc);
	require_chain(frames.data(), frames.size());
}

void walk_in_handler()
{
	raise(SIGUSR1);
}

/** This interrupts the runtime itself too. Much of ARM's libc has no tables. */
void on_timer(int)
{
	void *frames[MOST_FRAMES];
	clew_verdict verdict;
	size_t count = clew_backtrace(frames, MOST_FRAMES, &verdict);
#ifndef __arm__
	if (anchor && (verdict != CLEW_VERDICT_ROOT || !has_frame(frames, count, anchor))) {
		clew_print_backtrace(STDERR_FILENO, nullptr);
		REQUIRE(!"a handler's backtrace is whole");
	}
#endif
	signals += count > 0;
}

void throw_and_check(Type type)
{
	void (*const throwers[])() = { [] { throw 7; }, [] { throw char(7); }, [] { throw Derived(); } };
	chain->bottom = throwers[type];
	chain->forks_in_destructor = may_fork && roll(200) == 0;
	chain->catcher = -2;
	try {
		descend();
	} catch (...) {
		chain->catcher = -1;
	}
	int innermost = chain->links.size() - 1;
	while (innermost >= 0 && chain->links[innermost]->catches != type)
		innermost--;
	REQUIRE(chain->catcher == innermost && chain->depth == 0);
	throws++;
}

void run_chain()
{
	Chain made = {};
	for (int length = 1 + roll(LONGEST_CHAIN); length--;)
		made.links.push_back(random_link());
	chain = &made;
	for (int run = 0; run < RUNS_PER_CHAIN; run++) {
		void (*const walkers[])() = { walk_by_backtrace, walk_by_callback, walk_by_cursor,
					      walk_in_handler };
		chain->bottom = walkers[roll(COUNT(walkers))];
		roll(3) ? throw_and_check((Type)roll(NO_TYPE)) : descend();
	}
	for (size_t i = 0; is_child && i < made.links.size(); i++)
		made.links[i].release(); // A child keeps away from the loader.
}

NOINLINE void run_chains(unsigned seed, long rounds)
{
	dice.seed(seed);
	anchor = __builtin_return_address(0);
	while (rounds-- && !is_child)
		run_chain();
	if (is_child) {
		run_chain();
		_exit(0);
	}
	anchor = nullptr;
}
} // namespace

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);
	signal(SIGUSR1, [](int) { walk_by_backtrace(); });
	struct sigaction action = {};
	action.sa_handler = on_timer;
	action.sa_flags = SA_RESTART;
	sigaction(SIGALRM, &action, nullptr);
	const itimerval often = { { 0, MICROSECONDS_PER_SIGNAL }, { 0, MICROSECONDS_PER_SIGNAL } };
	REQUIRE(setitimer(ITIMER_REAL, &often, nullptr) == 0);
	std::vector<std::thread> threads;
	for (int i = 0; i < THREADS; i++)
		threads.emplace_back(run_chains, atoi(argv[1]) * THREADS + i, atol(argv[2]));
	sigset_t all;
	REQUIRE(sigfillset(&all) == 0 && pthread_sigmask(SIG_BLOCK, &all, nullptr) == 0);
	for (std::thread &thread : threads)
		thread.join();
	printf("%ld throws\n%ld forks\n%ld walks\n%ld signals\n%ld replacements\n", +throws, +forks, +walks,
	       +signals, +replacements);
}
