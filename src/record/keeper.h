/*
 * Bounds the total size of a folder's pieces, and knows which of them wait to be sent. It marks each
 * piece with extended attributes, so that a later run takes over. Any other file, and a piece that was
 * renamed, copied or changed, is never deleted. One thread may write pieces while another sends them.
 */
#ifndef CLEW_RECORD_KEEPER_H
#define CLEW_RECORD_KEEPER_H

#include "record/continuous.h"
#include "support/error.h"

struct clew_keeper;

/** Deletes nothing yet. Pieces that an earlier run left unsent wait again if URL and labels are the same. */
CLEW_MUST_USE struct clew_error *clew_keeper_open(const char *folder, const struct clew_continuous *options,
						  struct clew_keeper **ret);
void clew_keeper_destroy(struct clew_keeper *keeper);
CLEW_DEFINE_CLEANUP(keeper)

/** Marks a new file of the folder, which is not deleted before it has ended. */
void clew_keeper_begin_piece(struct clew_keeper *keeper, const char *name);
/** Deletes the oldest pieces until the present one fits. */
void clew_keeper_make_room(struct clew_keeper *keeper, uint64_t piece_size);
void clew_keeper_end_piece(struct clew_keeper *keeper);

/** Returns a descriptor of the oldest piece that waits, or -1. The caller frees its @p name. */
int clew_keeper_take_unsent(struct clew_keeper *keeper, char **name);
/** Keeps a later run from sending a piece that was taken. */
void clew_keeper_mark_sent(int fd);

struct clew_backlog {
	size_t waiting;
	size_t dropped; /**< Gone before their turn came. */
};

struct clew_backlog clew_keeper_backlog(struct clew_keeper *keeper);

#endif
