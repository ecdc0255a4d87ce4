/* The words, texts, numbers and signs of a Rhai script. */
#ifndef CLEW_RECORD_EVENTS_SCRIPT_TOKENS_H
#define CLEW_RECORD_EVENTS_SCRIPT_TOKENS_H

#include "support/buffer.h"
#include "support/error.h"

enum clew_token_kind {
	CLEW_TOKEN_END,
	CLEW_TOKEN_WORD,
	CLEW_TOKEN_TEXT,
	CLEW_TOKEN_NUMBER,
	CLEW_TOKEN_SIGN,
};

/** Starts as zeros, with the rest set and the line 1. Release the spelling at the end. */
struct clew_script_tokens {
	const char *rest;
	unsigned line;
	/* The present token: */
	enum clew_token_kind kind;
	clew_buffer spelling; /**< Of a text, its contents. A zero follows it. */
	uint64_t number;
};

CLEW_MUST_USE struct clew_error *clew_script_next_token(struct clew_script_tokens *tokens);

#endif
