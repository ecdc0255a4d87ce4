/* Files that are taken for profiles and are none that we read. */
#ifndef CLEW_FORMATS_STRANGERS_H
#define CLEW_FORMATS_STRANGERS_H

#include "base/macros.h"

/** What a file with this start is and what to do with it, or NULL. */
const char *clew_stranger_advice(struct clew_bytes head);

#endif
