/* BROKEN for the files of tools that store no verdict. */
#ifndef CLEW_FORMATS_GUESS_H
#define CLEW_FORMATS_GUESS_H

#include "profile/profile.h"

typedef CLEW_VECTOR(struct clew_metric *) clew_metric_list;

/** Marks each stack whose outermost frame is not one where a thread starts. */
void clew_guess_verdicts(struct clew_profile *profile, const clew_metric_list *metrics);

#endif
