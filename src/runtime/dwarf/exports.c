#include "runtime/dwarf/exports.h"

#include <string.h>

enum {
	HASH_SEED = 5381,
	HASH_FACTOR = 33,
};

struct hash_table {
	uint32_t bucket_count, first_symbol, filter_size, filter_shift;
	uintptr_t filter[]; /**< Then the buckets, and the hash of each symbol with bit 0 ending a chain. */
};

static const void *dynamic_pointer(const struct clew_loaded *module, intptr_t tag)
{
	const clew_segment *segment = clew_loaded_segment(module, PT_DYNAMIC);
	if (!segment)
		return NULL;
	for (const ElfW(Dyn) *entry = (const void *)(module->bias + segment->p_vaddr); entry->d_tag;
	     entry++) {
		uintptr_t pointer = entry->d_un.d_ptr; // Only glibc adds the bias in place.
		if (entry->d_tag == tag)
			return (const void *)(clew_loaded_holds(module, pointer) ? pointer
										 : module->bias + pointer);
	}
	return NULL;
}

struct clew_exported_symbol clew_exports_find(const struct clew_loaded *module, const char *name)
{
	const struct hash_table *table = dynamic_pointer(module, DT_GNU_HASH);
	const ElfW(Sym) *symbols = dynamic_pointer(module, DT_SYMTAB);
	const char *names = dynamic_pointer(module, DT_STRTAB);
	if (!table || !table->bucket_count || !symbols || !names)
		return (struct clew_exported_symbol){ 0 };
	uint32_t hash = HASH_SEED;
	for (const char *letter = name; *letter; letter++)
		hash = hash * HASH_FACTOR + (uint8_t)*letter;
	const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_size);
	const uint32_t *hashes = buckets + table->bucket_count;
	for (uint32_t i = buckets[hash % table->bucket_count]; i; i++) {
		uint32_t listed = hashes[i - table->first_symbol];
		if ((listed | 1) == (hash | 1) && symbols[i].st_value &&
		    strcmp(names + symbols[i].st_name, name) == 0)
			return (struct clew_exported_symbol){ module->bias + symbols[i].st_value,
							      symbols[i].st_shndx != SHN_UNDEF };
		if (listed & 1)
			break;
	}
	return (struct clew_exported_symbol){ 0 };
}
