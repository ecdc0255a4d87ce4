/* A symbol on its way to a terminal: demangled, made printable and shortened. */
#include "analysis/shorten.h"
#include "fuzz.h"
#include "symbols/demangle.h"

enum {
	WIDEST = 80
};

void fuzz(struct clew_bytes input)
{
	CLEW_AUTO(free) char *symbol = fuzz_text(input);
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	clew_put_demangled(&name, symbol);
	CLEW_AUTO(vector) clew_buffer shown = { 0 };
	size_t width = 1 + input.size % WIDEST;
	clew_put_shortened(&shown, clew_buffer_text(&name), width);
	if (clew_text_width(clew_buffer_text(&shown), shown.count) > width || strchr(shown.items, '\033'))
		abort();
	clew_text_line(shown.items, width / 2 + 1);
}
