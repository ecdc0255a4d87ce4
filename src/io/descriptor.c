#include "io/descriptor.h"

bool clew_read_small_file(const char *path, clew_buffer *ret)
{
	enum {
		STEP = 4096
	};
	ret->count = 0;
	CLEW_AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = -1;
	while (fd >= 0) {
		CLEW_RESERVE(ret, STEP);
		got = read(fd, ret->items + ret->count, ret->capacity - ret->count);
		if (got <= 0)
			break;
		ret->count += (size_t)got;
	}
	clew_buffer_text(ret);
	return got == 0;
}

bool clew_write_small_file(const char *path, const char *text)
{
	CLEW_AUTO(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

long clew_read_number_file(const char *path, long otherwise)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	return clew_read_small_file(path, &text) && text.count ? strtol(text.items, NULL, 10) : otherwise;
}
