#include "record/token.h"

#include <ctype.h>

#include "io/lines.h"
#include "support/text.h"

enum {
	LONGEST_TOKEN = 64 << 10
};

char *clew_token_take_from_environment(void)
{
	char *value = getenv(CLEW_TOKEN_VARIABLE);
	char *token = value && *value ? clew_copy_text(value) : NULL;
	if (token)
		explicit_bzero(value, strlen(value));
	unsetenv(CLEW_TOKEN_VARIABLE);
	return token;
}

static struct clew_error *take_word(struct clew_bytes bytes, char **token)
{
	size_t start = clew_leading_space(bytes), end = start;
	while (end < bytes.size && isgraph(bytes.data[end]))
		end++;
	if (end == start || bytes.size > LONGEST_TOKEN ||
	    end + clew_leading_space((struct clew_bytes){ bytes.data + end, bytes.size - end }) < bytes.size)
		return clew_error_new("it must hold the token alone, as one word of at most 64 KiB");
	free(*token);
	*token = clew_format("%.*s", (int)(end - start), (const char *)bytes.data + start);
	return NULL;
}

static struct clew_error *read_file(const char *path, char **token)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	CLEW_TRY(clew_input_open(path, &input));
	struct clew_bytes bytes = clew_input_peek(input, LONGEST_TOKEN + 1);
	return input->error ? CLEW_TAKE(input->error) : take_word(bytes, token);
}

struct clew_error *clew_token_read(const struct clew_push_options *options, char **token)
{
	if (options->token_path)
		return clew_error_wrap(read_file(options->token_path, token), "reading %s",
				       options->token_path);
	if (!options->token)
		return NULL;
	struct clew_bytes bytes = { (const uint8_t *)options->token, strlen(options->token) };
	return clew_error_wrap(take_word(bytes, token), "reading " CLEW_TOKEN_VARIABLE);
}

static size_t secret_length(const char *text, const char *token)
{
	static const char scheme[] = "Basic ";
	if (clew_starts_with(text, scheme))
		return strlen(scheme) + strcspn(text + strlen(scheme), " \"\r\n");
	return clew_starts_with(text, token) ? strlen(token) : 0;
}

void clew_token_put_without(clew_buffer *buffer, const char *text, const char *token)
{
	while (*text) {
		size_t length = token ? secret_length(text, token) : 0;
		if (length)
			clew_put_text(buffer, "[token]");
		else
			clew_put(buffer, text, 1);
		text += length ? length : 1;
	}
}
