#include "record/scribe.h"

#include <pthread.h>

#include "formats/nettrace_writer.h"

enum {
	/** About 12 MB. Stacks that come again after they were dropped are written again. */
	MOST_STACKS = 380000,
	MOST_EARLIER_WARNINGS = 20,
};

typedef CLEW_VECTOR(struct clew_delivery) deliveries;

struct clew_scribe {
	struct clew_draft *draft;
	struct clew_destination *destination;
	struct clew_nettrace_writer *writer;
	struct clew_strings earlier_warnings; /**< Of finished pieces. */
	pthread_t thread;
	struct clew_error *error;
	struct clew_scribe_status status;

	pthread_mutex_t lock; /**< Guards the rest. */
	pthread_cond_t news;
	deliveries waiting;
	bool is_closing;
	struct clew_scribe_status shared_status;
};

void clew_draft_cleanup(struct clew_draft *draft)
{
	clew_namer_destroy(CLEW_TAKE(draft->namer));
	clew_profile_destroy(CLEW_TAKE(draft->profile));
}

static struct clew_error *write_batch(struct clew_scribe *scribe, const struct clew_delivery *delivery)
{
	struct clew_profile *profile = scribe->draft->profile;
	clew_namer_add(scribe->draft->namer, &delivery->batch);
	profile->provenance.lost_samples = delivery->totals.lost_samples;
	profile->provenance.throttles = delivery->totals.throttles;
	profile->provenance.charged_cpu_ms = delivery->totals.charged_cpu_ms;
	profile->provenance.duration_ms = delivery->duration_ms;
	CLEW_TRY(clew_nettrace_writer_flush(scribe->writer));
	clew_profile_drop_samples(profile);
	if (profile->stacks.count > MOST_STACKS) {
		clew_nettrace_writer_forget_stacks(scribe->writer);
		clew_namer_forget_stacks(scribe->draft->namer);
		clew_profile_drop_stacks(profile);
	}
	return NULL;
}

static struct clew_error *finish_file(struct clew_scribe *scribe)
{
	CLEW_TRY(clew_nettrace_writer_finish(scribe->writer));
	return clew_destination_finish(scribe->destination);
}

static struct clew_error *begin_piece(struct clew_scribe *scribe, struct clew_draft *next)
{
	CLEW_TRY(clew_destination_advance(scribe->destination));
	const struct clew_profile *finished = scribe->draft->profile;
	CLEW_EACH(warning, &finished->provenance.warnings) {
		if (scribe->earlier_warnings.all.count <= MOST_EARLIER_WARNINGS)
			clew_strings_add_text(&scribe->earlier_warnings,
					      clew_profile_text(finished, *warning));
	}
	clew_nettrace_writer_destroy(scribe->writer);
	clew_draft_cleanup(scribe->draft);
	*scribe->draft = (struct clew_draft){ CLEW_TAKE(next->profile), CLEW_TAKE(next->namer) };
	scribe->writer = clew_nettrace_writer_create(scribe->draft->profile, scribe->destination->output);
	scribe->status.finished_pieces++;
	return clew_nettrace_writer_flush(scribe->writer);
}

static struct clew_error *write_delivery(struct clew_scribe *scribe, struct clew_delivery *delivery)
{
	CLEW_TRY(write_batch(scribe, delivery));
	if (delivery->next.profile) {
		CLEW_TRY(finish_file(scribe));
		CLEW_TRY(begin_piece(scribe, &delivery->next));
	}
	const struct clew_destination *destination = scribe->destination;
	scribe->status.is_piece_full =
		destination->pieces &&
		clew_pieces_grow(destination->pieces, clew_output_size(destination->output));
	return NULL;
}

/** Returns none when the scribe is to finish. */
static deliveries await_deliveries(struct clew_scribe *scribe)
{
	scribe->status.has_failed = scribe->error;
	pthread_mutex_lock(&scribe->lock);
	scribe->shared_status = scribe->status;
	while (!scribe->waiting.count && !scribe->is_closing)
		pthread_cond_wait(&scribe->news, &scribe->lock);
	deliveries taken = scribe->waiting;
	scribe->waiting = (deliveries){ 0 };
	pthread_mutex_unlock(&scribe->lock);
	return taken;
}

static void *work(void *context)
{
	struct clew_scribe *scribe = context;
	for (deliveries taken; (taken = await_deliveries(scribe)).count; free(taken.items)) {
		CLEW_EACH(delivery, &taken) {
			if (!scribe->error)
				scribe->error = write_delivery(scribe, delivery);
			clew_batch_cleanup(&delivery->batch);
			clew_draft_cleanup(&delivery->next);
		}
	}
	clew_namer_finish(scribe->draft->namer);
	if (!scribe->error)
		scribe->error = finish_file(scribe);
	for (size_t i = 1; i < scribe->earlier_warnings.all.count; i++)
		clew_profile_warn(scribe->draft->profile, "%s", scribe->earlier_warnings.all.items[i].text);
	return NULL;
}

struct clew_scribe *clew_scribe_start(struct clew_draft *draft, struct clew_destination *destination)
{
	struct clew_scribe *scribe = CLEW_NEW(struct clew_scribe);
	*scribe = (struct clew_scribe){
		.draft = draft,
		.destination = destination,
		.writer = clew_nettrace_writer_create(draft->profile, destination->output),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.news = PTHREAD_COND_INITIALIZER,
	};
	if (pthread_create(&scribe->thread, NULL, work, scribe))
		clew_out_of_memory();
	return scribe;
}

struct clew_scribe_status clew_scribe_deliver(struct clew_scribe *scribe, struct clew_delivery delivery)
{
	pthread_mutex_lock(&scribe->lock);
	CLEW_PUSH(&scribe->waiting, delivery);
	struct clew_scribe_status status = scribe->shared_status;
	pthread_cond_signal(&scribe->news);
	pthread_mutex_unlock(&scribe->lock);
	return status;
}

struct clew_error *clew_scribe_finish(struct clew_scribe *scribe)
{
	pthread_mutex_lock(&scribe->lock);
	scribe->is_closing = true;
	pthread_cond_signal(&scribe->news);
	pthread_mutex_unlock(&scribe->lock);
	pthread_join(scribe->thread, NULL);
	struct clew_error *error = scribe->error;
	clew_nettrace_writer_destroy(scribe->writer);
	clew_strings_cleanup(&scribe->earlier_warnings);
	free(scribe);
	return error;
}
