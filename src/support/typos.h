/* Finding what a user meant to type. */
#ifndef CLEW_SUPPORT_TYPOS_H
#define CLEW_SUPPORT_TYPOS_H

#include <stddef.h>
#include <stdint.h>

#define CLEW_UNLIKE SIZE_MAX

/**
 * The letters added, dropped, changed or swapped, in any letter case; or CLEW_UNLIKE if that is more than a
 * slip would explain.
 */
size_t clew_count_typos(const char *typed, const char *name, size_t name_length);

/** Starts as zeros with the first set. */
struct clew_guess {
	const char *typed;
	const char *best; /**< The nearest name so far, or NULL. */
	size_t typos;
};

void clew_guess_consider(struct clew_guess *guess, const char *name);

#endif
