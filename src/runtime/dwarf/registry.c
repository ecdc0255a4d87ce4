#include "runtime/dwarf/registry.h"

#include <pthread.h>
#include <stdlib.h>

#include "runtime/dwarf/ranges.h"
#include "runtime/file.h"
#include "runtime/kernel.h"
#include "runtime/lsda.h"

/** One run of records, indexed. */
struct part {
	struct clew_code_range range; /**< First, so that a range is its part. */
	struct part *next;	      /**< Of its registration, and later of the retired ones. */
	struct clew_cfi_section section;
	size_t count;
	struct clew_cfi_entry index[];
};

struct registration {
	struct clew_code_range key; /**< First too. Only its start counts. */
	void *owner;
	struct part *parts;
};

/* Writers take the lock. Readers only count themselves, and nothing is freed while there are any. */
static CLEW_EARLY struct {
	pthread_mutex_t lock;
	struct clew_code_range keys, ranges;
	struct part *retired;
	atomic_uintptr_t widest;
	atomic_uint readers;
} registry = { .lock = PTHREAD_MUTEX_INITIALIZER };

CLEW_EARLY atomic_uint clew_registry_generation;

/* A static program registers its own records before main. Most never throw, so the index can wait. */
static CLEW_EARLY struct {
	atomic_uintptr_t first;
	_Atomic(struct part *) part;
} program;

/* The lists are sound between any two stores, so a child need only forget the threads that it has lost. */
static void forget_other_threads(void)
{
	pthread_mutex_init(&registry.lock, NULL);
	registry.retired = NULL;
	registry.readers = 0;
}

/* In glibc and Bionic, pthread_atfork is an object file that calls this, and that can turn BTI off. */
extern CLEW_EXPORT int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
					 const void *module) __attribute__((weak));
extern CLEW_INTERNAL const char __dso_handle __attribute__((weak));

static void prepare_for_fork(void)
{
#ifdef CLEW_LIBC_MUSL
	pthread_atfork(NULL, NULL, forget_other_threads);
#else
	if (__register_atfork)
		__register_atfork(NULL, NULL, forget_other_threads, &__dso_handle);
#endif
}

/** Gives the section of @p records, which starts at the first CIE that they use, and counts them. */
static size_t measure(const struct clew_records *records, struct clew_cfi_section *ret)
{
	uintptr_t start = records->first, end = start;
	size_t count = 0;
	for (uint32_t length; !(count && records->is_single) && (length = clew_load_u32((const void *)end));
	     count++) {
		start = CLEW_MIN(start, clew_cie_of(end));
		end = clew_record_body(end) +
		      (length == UINT32_MAX ? clew_load_u64((const void *)(end + sizeof(length))) : length);
	}
	// The linker lets a program's FDEs share a CIE that stands, with FDEs of its own, before the first.
	if (start < records->first && !records->is_single)
		return measure(&(struct clew_records){ start, false, records->text_base, records->data_base },
			       ret);
	*ret = clew_section_at(start);
	ret->bytes.size = end - start;
	ret->text_base = records->text_base;
	ret->data_base = records->data_base;
	return count;
}

static size_t part_size(size_t capacity)
{
	return sizeof(struct part) + capacity * sizeof(struct clew_cfi_entry);
}

/** Fills in a zeroed part that has room for @p capacity FDEs. */
static void index_part(struct part *part, struct clew_cfi_section section, const struct clew_records *records,
		       size_t capacity)
{
	struct clew_cfi_table table = { .section = section };
	struct clew_fde last;
	uint32_t offset = (uint32_t)(records->first - section.address);
	if (!records->is_single)
		clew_cfi_table_index(&table, part->index, capacity);
	else if (clew_cfi_next_fde(&section, &offset, &last))
		part->index[table.index_count++] =
			(struct clew_cfi_entry){ last.start, last.offset, (uint32_t)last.size };
	part->section = section;
	part->count = table.index_count;
	if (part->count) {
		part->range.start = part->index[0].start;
		part->range.end = part->index[part->count - 1].start + part->index[part->count - 1].size;
	}
}

/* Only the FDE of the address itself may be read. Another thread may be freeing any other's. */
static bool search_part(const struct part *part, uintptr_t address, struct clew_description *ret)
{
	size_t after = CLEW_UPPER_BOUND(part->index, part->count, start, address);
	if (!after || address - part->index[after - 1].start >= part->index[after - 1].size)
		return false;
	ret->section = part->section;
	return clew_cfi_read_fde(&part->section, part->index[after - 1].offset, &ret->fde);
}

/* This runs in signal handlers and when memory has run out, so it maps its memory and can do without. */
bool clew_registry_find_in_program(uintptr_t address, struct clew_description *ret)
{
	struct clew_records records = { .first = program.first };
	if (!records.first)
		return false;
	if (!program.part) {
		size_t count = measure(&records, &ret->section);
		struct part *part = clew_map(-1, part_size(count)), *none = NULL;
		if (!part)
			return clew_cfi_table_find(&(struct clew_cfi_table){ .section = ret->section },
						   address, &ret->fde) == CLEW_OK;
		index_part(part, ret->section, &records, count);
		if (!atomic_compare_exchange_strong(&program.part, &none, part))
			clew_unmap(part, part_size(count));
	}
	return search_part(program.part, address, ret);
}

static bool search_ranges(uintptr_t address, struct clew_description *ret)
{
	struct clew_code_range *head = &registry.ranges, *nearest = clew_ranges_floor(head, address);
	if (nearest == head)
		return false;
	if (search_part((struct part *)nearest, address, ret))
		return true;
	// The functions of one part may lie on both sides of another's.
	uintptr_t lowest = address - CLEW_MIN(address, (uintptr_t)registry.widest);
	for (struct clew_code_range *range = clew_ranges_floor(head, lowest)->next[0];
	     range && range->start <= address; range = range->next[0]) {
		if (search_part((struct part *)range, address, ret))
			return true;
	}
	return false;
}

/* musl-gcc links programs that have no header and do not register their records either. */
void clew_registry_adopt_file(const struct clew_loaded *module)
{
	struct clew_elf elf;
	if (program.first || !clew_file_open(module, &elf))
		return;
	struct clew_elf_section section;
	uintptr_t none = 0;
	if (clew_elf_find_section(&elf, ".eh_frame", &section) && section.bytes.size >= sizeof(uint32_t) &&
	    !clew_load_u32(section.bytes.data + section.bytes.size - sizeof(uint32_t)))
		atomic_compare_exchange_strong(&program.first, &none, module->bias + section.address);
	clew_file_close(&elf);
}

bool clew_registry_find(uintptr_t address, struct clew_description *ret)
{
	if (!registry.widest)
		return false;
	registry.readers++;
	bool is_found = search_ranges(address, ret);
	registry.readers--;
	return is_found;
}

static void *require(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

static void add_part(struct registration *registration, const struct clew_records *records)
{
	struct clew_cfi_section section;
	size_t count = measure(records, &section);
	struct part *part = require(calloc(1, part_size(count)));
	index_part(part, section, records, count);
	if (!part->range.end) {
		free(part);
		return;
	}
	part->next = registration->parts;
	registration->parts = part;
	if (part->range.end - part->range.start > registry.widest)
		registry.widest = part->range.end - part->range.start;
	clew_ranges_insert(&registry.ranges, &part->range);
}

static void start_writing(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, prepare_for_fork);
	pthread_mutex_lock(&registry.lock);
}

static void finish_writing(void)
{
	clew_registry_generation++;
	while (registry.retired && !registry.readers) {
		struct part *part = registry.retired;
		registry.retired = part->next;
		free(part);
	}
	pthread_mutex_unlock(&registry.lock);
}

/* crtbeginT.o is the one caller whose records are a permanent module's only table, and come with an owner. */
static bool adopt_program(const struct clew_records *records)
{
	struct clew_loaded module;
	uintptr_t none = 0;
	return clew_modules_find_permanent(records->first, &module) && !clew_loaded_image(&module).table &&
	       atomic_compare_exchange_strong(&program.first, &none, records->first);
}

/** Must be followed by finish_writing(). */
static struct registration *begin_registration(const void *key, void *owner)
{
	struct registration *registration = require(malloc(sizeof(*registration)));
	*registration = (struct registration){ .key.start = (uintptr_t)key, .owner = owner };
	start_writing();
	clew_ranges_insert(&registry.keys, &registration->key);
	return registration;
}

void clew_registry_add(const struct clew_records *records, void *owner)
{
	if (owner && adopt_program(records)) {
		clew_registry_generation++;
		return;
	}
	add_part(begin_registration((const void *)records->first, owner), records);
	finish_writing();
}

void clew_registry_add_table(const uintptr_t *sections, void *owner, uintptr_t text_base, uintptr_t data_base)
{
	struct registration *registration = begin_registration(sections, owner);
	for (; *sections; sections++)
		add_part(registration, &(struct clew_records){ *sections, false, text_base, data_base });
	finish_writing();
}

static void retire(struct registration *registration)
{
	clew_ranges_remove(&registry.keys, &registration->key);
	for (struct part *part = registration->parts, *next; part; part = next) {
		next = part->next;
		clew_ranges_remove(&registry.ranges, &part->range);
		part->next = registry.retired;
		registry.retired = part;
	}
	free(registration);
}

void *clew_registry_remove(const void *key)
{
	void *owner = NULL;
	start_writing();
	struct clew_code_range *latest = clew_ranges_floor(&registry.keys, (uintptr_t)key);
	if (key && latest->start == (uintptr_t)key) {
		owner = ((struct registration *)latest)->owner;
		retire((struct registration *)latest);
	}
	finish_writing();
	return owner;
}
