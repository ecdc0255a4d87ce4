/* On 32-bit ARM a throw asks dl_unwind_find_exidx, at every API level, and never dl_iterate_phdr. */
#include <dlfcn.h>

#include "runtime/finder.h"
#include "runtime/kernel.h"
#include "unwind/ehabi.h"

const bool clew_libc_unloads = true;

bool clew_find_loaded(uintptr_t address, struct clew_loaded *ret)
{
	return clew_modules_find(address, ret);
}

#ifdef __arm__

/* An application may define it, and may then count bytes where Bionic counts entries. */
extern uintptr_t find_exidx(uintptr_t address, int *count) __asm__("dl_unwind_find_exidx")
	__attribute__((visibility("default")));

static uintptr_t function_start(uintptr_t entry)
{
	return clew_ehabi_prel31(clew_load_u32((const void *)entry), entry);
}

bool clew_refind_image(uintptr_t address, bool may_lock, struct clew_image *ret)
{
	if (!may_lock)
		return clew_modules_find_image(address, may_lock, ret);
	int count = 0;
	uintptr_t table = find_exidx(address, &count);
	if (!table || count <= 0)
		return false;
	*ret = (struct clew_image){
		.start = function_start(table),
		.end = CLEW_MAX(table, address + 1),
		.table = table,
		.table_size = CLEW_MIN((size_t)count, SIZE_MAX / CLEW_EHABI_INDEX_ENTRY_SIZE) *
			      CLEW_EHABI_INDEX_ENTRY_SIZE,
	};
	return true;
}

static bool meet_by_dladdr(uintptr_t address, struct clew_loaded *ret)
{
	Dl_info info;
	if (!dladdr((void *)address, &info) ||
	    !clew_loaded_from_header((uintptr_t)info.dli_fbase, info.dli_fname, ret))
		return false;
	clew_modules_add(ret);
	return true;
}

/** How much of a table that no program header describes is readable and in order. */
static size_t sound_size(const struct clew_image *image)
{
	uintptr_t entry = image->table, previous = 0;
	for (; entry - image->table < image->table_size; entry += CLEW_EHABI_INDEX_ENTRY_SIZE) {
		uintptr_t last_byte = entry + CLEW_EHABI_INDEX_ENTRY_SIZE - 1;
		if (clew_page_of(last_byte) != clew_page_of(entry - 1) && !clew_is_readable(last_byte, 1))
			break;
		if ((int32_t)clew_load_u32((const void *)entry) < 0 || function_start(entry) < previous)
			break;
		previous = function_start(entry);
	}
	return entry - image->table;
}

bool clew_find_image(uintptr_t address, bool may_lock, struct clew_image *ret)
{
	if (!clew_refind_image(address, may_lock, ret))
		return false;
	if (!may_lock)
		return true;
	struct clew_loaded module;
	if (clew_modules_find(address, &module) || meet_by_dladdr(address, &module)) {
		struct clew_image described = clew_loaded_image(&module);
		if (described.table == ret->table) {
			*ret = described;
			return true;
		}
	}
	// The application has loaded this module by itself.
	ret->table_size = sound_size(ret);
	return true;
}

#else

bool clew_find_image(uintptr_t address, bool may_lock, struct clew_image *ret)
{
	return clew_modules_find_image(address, may_lock, ret);
}

bool clew_refind_image(uintptr_t address, bool may_lock, struct clew_image *ret)
{
	return clew_modules_find_image(address, may_lock, ret);
}

#endif
