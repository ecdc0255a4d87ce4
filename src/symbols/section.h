/* A debug section that may be compressed. It is decompressed when it is read, and only that far. */
#ifndef CLEW_SYMBOLS_SECTION_H
#define CLEW_SYMBOLS_SECTION_H

#include "elf/elf.h"

/** All zeros is an absent section. */
struct clew_section {
	struct clew_bytes ready; /**< Its start. These bytes never move. */
	size_t size;
	struct clew_unpacker *unpacker; /**< NULL if it is not compressed. */
};

/** @p name starts with ".debug_". */
void clew_section_init(struct clew_section *section, const struct clew_elf *elf, const char *name);
void clew_section_cleanup(struct clew_section *section);
bool clew_has_section(const struct clew_elf *elf, const char *name);

void clew_section_unpack(struct clew_section *section, size_t size);

/** At least its first @p size bytes, unless it is shorter or damaged. */
static inline struct clew_bytes clew_section_reach(struct clew_section *section, uint64_t size)
{
	if (CLEW_UNLIKELY(section->ready.size < section->size && section->ready.size < size))
		clew_section_unpack(section, (size_t)CLEW_MIN(size, section->size));
	return section->ready;
}

static inline struct clew_bytes clew_section_all(struct clew_section *section)
{
	return clew_section_reach(section, UINT64_MAX);
}

#endif
