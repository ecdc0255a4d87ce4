/* musl has only dl_iterate_phdr, but it never unloads a module, so what was read once stays true. */
#include "runtime/finder.h"

const bool clew_libc_unloads = false;

bool clew_find_image(uintptr_t address, bool may_lock, struct clew_image *ret)
{
	return clew_modules_find_image(address, may_lock, ret);
}

bool clew_refind_image(uintptr_t address, bool may_lock, struct clew_image *ret)
{
	return clew_modules_find_image(address, may_lock, ret);
}

bool clew_find_loaded(uintptr_t address, struct clew_loaded *ret)
{
	return clew_modules_find(address, ret);
}
