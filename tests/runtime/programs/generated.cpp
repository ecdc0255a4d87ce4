// Frames of generated code, in each way that there is to register them.
#include "generated.h"

#include <dlfcn.h>
#include <thread>

#include "stackclew/backtrace.h"

struct Bases {
	void *text, *data, *function;
};

extern "C" {
void __register_frame_table(void *);
void __register_frame_info(void *, void *), *__deregister_frame_info(void *);
void __register_frame_info_bases(void *, void *, void *, void *), *__deregister_frame_info_bases(void *);
void __unw_add_dynamic_fde(void *), __unw_remove_dynamic_fde(void *);
void __unw_add_dynamic_eh_frame_section(void *), __unw_remove_dynamic_eh_frame_section(void *);
void *_Unwind_Find_FDE(void *, Bases *), *_Unwind_FindEnclosingFunction(void *);
}

static bool is_known(uint8_t *code)
{
	static thread_local clew_verdict verdict;
	((Function)code)([] {
		void *frames[32];
		clew_backtrace(frames, 32, &verdict);
	});
	return verdict == CLEW_VERDICT_ROOT;
}

static void each_convention_works()
{
	static char owner[64];
	static void *table[2];
	const struct {
		bool takes_fdes;
		void (*add)(void *), (*remove)(void *);
	} conventions[] = {
		{ false, __register_frame, __deregister_frame },
		{ true, __register_frame, __deregister_frame },
		{ true, __unw_add_dynamic_fde, __unw_remove_dynamic_fde },
		{ false, __unw_add_dynamic_eh_frame_section, __unw_remove_dynamic_eh_frame_section },
		{ false, [](void *p) { __register_frame_info(p, owner); },
		  [](void *p) { REQUIRE(__deregister_frame_info(p) == owner); } },
		{ false, [](void *p) { __register_frame_table(&(table[0] = p)); },
		  [](void *) { __deregister_frame(table); } },
	};
	uint8_t *code = map_code(2);
	int frame = 0;
	for (auto convention : conventions) {
		Section section({ code + SLOT, code }, frame += 16);
		std::vector<void *> keys = { section.bytes.data() };
		if (convention.takes_fdes)
			keys = { section.fde(0), section.fde(1) };
		for (void *key : keys)
			convention.add(key);
		for (int round = 0; round < 3; round++)
			REQUIRE(is_caught_through(code) && is_caught_through(code + SLOT) && is_known(code));
		for (void *key : keys)
			convention.remove(key);
		REQUIRE(!is_known(code) && !is_known(code + SLOT));
	}
}

static void fde_is_found_with_its_bases()
{
	uint8_t *code = map_code(1);
	Section section({ code }, 32);
	char owner[64], text, data;
	__register_frame_info_bases(section.bytes.data(), owner, &text, &data);
	Bases bases;
	REQUIRE(_Unwind_Find_FDE(code + 5, &bases) == section.fde(0) && is_caught_through(code));
	REQUIRE(bases.text == &text && bases.data == &data && bases.function == code);
	REQUIRE(_Unwind_FindEnclosingFunction(code + SLOT) == code && !_Unwind_Find_FDE(code + SLOT, &bases));
	REQUIRE(__deregister_frame_info_bases(section.bytes.data()) == owner &&
		!_Unwind_Find_FDE(code + 5, &bases));
}

static void sections_may_interleave()
{
	uint8_t *code = map_code(5);
	Section outer({ code, code + 2 * SLOT, code + 4 * SLOT }, 32),
		inner({ code + SLOT, code + 3 * SLOT }, 64);
	__register_frame(outer.bytes.data());
	__register_frame(inner.bytes.data());
	for (size_t i = 0; i < 5; i++)
		REQUIRE(is_caught_through(code + i * SLOT));
}

/** Another thread may deregister and free the outer section at any moment. */
static void neighbours_records_are_not_read()
{
	uint8_t *code = map_code(4), *records = map_code(8);
	Section own({ code, code + 2 * SLOT }, 32), other({ code + SLOT, code + 3 * SLOT }, 64);
	__register_frame(own.bytes.data());
	__register_frame(memcpy(records, other.bytes.data(), other.bytes.size()));
	REQUIRE(mprotect(records, 1, PROT_NONE) == 0 && is_caught_through(code + 2 * SLOT));
}

/** dlclose unmaps a library before it tells _dl_find_object, and another thread may come in between. */
static void code_may_replace_a_library_that_is_closing()
{
	static uint8_t *return_address;
	auto pass = (void (*)(void (*)()))dlsym(dlopen("./passes.so", RTLD_NOW), "pass");
	try {
		pass([] {
			return_address = (uint8_t *)__builtin_return_address(0);
			throw 1;
		});
	} catch (int) {
	}
	dl_find_object library;
	REQUIRE(_dl_find_object(return_address, &library) == 0);
	size_t size = (char *)library.dlfo_map_end - (char *)library.dlfo_map_start;
	uint8_t *code = return_address - RETURN_OFFSET, *page = code - (uintptr_t)code % getpagesize();
	REQUIRE(mmap(library.dlfo_map_start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		     0) &&
		mprotect(page, code + SLOT - page, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
	Section section({ code }, 32);
	__register_frame(section.bytes.data());
	REQUIRE(is_caught_through(code));
	_exit(write(1, "ok\n", 3) != 3); // The library's destructors are gone.
}

/** Threads replace their own code and throw through more of it than the cache holds. */
static void threads_outgrow_the_cache()
{
	auto body = [] {
		const size_t count = 7000;
		uint8_t *code = map_code(count);
		for (int frame : { 32, 96 }) {
			std::vector<Section> sections;
			for (size_t i = 0; i < count; i++) {
				sections.emplace_back(std::vector{ code + i * SLOT }, frame + i % 2 * 16);
				__register_frame(sections[i].bytes.data());
			}
			for (size_t i = 0; i < 2 * count; i++)
				REQUIRE(is_caught_through(code + i % count * SLOT));
			for (Section &section : sections)
				__deregister_frame(section.bytes.data());
		}
	};
	std::thread threads[] = { std::thread(body), std::thread(body), std::thread(body) };
	for (std::thread &thread : threads)
		thread.join();
}

MAIN(CASE(each_convention_works), CASE(fde_is_found_with_its_bases), CASE(sections_may_interleave),
     CASE(neighbours_records_are_not_read), CASE(code_may_replace_a_library_that_is_closing),
     CASE(threads_outgrow_the_cache))
