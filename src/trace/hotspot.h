/*
 * A JVM that was started without -XX:+PreserveFramePointer. Its compiled methods leave an older frame's
 * address in the frame pointer, so a walk by that would skip them and still reach the root.
 */
#ifndef CLEW_TRACE_HOTSPOT_H
#define CLEW_TRACE_HOTSPOT_H

#include "symbols/symbols.h"
#include "unwind/row.h"

enum {
	/** The interpreter's frames, and that of the stub that calls into Java, are at least this large. */
	CLEW_HOTSPOT_INTERPRETED_WORDS = 10
};

enum clew_frame_pointers {
	CLEW_FRAME_POINTERS_KEPT,
	CLEW_FRAME_POINTERS_OMITTED,
	CLEW_FRAME_POINTERS_UNKNOWN, /**< The JVM's memory or its symbols are not at hand. */
};

/** All zeros stands for any other runtime. */
struct clew_hotspot {
	enum clew_frame_pointers frame_pointers;
	uint64_t interpreter, interpreter_size;
};

bool clew_is_hotspot(const char *path);

/**
 * Reads the variables of the libjvm.so that process @p pid, if that is not 0, has loaded with @p bias.
 * @param libjvm May be NULL.
 * Returns false if that is worth another try later, because the JVM is still starting.
 */
bool clew_hotspot_examine(struct clew_symbols *libjvm, uint64_t bias, uint32_t pid, unsigned word_size,
			  struct clew_hotspot *ret);

static inline bool clew_hotspot_interprets(const struct clew_hotspot *hotspot, uint64_t address)
{
	return address - hotspot->interpreter < hotspot->interpreter_size;
}

/** The interpreter always keeps a frame record. */
void clew_hotspot_interpreter_row(const struct clew_arch *arch, struct clew_row *ret);

/**
 * For a compiled method that has no way to a return, as in a server's loop: the row at a return address, by
 * the nearest prologue before it. Only x86-64's is known.
 */
bool clew_hotspot_row_by_prologue(const struct clew_arch *arch, struct clew_bytes before,
				  struct clew_row *ret);

#endif
