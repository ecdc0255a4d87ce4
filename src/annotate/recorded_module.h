/* The files of a module that was recorded at another time, or on another machine. */
#ifndef CLEW_ANNOTATE_RECORDED_MODULE_H
#define CLEW_ANNOTATE_RECORDED_MODULE_H

#include "profile/profile.h"
#include "symbols/symbols.h"

/** Returns NULL unless a file proves to be that build. @p search outlives the result. */
struct clew_symbols *clew_open_recorded_module(const struct clew_profile *profile, uint32_t module,
					       const struct clew_symbol_search *search);

#endif
