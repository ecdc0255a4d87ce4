/* Names come from other people's programs, so they may hold any bytes. */
#ifndef CLEW_SUPPORT_TEXT_H
#define CLEW_SUPPORT_TEXT_H

#include "support/buffer.h"

/**
 * Appends @p text as valid UTF-8 that cannot steer a terminal or break a line: each byte of a control
 * character or of an invalid sequence is spelled \xNN.
 */
void clew_put_printable(clew_buffer *buffer, const char *text, size_t length);

static inline bool clew_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool clew_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static inline const char *clew_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

/** What follows @p folder in @p path: nothing, or a slash and more. NULL if the path is elsewhere. */
static inline const char *clew_path_below(const char *path, const char *folder)
{
	size_t length = strlen(folder) - clew_ends_with(folder, "/");
	bool is_below = strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
	return is_below ? path + length : NULL;
}

#endif
