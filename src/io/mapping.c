#include "io/mapping.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/descriptor.h"

/** The signal handler walks these without a lock, so they are reused and never freed. */
struct guard {
	_Atomic uintptr_t start; /**< 0 while it is free. */
	_Atomic size_t size;
	struct guard *next;
};

static struct guard *_Atomic guards;
static pthread_mutex_t guards_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier_action;
static uintptr_t page_size;

static struct guard *guard_of(uintptr_t address)
{
	for (struct guard *guard = guards; guard; guard = guard->next) {
		uintptr_t start = guard->start;
		if (start && address - start < guard->size)
			return guard;
	}
	return NULL;
}

static bool put_zero_page(uintptr_t address)
{
	void *page = (void *)(address & -page_size);
	return mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page;
}

static void on_bus_error(int signal, siginfo_t *info, void *context CLEW_UNUSED)
{
	int saved_errno = errno;
	uintptr_t address = (uintptr_t)info->si_addr;
	if (info->si_code != BUS_ADRERR || !guard_of(address) || !put_zero_page(address)) {
		sigaction(signal, &earlier_action, NULL);
		raise(signal);
	}
	errno = saved_errno;
}

static void install_handler(void)
{
	page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
	struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
	sigaction(SIGBUS, &action, &earlier_action);
}

static void add_guard(struct clew_bytes file)
{
	pthread_mutex_lock(&guards_lock);
	if (!guards)
		install_handler();
	struct guard *guard = guards;
	while (guard && guard->start)
		guard = guard->next;
	if (!guard) {
		guard = CLEW_NEW(struct guard);
		guard->next = guards;
		guards = guard;
	}
	guard->size = file.size;
	guard->start = (uintptr_t)file.data;
	pthread_mutex_unlock(&guards_lock);
}

struct clew_error *clew_map_file(int fd, struct clew_bytes *ret)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return clew_error_os(errno, "reading the file's size");
	if (!S_ISREG(status.st_mode))
		return clew_error_new("not a regular file");
	*ret = (struct clew_bytes){ 0 };
	if (!status.st_size)
		return NULL;
	void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return clew_error_os(errno, "mapping the file");
	*ret = (struct clew_bytes){ data, (size_t)status.st_size };
	add_guard(*ret);
	return NULL;
}

void clew_unmap_file(struct clew_bytes file)
{
	struct guard *guard = guard_of((uintptr_t)file.data);
	if (!guard)
		return;
	pthread_mutex_lock(&guards_lock);
	guard->start = 0;
	pthread_mutex_unlock(&guards_lock);
	munmap((void *)file.data, file.size);
}

void clew_release_pages(struct clew_bytes part)
{
	uintptr_t start = (uintptr_t)part.data;
	if (part.size && guard_of(start))
		madvise((void *)(start & -page_size), part.size + start % page_size, MADV_DONTNEED);
}

/** Of files and shared memory. */
static size_t resident_shared_bytes(void)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	size_t pages = 0;
	if (clew_read_small_file("/proc/self/statm", &text))
		sscanf(text.items, "%*s %*s %zu", &pages);
	return pages * page_size;
}

void clew_trim_mappings(size_t allowed_growth)
{
	static size_t after_last_trim;
	pthread_mutex_lock(&guards_lock);
	if (resident_shared_bytes() > after_last_trim + allowed_growth) {
		for (struct guard *guard = guards; guard; guard = guard->next)
			clew_release_pages((struct clew_bytes){ (const uint8_t *)guard->start, guard->size });
		after_last_trim = resident_shared_bytes();
	}
	pthread_mutex_unlock(&guards_lock);
}
