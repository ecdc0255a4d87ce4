/*
 * The two look-ups of 32-bit ARM Bionic, on glibc. As there, both take the loader's lock and go through the
 * modules in order, and dl_iterate_phdr has no counts of loads and unloads.
 */
#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <stdint.h>

enum {
	ENTRY_SIZE = 8,
	MOST_MODULES = 512,
};

typedef int visitor(struct dl_phdr_info *info, size_t size, void *argument);

int stand_in_exidx_calls, stand_in_iterate_calls;

static int (*iterate)(visitor *visit, void *argument);

static struct module {
	uintptr_t start, end, table;
	int count;
} modules[MOST_MODULES];
static size_t module_count;
static unsigned long long changes_seen;

static int iterate_glibc(visitor *visit, void *argument)
{
	if (!iterate)
		iterate = dlsym(RTLD_NEXT, "dl_iterate_phdr");
	return iterate(visit, argument);
}

struct call {
	visitor *visit;
	void *argument;
};

static int visit_without_counts(struct dl_phdr_info *info, size_t size, void *argument)
{
	const struct call *call = argument;
	return call->visit(info, offsetof(struct dl_phdr_info, dlpi_adds), call->argument);
}

int dl_iterate_phdr(visitor *visit, void *argument)
{
	stand_in_iterate_calls++;
	return iterate_glibc(visit_without_counts, &(struct call){ visit, argument });
}

static struct module measure(const struct dl_phdr_info *info)
{
	struct module module = { 0 };
	for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
	     segment++) {
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_LOAD) {
			module.start = module.end ? module.start : start;
			module.end = start + segment->p_memsz;
		} else if (segment->p_type == PT_ARM_EXIDX) {
			module.table = start;
			module.count = segment->p_memsz / ENTRY_SIZE;
		}
	}
	return module;
}

struct search {
	uintptr_t pc;
	struct module found;
};

#ifdef BY_ITERATION /* What an application's override does. */

static int search(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct search *search = argument;
	struct module module = measure(info);
	if (search->pc < module.start || search->pc >= module.end)
		return 0;
	search->found = module;
	return 1;
}

#else

static int remember(struct dl_phdr_info *info, size_t size, void *argument)
{
	modules[module_count++] = measure(info);
	return module_count == MOST_MODULES;
}

/* Bionic has each module's range and table at hand. This runs once, under glibc's lock. */
static int search(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct search *search = argument;
	if (changes_seen != info->dlpi_adds + info->dlpi_subs) {
		changes_seen = info->dlpi_adds + info->dlpi_subs;
		module_count = 0;
		iterate_glibc(remember, NULL);
	}
	for (size_t i = 0; i < module_count && !search->found.end; i++) {
		if (search->pc >= modules[i].start && search->pc < modules[i].end)
			search->found = modules[i];
	}
	return 1;
}

#endif

uintptr_t dl_unwind_find_exidx(uintptr_t pc, int *count)
{
	stand_in_exidx_calls++;
	struct search wanted = { .pc = pc };
	iterate_glibc(search, &wanted);
	*count = wanted.found.count;
	return wanted.found.table;
}
