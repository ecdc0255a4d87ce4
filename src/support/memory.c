#include "support/memory.h"

#include <stdio.h>
#include <string.h>

void clew_out_of_memory(void)
{
	fputs("stackclew: out of memory\n", stderr);
	_Exit(1);
}

static void *checked(void *memory)
{
	if (!memory)
		clew_out_of_memory();
	return memory;
}

void *clew_allocate(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *clew_reallocate(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size));
}

char *clew_copy_text(const char *text)
{
	return checked(strdup(text));
}

char *clew_vformat(const char *format, va_list arguments)
{
	char *text;
	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *clew_format(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = clew_vformat(format, arguments);
	va_end(arguments);
	return text;
}
