/* From 2.35 on, glibc finds a module without a lock. */
#include "runtime/finder.h"

/* As struct dl_find_object, which older headers lack. */
struct found_object {
	unsigned long long flags;
	uintptr_t start, end;
	const struct link_map *map;
	uintptr_t table;
#ifdef __arm__
	unsigned entry_count, padding;
#endif
	unsigned long long reserved[7];
};

extern int find_object(uintptr_t address, struct found_object *ret) __asm__("_dl_find_object")
	__attribute__((weak, visibility("default")));

const bool clew_libc_unloads = true;

bool clew_refind_image(uintptr_t address, bool may_lock, struct clew_image *ret)
{
	if (!find_object)
		return clew_modules_find_image(address, may_lock, ret);
	struct found_object found;
	if (find_object(address, &found) != 0)
		return false;
	*ret = (struct clew_image){ found.start, found.end, found.table, 0, false };
#ifdef __arm__
	ret->table_size = found.entry_count * sizeof(uint64_t);
#endif
	return true;
}

bool clew_find_image(uintptr_t address, bool may_lock, struct clew_image *ret)
{
	struct clew_loaded module;
	if (!clew_modules_find_permanent(address, &module))
		return clew_refind_image(address, may_lock, ret);
	*ret = clew_loaded_image(&module);
	return true;
}

bool clew_find_loaded(uintptr_t address, struct clew_loaded *ret)
{
	if (!find_object)
		return clew_modules_find(address, ret);
	struct found_object found;
	return clew_modules_find_permanent(address, ret) ||
	       (find_object(address, &found) == 0 &&
		clew_loaded_from_header(found.start, found.map->l_name, ret));
}
