/* What GCC's C++ ABI library, which is built for glibc, needs and musl lacks. */
#include <stdarg.h>
#include <stdio.h>

char __libc_single_threaded;

int __sprintf_chk(char *text, int level, size_t size, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return length;
}
