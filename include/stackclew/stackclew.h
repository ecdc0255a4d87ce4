/*
 * libstackclew: from a thread's registers and a copy of its stack to its frames, and a verdict that says
 * whether those are all of them. It unwinds x86-64, x86, AArch64 and ARM, on any little-endian host.
 */
#ifndef STACKCLEW_STACKCLEW_H
#define STACKCLEW_STACKCLEW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <stackclew/verdict.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CLEW_API __attribute__((visibility("default")))

/**
 * The code of one process. Any number of threads and signal handlers may walk with it at once, as long
 * as no module is being added or removed.
 */
struct clew_unwinder;

/** In this and the next two, zero is every field's default, and new fields go at the end. */
struct clew_unwinder_options {
	size_t size;	      /**< sizeof this struct, as the caller compiled it. */
	uint16_t machine;     /**< EM_X86_64, EM_386, EM_AARCH64 or EM_ARM. */
	size_t cache_entries; /**< Of 32 bytes each; a power of two. The default is 32768. */
};

/** An executable mapping, as /proc/PID/maps lists it. */
struct clew_mapped_module {
	size_t size;
	uint64_t start, end, file_offset;
	/** The whole ELF file, which must stay valid. NULL for generated code that keeps frame pointers. */
	const void *image;
	size_t image_size;
	uint32_t tag; /**< Comes back with each of its frames. */
	/** Each of its functions without a table keeps a frame record. If not, a walk ends there. */
	bool keeps_frame_pointers;
};

/** A thread at one moment. */
struct clew_snapshot {
	size_t size;
	uint64_t registers[33];	  /**< By DWARF number. The pc is 16 on x86-64, 8 on x86, 32 on AArch64, 15 on
				     ARM. */
	uint64_t known_registers; /**< One bit for each. The pc and the stack pointer must be known. */
	const void *stack;	  /**< A copy, from the stack pointer or below it upwards. */
	uint64_t stack_address;
	size_t stack_size;
	bool pc_is_return; /**< As after getcontext(); false for an interrupted thread. */
};

struct clew_unwound_frame {
	uint64_t pc;
	uint32_t tag;	/**< Of its module; 0 if it is in none. */
	bool is_return; /**< The pc follows a call, so look up its name at pc - 1. */
};

/** Returns NULL with errno set: EINVAL or ENOMEM. */
CLEW_API struct clew_unwinder *clew_unwinder_create(const struct clew_unwinder_options *options);
/** Accepts NULL. */
CLEW_API void clew_unwinder_destroy(struct clew_unwinder *unwinder);

/**
 * Modules that it overlaps are removed.
 * @return 0; or, with nothing changed, -EINVAL, -ENOMEM, or -ENOEXEC for an image that is not this machine's
 * ELF.
 */
CLEW_API int clew_unwinder_add(struct clew_unwinder *unwinder, const struct clew_mapped_module *module);
/** Removes the modules that overlap a range. */
CLEW_API void clew_unwinder_remove(struct clew_unwinder *unwinder, uint64_t start, uint64_t end);

/**
 * Async-signal-safe: it neither allocates nor locks, and reads only the copy and the images.
 * @param[out] frames Innermost first. If they are too few, the verdict is CLEW_VERDICT_STACK_CUT.
 */
CLEW_API enum clew_verdict clew_unwinder_walk(const struct clew_unwinder *unwinder,
					      const struct clew_snapshot *snapshot,
					      struct clew_unwound_frame *frames, size_t capacity,
					      size_t *count);

/** Such as "stack cut". */
CLEW_API const char *clew_verdict_text(enum clew_verdict verdict);

#ifdef __cplusplus
}
#endif

#endif
