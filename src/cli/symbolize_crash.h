/* Adds names and lines to the frames that a crash handler printed, anywhere in a text. */
#ifndef CLEW_CLI_SYMBOLIZE_CRASH_H
#define CLEW_CLI_SYMBOLIZE_CRASH_H

#include "io/input.h"
#include "io/output.h"
#include "symbols/search.h"

/** Other lines pass unchanged. It fails, with nothing written, if no line is a frame. */
CLEW_MUST_USE struct clew_error *clew_symbolize_crash(struct clew_input *input,
						      const struct clew_symbol_search *search,
						      struct clew_output *output);

/** For a pipe: every line is written before the next is waited for, and none need be a frame. */
CLEW_MUST_USE struct clew_error *clew_symbolize_live_log(struct clew_input *input,
							 const struct clew_symbol_search *search,
							 struct clew_output *output);

#endif
