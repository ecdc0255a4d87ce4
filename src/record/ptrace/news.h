/* Telling the trace what perf events would have told it: programs, mappings and names. */
#ifndef CLEW_RECORD_PTRACE_NEWS_H
#define CLEW_RECORD_PTRACE_NEWS_H

#include "record/ptrace/family.h"

/** Call it before interrupting a member, so that it does not stand still meanwhile. */
void clew_pass_on_mappings(struct clew_family_member *member, struct clew_trace *trace);

/** For a stopped member. */
void clew_pass_on_program(struct clew_family_member *member, struct clew_trace *trace);

void clew_pass_on_name(struct clew_family_member *member, struct clew_trace *trace);

#endif
