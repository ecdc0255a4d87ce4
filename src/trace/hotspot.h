/*
 * A JVM that was started without -XX:+PreserveFramePointer. Its compiled methods leave an older frame's
 * address in the frame pointer, so a walk by that would skip them and still reach the root.
 */
#ifndef CLEW_TRACE_HOTSPOT_H
#define CLEW_TRACE_HOTSPOT_H

#include "symbols/symbols.h"
#include "unwind/row.h"

/** All zeros stands for any other runtime. */
struct clew_hotspot {
	bool omits_frame_pointers;
	uint64_t interpreter, interpreter_size;
};

bool clew_is_hotspot(const char *path);

/**
 * Reads the variables of the libjvm.so that process @p pid has loaded with @p bias.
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

#endif
