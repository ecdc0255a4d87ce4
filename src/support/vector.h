/* A typed growing array. All zeros is an empty one. The macros evaluate the vector more than once. */
#ifndef CLEW_SUPPORT_VECTOR_H
#define CLEW_SUPPORT_VECTOR_H

#include <string.h>

#include "support/memory.h"

#define CLEW_VECTOR(type)               \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

CLEW_MUST_USE void *clew_vector_grow(void *items, size_t count, size_t more, size_t size, size_t *capacity);

/** Makes room for @p more elements after the last. */
#define CLEW_RESERVE(v, more)                                                                              \
	(CLEW_LIKELY((v)->capacity - (v)->count > (size_t)(more))                                          \
		 ? (void)0                                                                                 \
		 : (void)((v)->items = clew_vector_grow((v)->items, (v)->count, more, sizeof(*(v)->items), \
							&(v)->capacity)))

/** Adds @p more uninitialised elements, and yields the first. */
#define CLEW_EXTEND(v, more)                     \
	({                                       \
		size_t more_ = (more);           \
		CLEW_RESERVE(v, more_);          \
		(v)->count += more_;             \
		(v)->items + (v)->count - more_; \
	})

#define CLEW_PUSH(v, ...)                                      \
	do {                                                   \
		__typeof__(*(v)->items) pushed_ = __VA_ARGS__; \
		*CLEW_EXTEND(v, 1) = pushed_;                  \
	} while (0)

/** Yields the address of element @p index, first adding zero-filled elements up to it. */
#define CLEW_AT(v, index)                                                            \
	({                                                                           \
		size_t index_ = (index);                                             \
		if (CLEW_UNLIKELY(index_ >= (v)->count)) {                           \
			size_t gap_ = index_ + 1 - (v)->count;                       \
			memset(CLEW_EXTEND(v, gap_), 0, gap_ * sizeof(*(v)->items)); \
		}                                                                    \
		(v)->items + index_;                                                 \
	})

#define CLEW_LAST(v) ((v)->items[(v)->count - 1])

/** Runs the next statement with @p item pointing at each element. The vector must not grow meanwhile. */
#define CLEW_EACH(item, v) \
	for (__typeof__(*(v)->items) *item = (v)->items; item && item < (v)->items + (v)->count; item++)

#define CLEW_SORT(v, compare) \
	((v)->count ? qsort((v)->items, (v)->count, sizeof(*(v)->items), compare) : (void)0)

#define CLEW_RELEASE(v) (free((v)->items), (v)->items = NULL, (void)((v)->count = (v)->capacity = 0))

/** For CLEW_AUTO(vector): the items come first. */
#define clew_vector_cleanup clew_free_cleanup

typedef CLEW_VECTOR(uint32_t) clew_u32_vector;

#endif
