#include "support/error.h"

#include <string.h>

#include "support/memory.h"

static CLEW_PRINTF(2, 0) struct clew_error *add_context(struct clew_error *error, const char *format,
							va_list arguments)
{
	CLEW_AUTO(free) char *context = clew_vformat(format, arguments);
	CLEW_AUTO(free) char *cause = error->message;
	error->message = cause ? clew_format("%s: %s", context, cause) : CLEW_TAKE(context);
	return error;
}

struct clew_error *clew_error_new(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct clew_error *error = add_context(CLEW_NEW(struct clew_error), format, arguments);
	va_end(arguments);
	return error;
}

struct clew_error *clew_error_os(int os_code, const char *format, ...)
{
	struct clew_error *error = clew_error_new("%s", strerror(os_code));
	error->os_code = os_code;
	va_list arguments;
	va_start(arguments, format);
	add_context(error, format, arguments);
	va_end(arguments);
	return error;
}

struct clew_error *clew_error_wrap(struct clew_error *cause, const char *format, ...)
{
	if (!cause)
		return NULL;
	va_list arguments;
	va_start(arguments, format);
	add_context(cause, format, arguments);
	va_end(arguments);
	return cause;
}

void clew_error_destroy(struct clew_error *error)
{
	if (error)
		free(error->message);
	free(error);
}
