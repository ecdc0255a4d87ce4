/* The thread that sends a keeper's pieces to a back end, oldest first. It holds one in memory at a time. */
#ifndef CLEW_RECORD_PUSHER_H
#define CLEW_RECORD_PUSHER_H

#include "record/keeper.h"

struct clew_pusher;

/** Checks the URL and the token. It sends nothing yet. */
CLEW_MUST_USE struct clew_error *clew_pusher_create(const struct clew_continuous *options,
						    struct clew_pusher **ret);
void clew_pusher_destroy(struct clew_pusher *pusher);
CLEW_DEFINE_CLEANUP(pusher)

void clew_pusher_start(struct clew_pusher *pusher, struct clew_keeper *keeper);
/** Call it when a piece has ended. It never waits for the server. */
void clew_pusher_wake(struct clew_pusher *pusher);
/** Gives the last pieces a few seconds, tells of those that did not arrive, and returns how many did. */
size_t clew_pusher_finish(struct clew_pusher *pusher);

#endif
