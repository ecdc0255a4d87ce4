#include "support/typos.h"

#include <ctype.h>
#include <string.h>

#include "base/macros.h"

enum {
	LONGEST_TYPED_NAME = 64, /**< Longer ones are pasted, not mistyped. */
	LETTERS_PER_TYPO = 3,
	MOST_TYPOS = 3,
};

static bool is_same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t clew_count_typos(const char *typed, const char *name, size_t name_length)
{
	size_t length = strlen(typed), allowed = CLEW_MIN(CLEW_MAX(length / LETTERS_PER_TYPO, 1), MOST_TYPOS);
	if (length > LONGEST_TYPED_NAME || name_length > length + allowed)
		return CLEW_UNLIKE;
	// From the first i letters of the name to the first j that were typed.
	uint8_t costs[LONGEST_TYPED_NAME + MOST_TYPOS + 1][LONGEST_TYPED_NAME + 1];
	for (size_t i = 0; i <= name_length; i++) {
		for (size_t j = 0; j <= length; j++) {
			int cost = (int)(i + j);
			if (i && j) {
				cost = costs[i - 1][j - 1] + !is_same_letter(name[i - 1], typed[j - 1]);
				cost = CLEW_MIN(cost, CLEW_MIN(costs[i - 1][j], costs[i][j - 1]) + 1);
			}
			if (i > 1 && j > 1 && is_same_letter(name[i - 1], typed[j - 2]) &&
			    is_same_letter(name[i - 2], typed[j - 1]))
				cost = CLEW_MIN(cost, costs[i - 2][j - 2] + 1);
			costs[i][j] = (uint8_t)cost;
		}
	}
	return costs[name_length][length] <= allowed ? costs[name_length][length] : CLEW_UNLIKE;
}

void clew_guess_consider(struct clew_guess *guess, const char *name)
{
	size_t typos = clew_count_typos(guess->typed, name, strlen(name));
	if (typos < (guess->best ? guess->typos : CLEW_UNLIKE)) {
		guess->best = name;
		guess->typos = typos;
	}
}
