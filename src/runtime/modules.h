/* The modules that the loader has reported, in a table that a signal handler can read. */
#ifndef CLEW_RUNTIME_MODULES_H
#define CLEW_RUNTIME_MODULES_H

#include <link.h>

#include "base/macros.h"

typedef ElfW(Phdr) clew_segment;

struct clew_loaded {
	uintptr_t start, end, bias;
	const char *path; /**< May be NULL or empty for the program itself. */
	const clew_segment *segments;
	uint32_t stamp; /**< Of the segments. */
	uint16_t segment_count;
	bool is_permanent; /**< It stays for as long as this library does. */
};

/** Where a module's unwind table is. */
struct clew_image {
	uintptr_t start, end;
	uintptr_t table;   /**< .eh_frame_hdr or .ARM.exidx; 0 if there is none. */
	size_t table_size; /**< Of .ARM.exidx only. */
	bool is_permanent;
};

CLEW_INLINE bool clew_image_holds(const struct clew_image *image, uintptr_t address)
{
	return address - image->start < image->end - image->start;
}

CLEW_INLINE bool clew_loaded_holds(const struct clew_loaded *module, uintptr_t address)
{
	return address - module->start < module->end - module->start;
}

/** The same, but not in a gap between its segments, which the kernel may give to others. */
bool clew_loaded_maps(const struct clew_loaded *module, uintptr_t address);

/** Returns NULL if there is none of that type, or it is empty. */
const clew_segment *clew_loaded_segment(const struct clew_loaded *module, uint32_t type);

/** Reads the headers of the module whose first page is at @p header. */
bool clew_loaded_from_header(uintptr_t header, const char *path, struct clew_loaded *ret);

struct clew_image clew_loaded_image(const struct clew_loaded *module);

/** These two are async-signal-safe. The second passes over a module that has been unloaded. */
bool clew_modules_find_permanent(uintptr_t address, struct clew_loaded *ret);
bool clew_modules_find(uintptr_t address, struct clew_loaded *ret);

/** Counts in the order in which the loader searches for symbols. Fails at the first module that can go. */
bool clew_modules_permanent_at(size_t index, struct clew_loaded *ret);

/** Remembers a module that was found in another way. */
void clew_modules_add(const struct clew_loaded *module);

/** The way to a module's table where dl_iterate_phdr is all that there is. */
bool clew_modules_find_image(uintptr_t address, bool may_lock, struct clew_image *ret);

#endif
