/* The thread that names batches and writes them, so that neither debug files nor the disk hold up a ring. */
#ifndef CLEW_RECORD_SCRIBE_H
#define CLEW_RECORD_SCRIBE_H

#include "record/destination.h"
#include "record/sampler.h"

/** What the batches of one file are named into. */
struct clew_draft {
	struct clew_profile *profile;
	struct clew_namer *namer;
};

/** Leaves it empty. */
void clew_draft_cleanup(struct clew_draft *draft);

struct clew_scribe;

/** Both are the scribe's to use until it has finished. The draft is then the last, with all warnings. */
struct clew_scribe *clew_scribe_start(struct clew_draft *draft, struct clew_destination *destination);

struct clew_delivery {
	struct clew_batch batch;
	/* Since the file began: */
	struct clew_sampler_totals totals;
	double duration_ms;
	struct clew_draft next; /**< If it is set, the batch ends a piece. */
};

struct clew_scribe_status {
	bool has_failed;
	uint64_t finished_pieces;
	bool is_piece_full; /**< Of the one after those. */
};

/** Takes the batch and the draft over. The status is as of the last delivery that was written. */
struct clew_scribe_status clew_scribe_deliver(struct clew_scribe *scribe, struct clew_delivery delivery);

/** Writes all that was delivered, ends the file and destroys the scribe. */
CLEW_MUST_USE struct clew_error *clew_scribe_finish(struct clew_scribe *scribe);

#endif
