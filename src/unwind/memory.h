/* The memory of the thread being unwound, wherever its bytes are. */
#ifndef CLEW_UNWIND_MEMORY_H
#define CLEW_UNWIND_MEMORY_H

#include "base/reader.h"

/** Bytes with their address in the target. In-process, { 0, { NULL, SIZE_MAX } } is all of memory. */
struct clew_window {
	uint64_t address;
	struct clew_bytes bytes;
};

enum clew_outcome {
	CLEW_OK,
	CLEW_NOT_COVERED,      /**< No table speaks of the address. */
	CLEW_UNMAPPED,	       /**< The address is in no executable mapping. */
	CLEW_MALFORMED,	       /**< A table makes no sense. */
	CLEW_UNREADABLE,       /**< The target has no such memory. */
	CLEW_NOT_COPIED,       /**< The target may have such memory, but the copy lacks it. */
	CLEW_UNKNOWN_REGISTER, /**< A rule needs a register whose value is lost. */
};

struct clew_memory {
	struct clew_window window; /**< The one last used. */
	/** Gives the window that holds @p address. May be NULL. */
	enum clew_outcome (*find)(void *context, uint64_t address, struct clew_window *ret);
	void *context;
};

CLEW_INLINE bool clew_window_holds(const struct clew_window *window, uint64_t address, size_t size)
{
	uint64_t offset = address - window->address;
	return offset < window->bytes.size && size <= window->bytes.size - offset;
}

CLEW_INLINE const uint8_t *clew_window_at(const struct clew_window *window, uint64_t address)
{
	return (const uint8_t *)((uintptr_t)window->bytes.data + (uintptr_t)(address - window->address));
}

/** Reads a number of 1 to 8 bytes. */
static inline enum clew_outcome clew_memory_read(struct clew_memory *memory, uint64_t address, unsigned size,
						 uint64_t *ret)
{
	if (CLEW_UNLIKELY(!clew_window_holds(&memory->window, address, size))) {
		struct clew_window found;
		enum clew_outcome outcome =
			memory->find ? memory->find(memory->context, address, &found) : CLEW_UNREADABLE;
		if (outcome != CLEW_OK)
			return outcome;
		if (!clew_window_holds(&found, address, size))
			return CLEW_UNREADABLE;
		memory->window = found;
	}
	const uint8_t *bytes = clew_window_at(&memory->window, address);
	if (CLEW_LIKELY(size == 8 || size == 4)) {
		*ret = clew_load_word(bytes, size);
		return CLEW_OK;
	}
	for (*ret = 0; size--;)
		*ret = *ret << 8 | bytes[size];
	return CLEW_OK;
}

/** What was copied of a thread's stack at one moment. */
struct clew_stack_copy {
	const struct clew_window *parts; /**< The first holds the stack pointer. */
	size_t count;
	bool reaches_top; /**< The last part ends where the stack does. */
};

/** The copy must outlive the result. */
struct clew_memory clew_stack_copy_memory(const struct clew_stack_copy *copy);

#endif
