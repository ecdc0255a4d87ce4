/* The call-site table of the language-specific data that GCC and Clang emit for C and C++. */
#ifndef CLEW_RUNTIME_LSDA_H
#define CLEW_RUNTIME_LSDA_H

#include "runtime/plan.h"
#include "unwind/cfi.h"

struct clew_call_site {
	uintptr_t landing_pad; /**< 0 if there is none. */
	bool has_actions;      /**< Catch clauses or an exception specification. */
};

/** Reads of the process's own tables are not bounded: where those end is not always known. */
struct clew_cfi_section clew_section_at(uintptr_t address);

/** Returns false if the table of the function at @p start does not list @p address, or makes no sense. */
bool clew_lsda_find(uintptr_t lsda, uintptr_t start, uintptr_t address, struct clew_call_site *ret);

/** The duty of a frame whose routine is a plain one. Sets the plan's landing pad. */
enum clew_duty clew_lsda_duty(uintptr_t lsda, uintptr_t address, struct clew_plan *plan);

#endif
