/* What kind of program a process runs, where that matters to a tracer. */
#ifndef CLEW_RECORD_PTRACE_PROGRAM_H
#define CLEW_RECORD_PTRACE_PROGRAM_H

#include "base/macros.h"

enum clew_program_kind {
	CLEW_PROGRAM_ORDINARY,
	CLEW_PROGRAM_GO,
	CLEW_PROGRAM_PRIVILEGED,
	CLEW_PROGRAM_DEBUGGER,	   /**< It calls ptrace, and a thread can have only one tracer. */
	CLEW_PROGRAM_LEAK_CHECKER, /**< LeakSanitizer traces its own threads at exit. */
};

/** Gives any kind but CLEW_PROGRAM_PRIVILEGED. */
enum clew_program_kind clew_classify_program(uint32_t tid);

/** Why such a program is left alone, or NULL if it is not. */
const char *clew_reason_to_let_go(enum clew_program_kind kind);

#endif
