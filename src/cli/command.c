#include "cli/command.h"

#include <strings.h>

#include "support/text.h"

void clew_say(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEW_AUTO(free) char *text = clew_vformat(format, arguments);
	va_end(arguments);
	CLEW_AUTO(vector) clew_buffer printable = { 0 };
	for (char *rest = text; rest;) {
		const char *line = strsep(&rest, "\n");
		clew_put_printable(&printable, line, strlen(line));
		clew_put_text(&printable, rest ? "\n  " : "\n");
	}
	fprintf(stderr, "stackclew: %s", clew_buffer_text(&printable));
}

double clew_option_number(struct argp_state *state, const char *option, const char *text, double lowest,
			  double highest)
{
	char *end;
	double value = strtod(text, &end);
	if (end == text || *end || !(value >= lowest && value <= highest))
		argp_error(state, "%s takes a number from %.10g to %.10g, not '%s'", option, lowest, highest,
			   text);
	return value;
}

long clew_option_integer(struct argp_state *state, const char *option, const char *text, long lowest,
			 long highest)
{
	char *end;
	long long value = strtoll(text, &end, 10);
	if (end == text || *end || value < lowest || value > highest)
		argp_error(state, "%s takes a whole number from %ld to %ld, not '%s'", option, lowest,
			   highest, text);
	return (long)value;
}

int clew_option_choice(struct argp_state *state, const char *option, const char *text,
		       const char *const *choices)
{
	CLEW_AUTO(vector) clew_buffer list = { 0 };
	for (int i = 0; choices[i]; i++) {
		if (strcasecmp(text, choices[i]) == 0)
			return i;
		clew_put_format(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	argp_error(state, "%s takes %s, not '%s'", option, clew_buffer_text(&list), text);
	return 0;
}
