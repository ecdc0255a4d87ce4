// Frames of generated code, in each way that there is to register them.
#include <atomic>
#include <initializer_list>
#include <sys/mman.h>
#include <thread>
#include <vector>

#include "check.h"
#include "stackclew/backtrace.h"

struct Bases {
	void *text, *data, *function;
};

extern "C" {
void __register_frame(void *), __deregister_frame(void *), __register_frame_table(void *);
void __register_frame_info(void *, void *), *__deregister_frame_info(void *);
void __register_frame_info_bases(void *, void *, void *, void *), *__deregister_frame_info_bases(void *);
void __unw_add_dynamic_fde(void *), __unw_remove_dynamic_fde(void *);
void __unw_add_dynamic_eh_frame_section(void *), __unw_remove_dynamic_eh_frame_section(void *);
void *_Unwind_Find_FDE(void *, Bases *), *_Unwind_FindEnclosingFunction(void *);
}

static const size_t SLOT = 32;
using Function = void (*)(void (*)());

struct Bytes : std::vector<uint8_t> {
	void put(std::initializer_list<int> bytes)
	{
		insert(end(), bytes.begin(), bytes.end());
	}
	template <class T> void put(T value)
	{
		insert(end(), (uint8_t *)&value, (uint8_t *)(&value + 1));
	}
	void put_record(Bytes body)
	{
		body.resize((body.size() + 3) / 4 * 4);
		put((uint32_t)body.size());
		insert(end(), body.begin(), body.end());
	}
};

static uint8_t *map_code(size_t count)
{
	return (uint8_t *)mmap(nullptr, count * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/** Functions that call their argument from a frame of some size, and their .eh_frame. */
struct Section {
	Bytes bytes;
	std::vector<size_t> fdes;

	Section(const std::vector<uint8_t *> &places, int frame)
	{
		Bytes cie;
#ifdef __x86_64__
		cie.put({ 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1 });
#else
		cie.put({ 0, 0, 0, 0, 1, 0, 4, 0x78, 30, 0x0c, 31, 0 });
#endif
		bytes.put_record(cie);
		for (uint8_t *place : places)
			add(place, frame);
		bytes.put(uint32_t(0));
	}

	void add(uint8_t *place, int frame)
	{
		Bytes code, fde;
		fdes.push_back(bytes.size());
		fde.put(uint32_t(bytes.size() + 4));
		fde.put(place);
		fde.put(SLOT);
#ifdef __x86_64__ // sub rsp; call *rdi; add rsp; ret
		code.put({ 0x48, 0x83, 0xec, frame - 8, 0xff, 0xd7, 0x48, 0x83, 0xc4, frame - 8, 0xc3 });
		fde.put({ 0x44, 0x0e, frame });
#else // stp x29, x30, [sp, -frame]!; blr x0; ldp x29, x30, [sp], frame; ret
		for (uint32_t word : { 0xa9807bfd | (-frame / 8 & 0x7f) << 15, 0xd63f0000,
				       0xa8c07bfd | frame / 8 << 15, 0xd65f03c0 })
			code.put(word);
		fde.put({ 0x41, 0x0e, frame, 0x9d, frame / 8, 0x9e, frame / 8 - 1 });
#endif
		bytes.put_record(fde);
		memcpy(place, code.data(), code.size());
		__builtin___clear_cache((char *)place, (char *)place + SLOT);
	}

	uint8_t *fde(size_t index)
	{
		return &bytes[fdes[index]];
	}
};

static bool is_caught_through(uint8_t *code)
{
	try {
		((Function)code)([] { throw 1; });
	} catch (int) {
		return true;
	}
	return false;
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
     CASE(threads_outgrow_the_cache))
