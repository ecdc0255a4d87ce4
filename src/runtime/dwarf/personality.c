/*
 * The name alone does not identify the C++ routine, because a program may wrap it under that name. The
 * real one comes from the module that also defines the rest of the exception support.
 */
#include "runtime/dwarf/personality.h"

#include <stdatomic.h>

#include "runtime/dwarf/abi.h"
#include "runtime/dwarf/exports.h"
#include "runtime/finder.h"
#include "runtime/hash.h"

#define ROUTINE "__gxx_personality_v0"
#define COMPANION "__cxa_call_unexpected"

extern CLEW_EXPORT const char linked_routine[] __asm__(ROUTINE) __attribute__((weak));
extern CLEW_EXPORT const char linked_companion[] __asm__(COMPANION) __attribute__((weak));

/* The last answers. A plain routine that can be unloaded is remembered together with its module's shape. */
static CLEW_EARLY atomic_uintptr_t last_plain, last_unloadable, last_other;

/** The usual case, and the only one that a static program has. */
static bool is_linked(uintptr_t routine, const struct clew_loaded *module)
{
	return routine == (uintptr_t)linked_routine && clew_loaded_holds(module, (uintptr_t)linked_companion);
}

/** The C++ library came with a plugin, or @p routine is the PLT entry of a program at a fixed address. */
static bool is_exported(uintptr_t routine, const struct clew_loaded *module)
{
	struct clew_exported_symbol found = clew_exports_find(module, ROUTINE);
	if (found.address != routine)
		return false;
	struct clew_loaded next;
	for (size_t i = 0; !found.is_defined; module = &next) {
		if (!clew_modules_permanent_at(i++, &next))
			return false;
		found = clew_exports_find(&next, ROUTINE);
	}
	return clew_exports_find(module, COMPANION).is_defined;
}

static uintptr_t unloadable_key(uintptr_t routine)
{
	struct clew_image image;
	return clew_refind_image(routine, false, &image)
		       ? clew_stamp_word(clew_stamp_word(routine, image.table), image.end)
		       : 0;
}

bool clew_personality_is_plain(uintptr_t routine)
{
	if (routine == last_plain || routine == (uintptr_t)__gcc_personality_v0)
		return true;
	if (routine == last_other)
		return false;
	if (last_unloadable && last_unloadable == unloadable_key(routine))
		return true;
	struct clew_loaded module;
	if (!clew_find_loaded(routine, &module))
		return false;
	// The loader keeps a module for as long as this library is bound to it.
	bool is_bound = is_linked(routine, &module), is_plain = is_bound || is_exported(routine, &module);
	if (!is_plain)
		last_other = routine;
	else if (is_bound || module.is_permanent)
		last_plain = routine;
	else
		last_unloadable = unloadable_key(routine);
	return is_plain;
}
