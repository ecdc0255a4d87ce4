/* The secret that a back end asks for. No error or message ever holds it. */
#ifndef CLEW_RECORD_TOKEN_H
#define CLEW_RECORD_TOKEN_H

#include "record/continuous.h"
#include "support/buffer.h"
#include "support/error.h"

#define CLEW_TOKEN_VARIABLE "STACKCLEW_PUSH_TOKEN"

/** Returns it, or NULL, and leaves no trace of it for a child or in /proc. */
char *clew_token_take_from_environment(void);

/** Replaces @p token, which the caller frees, with the present one. It stays NULL if there is none. */
CLEW_MUST_USE struct clew_error *clew_token_read(const struct clew_push_options *options, char **token);

/** Appends @p text without the token, which a server may repeat as it is or as Basic encodes it. */
void clew_token_put_without(clew_buffer *buffer, const char *text, const char *token);

#endif
