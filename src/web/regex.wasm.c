/* The browser's RegExp stands in for PCRE2. A struct clew_regex * is the script's handle, not an address. */
#include "analysis/regex.h"

#include "web/reply.wasm.h"

CLEW_FROM_SCRIPT(regexCompile) struct clew_regex *script_compile(const char *source);
CLEW_FROM_SCRIPT(regexMatch)
enum clew_match script_match(struct clew_regex *regex, const char *text, size_t length,
			     struct clew_capture *captures, size_t capture_count);
CLEW_FROM_SCRIPT(regexDestroy) void script_destroy(struct clew_regex *regex);

struct clew_regex *clew_regex_compile(const char *source)
{
	return script_compile(source);
}

enum clew_match clew_regex_match(struct clew_regex *regex, const char *text, size_t length,
				 struct clew_capture *captures)
{
	return script_match(regex, text, length, captures, captures ? CLEW_CAPTURES : 0);
}

void clew_regex_destroy(struct clew_regex *regex)
{
	script_destroy(regex);
}
