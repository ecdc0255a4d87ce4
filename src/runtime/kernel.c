#include "runtime/kernel.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#ifdef SYS_mmap2
#define MAP_CALL SYS_mmap2
#else
#define MAP_CALL SYS_mmap
#endif

enum {
	NO_SUCH_OPERATION = -1,
	SIGNAL_SET_SIZE = 8,
};

#ifdef CLEW_LIBC_BIONIC
#pragma weak getauxval // It came with API level 18.
#define HAS_GETAUXVAL (getauxval != NULL)
#else
#define HAS_GETAUXVAL true
#endif

uintptr_t clew_auxiliary_value(unsigned type)
{
	return HAS_GETAUXVAL ? getauxval(type) : 0;
}

/* The kernel reads the new signal mask before it finds the operation invalid. Sandboxes allow this call. */
static bool is_readable_page(uintptr_t page)
{
	return page && CLEW_SYSTEM_CALL(SYS_rt_sigprocmask, NO_SUCH_OPERATION, page, NULL, SIGNAL_SET_SIZE) ==
			       -EINVAL;
}

bool clew_is_readable(uintptr_t address, size_t size)
{
	uintptr_t end = address + size;
	for (uintptr_t page = clew_page_of(address); page < end; page += CLEW_SMALLEST_PAGE) {
		if (!is_readable_page(page))
			return false;
	}
	return end >= address;
}

void *clew_map(int fd, size_t size)
{
	int protection = fd < 0 ? PROT_READ | PROT_WRITE : PROT_READ;
	int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_PRIVATE;
	uintptr_t result = (uintptr_t)CLEW_SYSTEM_CALL(MAP_CALL, NULL, size, protection, flags, fd);
	return result % CLEW_SMALLEST_PAGE ? NULL : (void *)result; // An error is a small negative number.
}

void clew_unmap(const void *mapping, size_t size)
{
	CLEW_SYSTEM_CALL(SYS_munmap, mapping, size);
}
