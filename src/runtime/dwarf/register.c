/* The calls by which generated code announces its frames: libgcc's, and those of LLVM's libunwind. */
#include "runtime/dwarf/registry.h"

CLEW_EXPORT void __register_frame(const void *records);
CLEW_EXPORT void __register_frame_info(const void *section, void *owner);
CLEW_EXPORT void __register_frame_info_bases(const void *section, void *owner, uintptr_t text,
					     uintptr_t data);
CLEW_EXPORT void __register_frame_table(const uintptr_t *sections);
CLEW_EXPORT void __register_frame_info_table(const uintptr_t *sections, void *owner);
CLEW_EXPORT void __register_frame_info_table_bases(const uintptr_t *sections, void *owner, uintptr_t text,
						   uintptr_t data);
CLEW_EXPORT void __unw_add_dynamic_fde(const void *fde);
CLEW_EXPORT void __unw_add_dynamic_eh_frame_section(const void *section);

static void add(const void *first, void *owner, struct clew_records records)
{
	if (!first)
		return;
	records.first = (uintptr_t)first;
	clew_registry_add(&records, owner);
}

void __unw_add_dynamic_fde(const void *fde)
{
	add(fde, NULL, (struct clew_records){ .is_single = true });
}

void __unw_add_dynamic_eh_frame_section(const void *section)
{
	add(section, NULL, (struct clew_records){ 0 });
}

/* libgcc takes a section here, and LLVM one FDE. A section starts with a CIE, whose second word is 0. */
void __register_frame(const void *records)
{
	if (!records || !clew_load_u32(records))
		return;
	const void *second_word = (const void *)clew_record_body((uintptr_t)records);
	add(records, NULL, (struct clew_records){ .is_single = clew_load_u32(second_word) != 0 });
}

void __register_frame_info(const void *section, void *owner)
{
	add(section, owner, (struct clew_records){ 0 });
}

void __register_frame_info_bases(const void *section, void *owner, uintptr_t text, uintptr_t data)
{
	add(section, owner, (struct clew_records){ .text_base = text, .data_base = data });
}

void __register_frame_info_table_bases(const uintptr_t *sections, void *owner, uintptr_t text, uintptr_t data)
{
	clew_registry_add_table(sections, owner, text, data);
}

void __register_frame_info_table(const uintptr_t *sections, void *owner)
{
	clew_registry_add_table(sections, owner, 0, 0);
}

void __register_frame_table(const uintptr_t *sections)
{
	clew_registry_add_table(sections, NULL, 0, 0);
}

static void *deregister(const void *key)
{
	return clew_registry_remove(key);
}

#define DEREGISTRATION(name) CLEW_EXPORT void *name(const void *key) __attribute__((alias("deregister")))
DEREGISTRATION(__deregister_frame);
DEREGISTRATION(__deregister_frame_info);
DEREGISTRATION(__deregister_frame_info_bases);
DEREGISTRATION(__unw_remove_dynamic_fde);
DEREGISTRATION(__unw_remove_dynamic_eh_frame_section);
