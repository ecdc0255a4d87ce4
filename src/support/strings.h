/* Texts as dense integers. All zeros is an empty set. Id 0 is "", and a text never moves. */
#ifndef CLEW_SUPPORT_STRINGS_H
#define CLEW_SUPPORT_STRINGS_H

#include "support/arena.h"
#include "support/table.h"

struct clew_string {
	const char *text;
	size_t length;
};

struct clew_strings {
	CLEW_VECTOR(struct clew_string) all;
	struct clew_table ids;
	struct clew_arena arena;
};

uint32_t clew_strings_add(struct clew_strings *strings, const char *text, size_t length);
void clew_strings_cleanup(struct clew_strings *strings);

static inline uint32_t clew_strings_add_text(struct clew_strings *strings, const char *text)
{
	return clew_strings_add(strings, text, strlen(text));
}

static inline struct clew_string clew_strings_get(const struct clew_strings *strings, uint32_t id)
{
	return id ? strings->all.items[id] : (struct clew_string){ "", 0 };
}

#endif
