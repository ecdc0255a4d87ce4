#ifndef CLEW_BASE_MACROS_H
#define CLEW_BASE_MACROS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLEW_MUST_USE __attribute__((warn_unused_result))
#define CLEW_UNUSED __attribute__((unused))
#define CLEW_INLINE static inline __attribute__((always_inline))
#define CLEW_NOINLINE __attribute__((noinline))
#define CLEW_PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define CLEW_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define CLEW_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define CLEW_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate an argument twice. */
#define CLEW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CLEW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLEW_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** Calls clew_NAME_cleanup() on the variable's address when it leaves scope. */
#define CLEW_AUTO(name) __attribute__((cleanup(clew_##name##_cleanup)))

/** Defines the cleanup for a `struct clew_NAME *` whose clew_NAME_destroy() accepts NULL. */
#define CLEW_DEFINE_CLEANUP(name)                                             \
	static inline void clew_##name##_cleanup(struct clew_##name **object) \
	{                                                                     \
		clew_##name##_destroy(*object);                               \
	}

/** Moves a pointer out of a CLEW_AUTO variable. */
#define CLEW_TAKE(pointer)                      \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})

/**
 * In an array sorted by @p field, the number of elements whose field is at most @p key. The element
 * before that index is the one whose range may hold the key.
 */
#define CLEW_UPPER_BOUND(array, count, field, key)                          \
	({                                                                  \
		size_t low_ = 0;                                            \
		for (size_t left_ = (count); left_;) {                      \
			size_t half_ = left_ / 2;                           \
			bool after_ = (array)[low_ + half_].field <= (key); \
			low_ += after_ ? left_ - half_ : 0;                 \
			left_ = half_;                                      \
		}                                                           \
		low_;                                                       \
	})

/** Bytes that someone else owns. */
struct clew_bytes {
	const uint8_t *data;
	size_t size;
};

#endif
