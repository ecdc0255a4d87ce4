/* The logs of crash handlers and sanitizers. */
#include "cli/command.h"
#include "cli/symbolize_crash.h"
#include "fuzz.h"

/** Its warnings would bury the fuzzer's log. */
void clew_say(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	free(clew_vformat(format, arguments));
	va_end(arguments);
}

void fuzz(struct clew_bytes input)
{
	static struct clew_symbol_search search;
	if (!search.folders.count && !fuzz_succeeds(clew_search_add(&search, "binaries")))
		abort();
	CLEW_AUTO(input) struct clew_input *file = NULL;
	CLEW_AUTO(output) struct clew_output *output = NULL;
	if (!fuzz_succeeds(clew_input_open(fuzz_file(input), &file)) ||
	    !fuzz_succeeds(clew_output_create("/dev/null", 0, &output)))
		abort();
	fuzz_succeeds(
		(input.size % 2 ? clew_symbolize_crash : clew_symbolize_live_log)(file, &search, output));
}
