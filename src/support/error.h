/* A function that can fail returns an error that its caller owns, or NULL. */
#ifndef CLEW_SUPPORT_ERROR_H
#define CLEW_SUPPORT_ERROR_H

#include "base/macros.h"

/** It gains context on its way up and is printed once, by main(). */
struct clew_error {
	int os_code;   /**< The errno behind it, or 0. Callers branch on this, never on the text. */
	char *message; /**< "context: cause; remedy", in lower case, with no full stop. */
};

CLEW_MUST_USE CLEW_PRINTF(1, 2) struct clew_error *clew_error_new(const char *format, ...);

/** The formatted context, then the system's words for @p os_code. */
CLEW_MUST_USE CLEW_PRINTF(2, 3) struct clew_error *clew_error_os(int os_code, const char *format, ...);

/** Puts context in front of @p cause, taking it over. NULL stays NULL. */
CLEW_MUST_USE CLEW_PRINTF(2, 3) struct clew_error *clew_error_wrap(struct clew_error *cause,
								   const char *format, ...);

void clew_error_destroy(struct clew_error *error);
CLEW_DEFINE_CLEANUP(error)

/** Returns from the calling function if @p call fails. */
#define CLEW_TRY(call)                              \
	do {                                        \
		struct clew_error *error_ = (call); \
		if (error_)                         \
			return error_;              \
	} while (0)

#endif
