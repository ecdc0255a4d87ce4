/* What `stack` prints. */
#ifndef CLEW_CLI_STACK_PRINTING_H
#define CLEW_CLI_STACK_PRINTING_H

#include "support/buffer.h"
#include "trace/snapshot.h"

void clew_put_stacks_as_text(clew_buffer *out, const struct clew_snapshot *snapshot);
void clew_put_stacks_as_json(clew_buffer *out, const struct clew_snapshot *snapshot);

#endif
