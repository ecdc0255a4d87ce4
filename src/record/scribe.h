/* The thread that names batches and writes them, so that neither debug files nor the disk hold up a ring. */
#ifndef CLEW_RECORD_SCRIBE_H
#define CLEW_RECORD_SCRIBE_H

#include "io/output.h"
#include "record/sampler.h"

struct clew_scribe;

/** The profile, the namer and the output are the scribe's to use until it has finished. */
struct clew_scribe *clew_scribe_start(struct clew_profile *profile, struct clew_namer *namer,
				      struct clew_output *output);

struct clew_delivery {
	struct clew_batch batch;
	struct clew_sampler_totals totals;
	double duration_ms;
};

/** Takes the batch over. Returns false once writing has failed. */
bool clew_scribe_deliver(struct clew_scribe *scribe, struct clew_delivery delivery);

/** Writes all that was delivered, ends the file and destroys the scribe. */
CLEW_MUST_USE struct clew_error *clew_scribe_finish(struct clew_scribe *scribe);

#endif
