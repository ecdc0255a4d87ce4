#include "record/scribe.h"

#include <pthread.h>

#include "formats/nettrace_writer.h"

/** About 12 MB. Stacks that come again after they were dropped are written again. */
enum {
	MOST_STACKS = 380000
};

typedef CLEW_VECTOR(struct clew_delivery) deliveries;

struct clew_scribe {
	struct clew_profile *profile;
	struct clew_namer *namer;
	struct clew_output *output;
	struct clew_nettrace_writer *writer;
	pthread_t thread;
	struct clew_error *error;

	pthread_mutex_t lock; /**< Guards the rest. */
	pthread_cond_t news;
	deliveries waiting;
	bool is_closing, has_failed;
};

static struct clew_error *write_delivery(struct clew_scribe *scribe, const struct clew_delivery *delivery)
{
	struct clew_profile *profile = scribe->profile;
	clew_namer_add(scribe->namer, &delivery->batch);
	profile->provenance.lost_samples = delivery->totals.lost_samples;
	profile->provenance.throttles = delivery->totals.throttles;
	profile->provenance.charged_cpu_ms = delivery->totals.charged_cpu_ms;
	profile->provenance.duration_ms = delivery->duration_ms;
	CLEW_TRY(clew_nettrace_writer_flush(scribe->writer));
	clew_profile_drop_samples(profile);
	if (profile->stacks.count > MOST_STACKS) {
		clew_nettrace_writer_forget_stacks(scribe->writer);
		clew_namer_forget_stacks(scribe->namer);
		clew_profile_drop_stacks(profile);
	}
	return NULL;
}

/** Returns none when the scribe is to finish. */
static deliveries await_deliveries(struct clew_scribe *scribe)
{
	pthread_mutex_lock(&scribe->lock);
	scribe->has_failed = scribe->error;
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
		}
	}
	clew_namer_finish(scribe->namer);
	if (!scribe->error)
		scribe->error = clew_nettrace_writer_finish(scribe->writer);
	if (!scribe->error)
		scribe->error = clew_output_finish(scribe->output);
	return NULL;
}

struct clew_scribe *clew_scribe_start(struct clew_profile *profile, struct clew_namer *namer,
				      struct clew_output *output)
{
	struct clew_scribe *scribe = CLEW_NEW(struct clew_scribe);
	*scribe = (struct clew_scribe){
		.profile = profile,
		.namer = namer,
		.output = output,
		.writer = clew_nettrace_writer_create(profile, output),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.news = PTHREAD_COND_INITIALIZER,
	};
	if (pthread_create(&scribe->thread, NULL, work, scribe))
		clew_out_of_memory();
	return scribe;
}

bool clew_scribe_deliver(struct clew_scribe *scribe, struct clew_delivery delivery)
{
	pthread_mutex_lock(&scribe->lock);
	CLEW_PUSH(&scribe->waiting, delivery);
	bool is_well = !scribe->has_failed;
	pthread_cond_signal(&scribe->news);
	pthread_mutex_unlock(&scribe->lock);
	return is_well;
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
	free(scribe);
	return error;
}
