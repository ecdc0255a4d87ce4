/* The CPU time that a sample stands for, in milliseconds. None is counted twice. */
#ifndef CLEW_RECORD_PTRACE_WEIGHT_H
#define CLEW_RECORD_PTRACE_WEIGHT_H

#include "record/ptrace/family.h"

/** Returns 0 if the member should keep its CPU time for a fairer sample. */
double clew_weigh_stopped(struct clew_family_member *member, uint64_t period_ns);

/** For a member that could not be stopped: its CPU time up to the last look. */
double clew_weigh_unstopped(struct clew_family_member *member);

#endif
