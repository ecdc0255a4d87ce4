// A tiny JIT compiler, for x86-64 and AArch64.
#ifndef CLEW_TESTS_RUNTIME_GENERATED_H
#define CLEW_TESTS_RUNTIME_GENERATED_H

#include <initializer_list>
#include <sys/mman.h>
#include <vector>

#include "check.h"

extern "C" void __register_frame(void *), __deregister_frame(void *);

static const size_t SLOT = 32;
#ifdef __x86_64__
static const size_t RETURN_OFFSET = 6;
#else
static const size_t RETURN_OFFSET = 8;
#endif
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
		fde.put({ 0x44, 0x0e, frame, 0x46, 0x0e, 8 });
#else // stp x29, x30, [sp, -frame]!; blr x0; ldp x29, x30, [sp], frame; ret
		for (uint32_t word : { 0xa9807bfd | (-frame / 8 & 0x7f) << 15, 0xd63f0000,
				       0xa8c07bfd | frame / 8 << 15, 0xd65f03c0 })
			code.put(word);
		fde.put({ 0x41, 0x0e, frame, 0x9d, frame / 8, 0x9e, frame / 8 - 1 });
		fde.put({ 0x42, 0x0e, 0, 0xdd, 0xde });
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

inline bool is_caught_through(uint8_t *code)
{
	try {
		((Function)code)([] { throw 1; });
	} catch (int) {
		return true;
	}
	return false;
}

#endif
