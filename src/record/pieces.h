/* The folder of a recording that is cut into pieces: their names, their total size and their sending. */
#ifndef CLEW_RECORD_PIECES_H
#define CLEW_RECORD_PIECES_H

#include "record/continuous.h"
#include "support/error.h"

struct clew_pieces;

/** @param wanted A folder, which is made if need be; FOLDER/NAME.nettrace[.zst] to choose names; or NULL. */
CLEW_MUST_USE struct clew_error *clew_pieces_open(const char *wanted, const struct clew_continuous *options,
						  struct clew_pieces **ret);
/** Removes a folder that it made, if that is empty. */
void clew_pieces_destroy(struct clew_pieces *pieces);
CLEW_DEFINE_CLEANUP(pieces)

const char *clew_pieces_folder(const struct clew_pieces *pieces);

/** Creates a file named after the time, and replaces @p path. Returns it, or -1 with errno set. */
int clew_pieces_create(struct clew_pieces *pieces, char **path);

/** Call it when recording has begun. Nothing is deleted or sent before. */
void clew_pieces_start(struct clew_pieces *pieces);
/** Makes room for the present piece. Returns whether it is so large that it should end early. */
bool clew_pieces_grow(struct clew_pieces *pieces, uint64_t size);
/** Call it when the present piece is whole. */
void clew_pieces_end(struct clew_pieces *pieces, uint64_t size);

struct clew_piece_counts {
	size_t written, pushed;
	uint64_t size; /**< Of all that were written. */
};

/** Waits a few seconds at most for the last pieces to be sent. */
struct clew_piece_counts clew_pieces_finish(struct clew_pieces *pieces);

#endif
