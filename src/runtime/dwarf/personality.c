/*
 * The name alone does not identify the C++ routine, because a program may wrap it under that name. The
 * real one comes from the module that also defines the rest of the exception support.
 */
#include "runtime/dwarf/personality.h"

#include <stdatomic.h>

#include "runtime/dwarf/abi.h"
#include "runtime/finder.h"

extern CLEW_EXPORT clew_personality __gxx_personality_v0 __attribute__((weak));
extern CLEW_EXPORT void *__cxa_begin_catch(void *exception) __attribute__((weak));

static atomic_uintptr_t last_plain;

static bool is_linked_routine(uintptr_t routine, const struct clew_image *image)
{
	return routine == (uintptr_t)__gxx_personality_v0 &&
	       clew_image_holds(image, (uintptr_t)__cxa_begin_catch);
}

bool clew_personality_is_plain(uintptr_t routine)
{
	if (routine == atomic_load_explicit(&last_plain, memory_order_relaxed))
		return true;
	struct clew_image image;
	if (routine != (uintptr_t)__gxx_personality_v0 || !clew_find_image(routine, false, &image) ||
	    !is_linked_routine(routine, &image))
		return false;
	atomic_store_explicit(&last_plain, routine, memory_order_relaxed);
	return true;
}
