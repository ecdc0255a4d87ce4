// The cases that time a call other than a throw. Each peer's functions are found by name.
#include <algorithm>
#include <csetjmp>
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <unwind.h>

#include "../../include/libunwind.h"
#include "cases.h"
#ifndef __arm__
#include "../../tests/runtime/programs/generated.h"
#endif

#define FIND(name) ((decltype(&name))find(RTLD_DEFAULT, #name))

extern "C" void clew_print_backtrace(int fd, const void *context);
extern "C" const void *_Unwind_Find_FDE(void *pc, void *bases);

namespace
{
void *find(void *library, const char *name)
{
	void *function = dlsym(library, name);
	REQUIRE(function);
	return function;
}

void *find_in_nongnu(const char *name)
{
	return find(dlopen("libunwind.so.8", RTLD_NOW), name);
}

template <int N> NOINLINE void below(const std::function<void()> &work)
{
	if constexpr (N == 1)
		work();
	else
		below<N - 1>(work);
	NO_TAIL_CALL();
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
	void *root = __builtin_return_address(0), *frames[128];
	int count = 0;
	double ns;
	below<50>([&] { ns = measure([&](long) { return (count = trace(frames, 128)) > 50; }, 20); });
	REQUIRE(std::any_of(frames, frames + count,
			    [&](void *pc) { return ((uintptr_t)pc ^ (uintptr_t)root) <= 1; }));
	return ns / count;
}

/** Walks with LLVM's interface, and calls Visit in each frame. */
template <void Visit(unw_cursor_t *)> int trace_by_cursor(void **frames, int capacity)
{
	static const auto get_context = FIND(unw_getcontext);
	static const auto start = FIND(unw_init_local);
	static const auto step = FIND(unw_step);
	static const auto get = FIND(unw_get_reg);
	unw_context_t context;
	unw_cursor_t cursor;
	get_context(&context);
	start(&cursor, &context);
	int count = 0;
	for (; count < capacity && step(&cursor) > 0; Visit(&cursor))
		get(&cursor, UNW_REG_IP, (unw_word_t *)&frames[count++]);
	return count;
}

void ask_nothing(unw_cursor_t *)
{
}

void ask_function(unw_cursor_t *cursor)
{
	static const auto get = FIND(unw_get_proc_info);
	unw_proc_info_t info;
	REQUIRE(get(cursor, &info) == 0);
}

void ask_name(unw_cursor_t *cursor)
{
	static const auto get = FIND(unw_get_proc_name);
	char name[256];
	unw_word_t offset;
	get(cursor, name, sizeof(name), &offset);
}

/** Times what is done with a stack's frames, and not the walk. */
template <class Use> double per_found_frame(Use use)
{
	double ns;
	below<50>([&] {
		void *frames[128];
		int count = backtrace(frames, COUNT(frames));
		ns = measure([&](long) { return use(frames, count); }, 20) / count;
	});
	return ns;
}

double print()
{
	int fd = open("/dev/null", O_WRONLY);
	auto own = (decltype(&clew_print_backtrace))dlsym(RTLD_DEFAULT, "clew_print_backtrace");
	return per_found_frame([&](void **frames, int count) {
		own ? own(fd, nullptr) : backtrace_symbols_fd(frames, backtrace(frames, count), fd);
		return true;
	});
}

void *stop_at;
jmp_buf stopped;

template <class Class>
_Unwind_Reason_Code stop(int, _Unwind_Action, Class, _Unwind_Exception *, _Unwind_Context *context, void *)
{
	if (_Unwind_GetIP(context) == code_address(stop_at))
		longjmp(stopped, 1);
	return _URC_NO_REASON;
}

template <int N> NOINLINE void force(Tally &tally)
{
	static _Unwind_Exception exception;
	Count count{ tally };
	if constexpr (N == 10)
		stop_at = __builtin_return_address(0);
	if constexpr (N == 1)
		_Unwind_ForcedUnwind(&exception, stop, nullptr);
	else
		force<N - 1>(tally);
}

NOINLINE bool is_forced_out(long)
{
	static Tally tally;
	tally.destroyed = 0;
	if (!setjmp(stopped))
		force<10>(tally);
	return tally.destroyed == 10;
}

#ifndef __arm__
template <class Find> double per_look_up(Find find)
{
	return per_found_frame(
		[&](void **frames, int count) { return std::all_of(frames, frames + count, find); });
}

bool has_fde(void *pc)
{
	void *bases[3];
	return _Unwind_Find_FDE((char *)pc - 1, bases);
}

/** The life of 2,000 generated functions, per function: each is registered, thrown through and removed. */
template <size_t PerSection> double generated()
{
	const size_t count = 2000;
	uint8_t *code = map_code(count);
	std::vector<Section> sections;
	for (size_t first = 0; first < count; first += PerSection) {
		std::vector<uint8_t *> places;
		for (size_t i = first; i < first + PerSection; i++)
			places.push_back(code + i * SLOT);
		sections.emplace_back(places, 32);
	}
	std::vector<void *> keys;
	bool takes_fdes =
		!dlsym(RTLD_DEFAULT, "clew_backtrace") && dlsym(RTLD_DEFAULT, "unw_step"); // LLVM's.
	for (Section &section : sections) {
		for (size_t i = 0; i < (takes_fdes ? PerSection : 1); i++)
			keys.push_back(takes_fdes ? section.fde(i) : section.bytes.data());
	}
	auto live = [&](long) {
		std::for_each(keys.begin(), keys.end(), __register_frame);
		size_t caught = 0;
		for (size_t i = 0; i < count; i++)
			caught += is_caught_through(code + i * SLOT);
		std::for_each(keys.begin(), keys.end(), __deregister_frame);
		return caught == count;
	};
	return measure(live, 1) / count;
}
#endif
} // namespace

const Cases calls = {
	{ "backtrace", [] { return per_frame(backtrace); } },
	{ "nongnu-backtrace", [] { return per_frame((Tracer)find_in_nongnu("unw_backtrace")); } },
	{ "unwind-backtrace", [] { return per_frame(trace_by_callback); } },
	{ "step", [] { return per_frame(trace_by_cursor<ask_nothing>); } },
	{ "proc-info", [] { return per_frame(trace_by_cursor<ask_function>); } },
	{ "proc-name", [] { return per_frame(trace_by_cursor<ask_name>); } },
	{ "print", print },
	{ "forced", [] { return measure(is_forced_out); } },
#ifndef __arm__
	{ "find-fde", [] { return per_look_up(has_fde); } },
	{ "enclosing", [] { return per_look_up(_Unwind_FindEnclosingFunction); } },
	{ "small-sections", generated<1> },
	{ "large-section", generated<2000> },
#endif
};
