#include "record/events/script_tokens.h"

#include <ctype.h>
#include <errno.h>

#include "support/text.h"

static bool skip(struct clew_script_tokens *tokens, const char *text)
{
	bool is_there = clew_starts_with(tokens->rest, text);
	tokens->rest += is_there ? strlen(text) : 0;
	return is_there;
}

/* Block comments nest. */
static struct clew_error *skip_blanks(struct clew_script_tokens *tokens)
{
	for (size_t depth = 0;;) {
		if (skip(tokens, "/*"))
			depth++;
		else if (depth && skip(tokens, "*/"))
			depth--;
		else if (!depth && skip(tokens, "//"))
			tokens->rest += strcspn(tokens->rest, "\r\n");
		else if (skip(tokens, "\r\n") || skip(tokens, "\n") || skip(tokens, "\r"))
			tokens->line++;
		else if (*tokens->rest && (depth || isspace((unsigned char)*tokens->rest)))
			tokens->rest++;
		else
			return depth ? clew_error_new("a comment has no end") : NULL;
	}
}

static struct clew_error *read_text(struct clew_script_tokens *tokens)
{
	static const char escapes[] = "\"\\'nrt", meanings[] = "\"\\'\n\r\t";
	while (!skip(tokens, "\"")) {
		bool is_escaped = skip(tokens, "\\");
		char letter = *tokens->rest;
		if (!letter || letter == '\n')
			return clew_error_new("a text has no closing quote");
		const char *escape = strchr(escapes, letter);
		if (is_escaped && !escape)
			return clew_error_new("the escape '\\%c' is not supported", letter);
		clew_put(&tokens->spelling, is_escaped ? &meanings[escape - escapes] : &letter, 1);
		tokens->rest++;
	}
	return NULL;
}

static struct clew_error *read_number(struct clew_script_tokens *tokens)
{
	CLEW_AUTO(vector) clew_buffer digits = { 0 };
	CLEW_EACH(letter, &tokens->spelling)
		clew_put(&digits, letter, *letter != '_');
	char *start = clew_buffer_text(&digits), *end;
	int base = clew_starts_with(start, "0x")   ? 16
		   : clew_starts_with(start, "0o") ? 8
		   : clew_starts_with(start, "0b") ? 2
						   : 10;
	start += base == 10 ? 0 : strlen("0x");
	errno = 0;
	tokens->number = strtoull(start, &end, base);
	return errno || *end || end == start
		       ? clew_error_new("'%s' is no 64-bit number", clew_buffer_text(&tokens->spelling))
		       : NULL;
}

static bool is_in_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || (unsigned char)letter > INT8_MAX;
}

struct clew_error *clew_script_next_token(struct clew_script_tokens *tokens)
{
	CLEW_TRY(skip_blanks(tokens));
	tokens->spelling.count = 0;
	char first = *tokens->rest;
	if (skip(tokens, "\"")) {
		tokens->kind = CLEW_TOKEN_TEXT;
		CLEW_TRY(read_text(tokens));
	} else if (is_in_word(first)) {
		tokens->kind = isdigit((unsigned char)first) ? CLEW_TOKEN_NUMBER : CLEW_TOKEN_WORD;
		while (is_in_word(*tokens->rest))
			clew_put(&tokens->spelling, tokens->rest++, 1);
	} else {
		tokens->kind = first ? CLEW_TOKEN_SIGN : CLEW_TOKEN_END;
		if (first)
			clew_put(&tokens->spelling, tokens->rest++, 1);
	}
	clew_buffer_text(&tokens->spelling);
	return tokens->kind == CLEW_TOKEN_NUMBER ? read_number(tokens) : NULL;
}
