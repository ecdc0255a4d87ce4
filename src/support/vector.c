#include "support/vector.h"

void *clew_vector_grow(void *items, size_t count, size_t more, size_t size, size_t *capacity)
{
	size_t needed;
	if (__builtin_add_overflow(count, more, &needed) || needed > SIZE_MAX / 2)
		clew_out_of_memory();
	*capacity = CLEW_MAX(needed + 8, *capacity * 2);
	return clew_reallocate(items, *capacity, size);
}
