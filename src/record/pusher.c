#include "record/pusher.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/units.h"
#include "io/descriptor.h"
#include "io/mapping.h"
#include "record/backends.h"
#include "record/sampler.h"
#include "record/token.h"
#include "support/text.h"

enum {
	FIRST_BACKOFF_MS = 1000,
	LONGEST_BACKOFF_MS = 60 * 1000,
	LONGEST_RETRY_AFTER_S = 60 * 60,
	FAREWELL_MS = 5000,
	LARGEST_REQUEST = 64 << 20, /**< Before compression. OTLP forbids sending a larger one. */
	LONGEST_QUOTE = 300,
};

#define NEVER UINT64_MAX

struct clew_pusher {
	const struct clew_continuous *options;
	const struct clew_backend *backend;
	CLEW_VECTOR(const char *) headers;
	CLEW_VECTOR(struct clew_label) labels;
	struct clew_http *http;
	struct clew_keeper *keeper;
	pthread_t thread;
	char *token;
	char *complaint;		   /**< The last one told, until a request succeeds. */
	size_t counts[CLEW_POSTPONED + 1]; /**< Of pieces, by how they ended. */

	pthread_mutex_t lock; /**< Guards the rest. */
	pthread_cond_t news;
	bool has_new_piece;
	uint64_t deadline_ns;
};

static bool is_past_deadline(void *context)
{
	struct clew_pusher *pusher = context;
	pthread_mutex_lock(&pusher->lock);
	bool is_past = clew_now_ns() >= pusher->deadline_ns;
	pthread_mutex_unlock(&pusher->lock);
	return is_past;
}

/** Returns false as soon as the wait is known to outlast the deadline. */
static bool wait_for(struct clew_pusher *pusher, uint64_t duration_ms)
{
	uint64_t end_ns = clew_now_ns() + duration_ms * CLEW_NS_PER_MS;
	uint64_t reading_ns = end_ns + (uint64_t)clew_clock_offset_ns(CLOCK_MONOTONIC);
	struct timespec end = { (time_t)(reading_ns / CLEW_NS_PER_SECOND),
				(long)(reading_ns % CLEW_NS_PER_SECOND) };
	pthread_mutex_lock(&pusher->lock);
	while (end_ns < pusher->deadline_ns && clew_now_ns() < end_ns)
		pthread_cond_clockwait(&pusher->news, &pusher->lock, CLOCK_MONOTONIC, &end);
	bool is_in_time = end_ns < pusher->deadline_ns;
	pthread_mutex_unlock(&pusher->lock);
	return is_in_time;
}

/** Returns false when no more will come. */
static bool await_piece(struct clew_pusher *pusher)
{
	pthread_mutex_lock(&pusher->lock);
	while (!pusher->has_new_piece && pusher->deadline_ns == NEVER)
		pthread_cond_wait(&pusher->news, &pusher->lock);
	bool has_new_piece = pusher->has_new_piece;
	pusher->has_new_piece = false;
	pthread_mutex_unlock(&pusher->lock);
	return has_new_piece;
}

/** Trouble of one @p kind is told once, however long it lasts. */
static void complain(struct clew_pusher *pusher, const char *kind, const char *details)
{
	if (pusher->complaint && strcmp(pusher->complaint, kind) == 0)
		return;
	free(pusher->complaint);
	pusher->complaint = clew_copy_text(kind);
	CLEW_AUTO(vector) clew_buffer harmless = { 0 };
	CLEW_AUTO(vector) clew_buffer line = { 0 };
	clew_token_put_without(&harmless, details, pusher->token);
	while (harmless.count && CLEW_LAST(&harmless) == '\n')
		harmless.count--;
	clew_put_printable(&line, clew_buffer_text(&harmless), CLEW_MIN(harmless.count, LONGEST_QUOTE));
	pusher->options->say("push: %s%s%s", kind, line.count ? ": " : "", clew_buffer_text(&line));
}

static enum clew_reception judge(struct clew_pusher *pusher, const struct clew_http_response *response)
{
	static const char *const consequences[] = { [CLEW_ACCEPTED] = "with a warning",
						    [CLEW_REFUSED] = "so the piece is not sent again",
						    [CLEW_POSTPONED] = "so pieces wait" };
	CLEW_AUTO(vector) clew_buffer words = { 0 };
	enum clew_reception reception = CLEW_REFUSED;
	if (response->is_too_long)
		clew_put_text(&words, "the answer is longer than 4 MiB");
	else
		reception = pusher->backend->read_answer(response, &words);
	if (reception != CLEW_ACCEPTED || words.count) {
		CLEW_AUTO(free)
		char *kind =
			clew_format("the server answered %ld, %s", response->status, consequences[reception]);
		complain(pusher, kind, clew_buffer_text(&words));
	} else if (pusher->complaint) {
		free(CLEW_TAKE(pusher->complaint));
		pusher->options->say("push: the server takes pieces again");
	}
	return reception;
}

/** Tokens are rotated by replacing their file. A pipe can be read only once. */
static struct clew_error *refresh_token(struct clew_pusher *pusher)
{
	const struct clew_push_options *push = &pusher->options->push;
	struct stat status;
	if (!push->token_path || stat(push->token_path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	return clew_token_read(push, &pusher->token);
}

static enum clew_reception post_once(struct clew_pusher *pusher, struct clew_http_request request,
				     uint64_t *retry_after_ms)
{
	struct clew_http_response response = { 0 };
	CLEW_AUTO(error) struct clew_error *error = refresh_token(pusher);
	request.token = pusher->token;
	if (!error)
		error = clew_http_post(pusher->http, &request, &response);
	if (error && !is_past_deadline(pusher))
		complain(pusher, "the server cannot be reached, so pieces wait", error->message);
	enum clew_reception reception = error ? CLEW_POSTPONED : judge(pusher, &response);
	*retry_after_ms =
		(uint64_t)CLEW_MIN(response.retry_after_s, LONGEST_RETRY_AFTER_S) * CLEW_MS_PER_SECOND;
	CLEW_RELEASE(&response.body);
	return reception;
}

/** The jitter keeps a fleet from coming back all at once. */
static enum clew_reception post(struct clew_pusher *pusher, struct clew_http_request request)
{
	for (uint32_t backoff_ms = FIRST_BACKOFF_MS;;
	     backoff_ms = CLEW_MIN(2 * backoff_ms, LONGEST_BACKOFF_MS)) {
		uint64_t asked_ms;
		enum clew_reception reception = post_once(pusher, request, &asked_ms);
		if (reception != CLEW_POSTPONED)
			return reception;
		uint64_t now_ns = clew_now_ns(),
			 jitter_ms = clew_hash(&now_ns, sizeof(now_ns)) % (backoff_ms / 2);
		if (!wait_for(pusher, asked_ms ? asked_ms : backoff_ms - jitter_ms))
			return CLEW_POSTPONED;
	}
}

static struct clew_error *encode(const struct clew_format *format, struct clew_export export,
				 struct clew_bytes *ret)
{
	CLEW_AUTO(fd) int fd = memfd_create("request", MFD_CLOEXEC);
	if (fd < 0)
		return clew_error_os(errno, "making a request");
	CLEW_AUTO(output)
	struct clew_output *output = export.output =
		clew_output_from_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), "request.gz");
	CLEW_TRY(format->write(&export));
	CLEW_TRY(clew_output_finish(output));
	CLEW_TRY(clew_map_file(fd, ret));
	// gzip ends with the original size.
	if (clew_load_u32(ret->data + ret->size - sizeof(uint32_t)) > LARGEST_REQUEST)
		return clew_error_new("its request would exceed 64 MiB; shorten --every");
	return NULL;
}

static enum clew_reception pass_over(struct clew_pusher *pusher, const char *name,
				     const struct clew_error *cause)
{
	pusher->options->say("push: %s is not sent: %s", name, cause->message);
	return CLEW_REFUSED;
}

static enum clew_reception send_metric(struct clew_pusher *pusher, const char *name,
				       const struct clew_profile *profile, const struct clew_metric *metric)
{
	struct clew_export export = { profile, metric, .labels = pusher->labels.items,
				      .label_count = pusher->labels.count };
	CLEW_AUTO(mapping) struct clew_bytes body = { 0 };
	CLEW_AUTO(error) struct clew_error *error = encode(pusher->backend->format, export, &body);
	if (error)
		return pass_over(pusher, name, error);
	CLEW_AUTO(arena) struct clew_arena texts = { 0 };
	CLEW_AUTO(vector) clew_http_query query = { 0 };
	if (pusher->backend->describe)
		pusher->backend->describe(&export, &texts, &query);
	CLEW_PUSH(&query, { 0 });
	return post(pusher, (struct clew_http_request){ query.items, pusher->headers.items,
							pusher->options->push.user, .body = body });
}

static enum clew_reception send_piece(struct clew_pusher *pusher, const char *name, int fd)
{
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	CLEW_AUTO(free) char *path = clew_format("/proc/self/fd/%d", fd);
	CLEW_AUTO(error) struct clew_error *error = clew_profile_load(profile, path);
	if (error)
		return pass_over(pusher, name, error);
	enum clew_reception worst = CLEW_ACCEPTED;
	CLEW_EACH(metric, &profile->metrics) {
		if (!(*metric)->count || worst == CLEW_POSTPONED)
			continue;
		enum clew_reception reception = send_metric(pusher, name, profile, *metric);
		worst = CLEW_MAX(worst, reception);
	}
	return worst;
}

/** Returns false if time has run out. */
static bool send_waiting_pieces(struct clew_pusher *pusher)
{
	while (!is_past_deadline(pusher)) {
		CLEW_AUTO(free) char *name = NULL;
		CLEW_AUTO(fd) int fd = clew_keeper_take_unsent(pusher->keeper, &name);
		if (fd < 0)
			return true;
		enum clew_reception reception = send_piece(pusher, name, fd);
		pusher->counts[reception]++;
		if (reception == CLEW_POSTPONED)
			break;
		clew_keeper_mark_sent(fd);
		malloc_trim(0); // No other thread could use what this one has freed.
	}
	return false;
}

static void *work(void *context)
{
	while (send_waiting_pieces(context) && await_piece(context))
		;
	return NULL;
}

static struct clew_error *prepare(struct clew_pusher *pusher)
{
	const struct clew_push_options *push = &pusher->options->push;
	struct clew_http_options server = { push->url, pusher->backend->default_path, push->authorities,
					    is_past_deadline, pusher };
	CLEW_TRY(clew_http_create(server, &pusher->http));
	if (push->authorities && access(push->authorities, R_OK))
		return clew_error_os(errno, "reading %s", push->authorities);
	CLEW_TRY(clew_token_read(push, &pusher->token));
	if (push->user && !pusher->token)
		return clew_error_new(
			"--push-user needs a token, from --push-token-file or " CLEW_TOKEN_VARIABLE);
	if (pusher->token && !clew_http_is_private(pusher->http))
		return clew_error_new("the token would cross the network in the clear; use https");
	for (const char *const *header = pusher->backend->headers; *header; header++)
		CLEW_PUSH(&pusher->headers, *header);
	CLEW_EACH(header, &push->headers)
		CLEW_PUSH(&pusher->headers, *header);
	CLEW_PUSH(&pusher->headers, NULL);
	CLEW_EACH(label, &push->labels)
		CLEW_PUSH(&pusher->labels, { label->key, label->value });
	return NULL;
}

struct clew_error *clew_pusher_create(const struct clew_continuous *options, struct clew_pusher **ret)
{
	CLEW_AUTO(pusher) struct clew_pusher *pusher = CLEW_NEW(struct clew_pusher);
	*pusher = (struct clew_pusher){ .options = options,
					.backend = clew_backend(options->push.backend),
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.news = PTHREAD_COND_INITIALIZER,
					.deadline_ns = NEVER };
	CLEW_TRY(clew_error_wrap(prepare(pusher), "--push"));
	*ret = CLEW_TAKE(pusher);
	return NULL;
}

void clew_pusher_destroy(struct clew_pusher *pusher)
{
	if (!pusher)
		return;
	clew_http_destroy(pusher->http);
	CLEW_RELEASE(&pusher->headers);
	CLEW_RELEASE(&pusher->labels);
	free(pusher->token);
	free(pusher->complaint);
	free(pusher);
}

void clew_pusher_start(struct clew_pusher *pusher, struct clew_keeper *keeper)
{
	pusher->keeper = keeper;
	if (pthread_create(&pusher->thread, NULL, work, pusher))
		clew_out_of_memory();
}

static void announce(struct clew_pusher *pusher, uint64_t deadline_ns)
{
	pthread_mutex_lock(&pusher->lock);
	pusher->has_new_piece = true;
	pusher->deadline_ns = deadline_ns;
	pthread_cond_signal(&pusher->news);
	pthread_mutex_unlock(&pusher->lock);
}

void clew_pusher_wake(struct clew_pusher *pusher)
{
	announce(pusher, NEVER);
}

size_t clew_pusher_finish(struct clew_pusher *pusher)
{
	announce(pusher, clew_now_ns() + (uint64_t)FAREWELL_MS * CLEW_NS_PER_MS);
	pthread_join(pusher->thread, NULL);
	struct clew_backlog backlog = clew_keeper_backlog(pusher->keeper);
	const size_t *counts = pusher->counts;
	backlog.waiting += counts[CLEW_POSTPONED];
	if (counts[CLEW_REFUSED] || backlog.waiting || backlog.dropped)
		pusher->options->say(
			"push: pieces sent: %zu, refused: %zu, deleted unsent: %zu, waiting for the next run: %zu",
			counts[CLEW_ACCEPTED], counts[CLEW_REFUSED], backlog.dropped, backlog.waiting);
	return counts[CLEW_ACCEPTED];
}
