#include "support/strings.h"

uint32_t clew_strings_add(struct clew_strings *strings, const char *text, size_t length)
{
	if (!length)
		return 0;
	uint64_t hash = clew_hash(text, length);
	struct clew_slot *slot = clew_table_probe(&strings->ids, hash);
	for (; slot->value; slot = clew_table_probe_next(&strings->ids, slot)) {
		const struct clew_string *known = &strings->all.items[slot->value];
		if (known->length == length && memcmp(known->text, text, length) == 0)
			return slot->value;
	}
	if (!strings->all.count)
		CLEW_PUSH(&strings->all, { "", 0 });
	CLEW_PUSH(&strings->all, { clew_arena_copy(&strings->arena, text, length), length });
	return clew_table_fill(&strings->ids, slot, hash, (uint32_t)strings->all.count - 1);
}

void clew_strings_cleanup(struct clew_strings *strings)
{
	CLEW_RELEASE(&strings->all);
	clew_table_cleanup(&strings->ids);
	clew_arena_cleanup(&strings->arena);
}
