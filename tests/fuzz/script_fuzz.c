/* The scripts that choose events. */
#include "fuzz.h"
#include "record/events/script.h"

void fuzz(struct clew_bytes input)
{
	CLEW_AUTO(free) char *text = fuzz_text(input);
	CLEW_AUTO(script) struct clew_script script = { 0 };
	fuzz_succeeds(clew_script_run(text, &script));
}
