/* The encodings that an input undoes. */
#ifndef CLEW_IO_DECODER_H
#define CLEW_IO_DECODER_H

#include "io/input.h"

/** Takes over @p source if its first bytes show an encoding, and returns NULL otherwise. */
struct clew_decoder *clew_decoder_create(struct clew_input *source);
void clew_decoder_destroy(struct clew_decoder *decoder);

/** Adds to the window of @p input, within its capacity, or marks the end or a failure there. */
void clew_decoder_fill(struct clew_decoder *decoder, struct clew_input *input);

#endif
