/* The places in a binary at which the kernel can put a probe: functions, and the marks of USDT. */
#ifndef CLEW_RECORD_EVENTS_PROBE_H
#define CLEW_RECORD_EVENTS_PROBE_H

#include "elf/elf.h"
#include "support/error.h"
#include "support/vector.h"

/** Offsets in the file. */
struct clew_probe_site {
	uint64_t code;
	uint64_t semaphore; /**< A counter by which the program knows that someone listens, or 0. */
};

typedef CLEW_VECTOR(struct clew_probe_site) clew_probe_sites;

/** All zeros is a closed one. */
struct clew_probed_file {
	char *path;
	struct clew_elf elf;
};

/**
 * A name without a slash is sought in the present folder, among the files that @p pids and this process
 * have mapped, and on PATH.
 */
CLEW_MUST_USE struct clew_error *clew_probed_file_open(const char *name, const clew_u32_vector *pids,
						       struct clew_probed_file *ret);
void clew_probed_file_cleanup(struct clew_probed_file *file);

/** @param function A symbol as the file spells it. */
CLEW_MUST_USE struct clew_error *clew_find_function_site(const struct clew_probed_file *file,
							 const char *function, clew_probe_sites *ret);

struct clew_usdt_mark {
	const char *provider, *name; /**< They point into the file. */
	struct clew_probe_site site;
};

typedef CLEW_VECTOR(struct clew_usdt_mark) clew_usdt_marks;

/** A probe has a mark for each place where it was inlined. */
void clew_list_usdt_marks(const struct clew_elf *elf, clew_usdt_marks *ret);

#endif
