#include "support/typos.h"

#include <ctype.h>
#include <string.h>

#include "base/macros.h"

enum {
	LONGEST_TYPED_NAME = 64, /**< Longer ones are pasted, not mistyped. */
	LETTERS_PER_TYPO = 4,
	MOST_TYPOS = 3,
};

size_t clew_count_typos(const char *typed, const char *name, size_t name_length)
{
	size_t length = strlen(typed), allowed = CLEW_MIN(length / LETTERS_PER_TYPO + 1, MOST_TYPOS);
	if (length > LONGEST_TYPED_NAME || name_length > length + allowed)
		return CLEW_UNLIKE;
	size_t costs[LONGEST_TYPED_NAME + 1];
	for (size_t j = 0; j <= length; j++)
		costs[j] = j;
	for (size_t i = 0; i < name_length; i++) {
		size_t diagonal = costs[0]++;
		for (size_t j = 0; j < length; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)name[i]) !=
						      tolower((unsigned char)typed[j]));
			diagonal = costs[j + 1];
			size_t skipped = CLEW_MIN(costs[j], diagonal) + 1;
			costs[j + 1] = CLEW_MIN(replaced, skipped);
		}
	}
	return costs[length] <= allowed ? costs[length] : CLEW_UNLIKE;
}

void clew_guess_consider(struct clew_guess *guess, const char *name)
{
	size_t typos = clew_count_typos(guess->typed, name, strlen(name));
	if (typos < (guess->best ? guess->typos : CLEW_UNLIKE)) {
		guess->best = name;
		guess->typos = typos;
	}
}
