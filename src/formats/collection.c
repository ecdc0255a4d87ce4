#include "formats/collection.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>

#include "base/units.h"
#include "formats/merge.h"
#include "formats/nettrace/stream.h"
#include "formats/perf_data/header.h"

enum {
	/** Merging is serial and a good part of the work, so more threads would only hold more memory. */
	MOST_THREADS = 16,
	/** File times are coarse, and a wait is stamped before its recording starts. */
	SLACK_SECONDS = 5,
	METRIC_BITS = 64,
};

static int is_recording(const struct dirent *entry)
{
	return fnmatch("*.nettrace?(.zst|.gz)", entry->d_name, FNM_EXTMATCH | FNM_PERIOD) == 0;
}

/** A file that cannot be read has no start, and the load tells why. */
static int64_t start_of(const char *path)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	CLEW_AUTO(error) struct clew_error *error = clew_input_open(path, &input);
	CLEW_AUTO(stream) struct clew_stream stream = { .input = input };
	if (!error)
		error = clew_stream_start(&stream);
	return stream.start_unix_ns;
}

static void add_recording(struct clew_collection *collection, const char *folder, const char *name)
{
	CLEW_AUTO(free) char *path = clew_format("%s/%s", folder, name);
	struct stat status;
	// A recorder's newest file is empty until its first flush.
	if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return;
	int64_t start = start_of(path),
		seconds = CLEW_MIN(status.st_mtime, INT64_MAX / CLEW_NS_PER_SECOND - SLACK_SECONDS);
	int64_t end = (CLEW_MAX(seconds, 0) + SLACK_SECONDS) * CLEW_NS_PER_SECOND;
	CLEW_PUSH(&collection->members, { CLEW_TAKE(path), start, end < start ? INT64_MAX : end, 0 });
	if (start && (!collection->start_unix_ns || start < collection->start_unix_ns))
		collection->start_unix_ns = start;
}

static bool is_perf_data(const char *path)
{
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	CLEW_AUTO(input) struct clew_input *input = NULL;
	const struct clew_format *format = NULL;
	clew_error_destroy(clew_format_open(path, &input, &format));
	return format == &clew_format_perf_data;
}

struct clew_error *clew_collection_add(struct clew_collection *collection, const char *path)
{
	struct stat status;
	if (strcmp(path, "-") == 0 || stat(path, &status) || !S_ISDIR(status.st_mode)) {
		CLEW_PUSH(&collection->members, { .path = clew_copy_text(path) });
		return NULL;
	}
	// perf record writes a folder with --threads and with --kcore.
	CLEW_AUTO(free) char *perf_data = clew_format("%s/" CLEW_PERF_FIRST_FILE, path);
	if (is_perf_data(perf_data)) {
		CLEW_PUSH(&collection->members, { .path = CLEW_TAKE(perf_data) });
		return NULL;
	}
	CLEW_AUTO(free) struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_recording, versionsort);
	if (count < 0)
		return clew_error_os(errno, "reading %s", path);
	size_t before = collection->members.count;
	for (int i = 0; i < count; i++) {
		add_recording(collection, path, entries[i]->d_name);
		free(entries[i]);
	}
	if (collection->members.count == before)
		return clew_error_new("%s is a folder without .nettrace files; name the files to read", path);
	return NULL;
}

static double ms_from_start(const struct clew_collection *collection, int64_t unix_ns)
{
	return ((double)unix_ns - (double)collection->start_unix_ns) / CLEW_NS_PER_MS;
}

void clew_collection_narrow(struct clew_collection *collection, double start_ms, double end_ms)
{
	size_t kept = 0;
	CLEW_EACH(member, &collection->members) {
		bool is_outside =
			member->start_unix_ns && (ms_from_start(collection, member->end_unix_ns) < start_ms ||
						  ms_from_start(collection, member->start_unix_ns) >
							  end_ms + SLACK_SECONDS * CLEW_MS_PER_SECOND);
		if (is_outside)
			free(member->path);
		else
			collection->members.items[kept++] = *member;
	}
	collection->members.count = kept;
}

/** Members are read in any order, and merged in theirs so that the result is always the same. */
struct loading {
	struct clew_collection *collection;
	struct clew_load_options options;
	pthread_mutex_t lock; /**< Guards the rest. */
	pthread_cond_t turn;
	size_t next_to_read, next_to_merge;
	struct clew_merger merger;
	struct clew_error *error;
};

static uint64_t metrics_with_samples(const struct clew_profile *profile, const struct clew_profile *part)
{
	uint64_t bits = 0;
	for (size_t i = 0; i < CLEW_MIN(profile->metrics.count, METRIC_BITS); i++) {
		const struct clew_metric *own = clew_profile_find_metric(
			part, clew_profile_text(profile, profile->metrics.items[i]->name));
		bits |= (uint64_t)(own && own->count) << i;
	}
	return bits;
}

static void merge_member(struct loading *loading, struct clew_member *member, const struct clew_profile *part)
{
	int64_t start =
		member->start_unix_ns ? part->provenance.start_unix_ns : loading->collection->start_unix_ns;
	clew_merge(&loading->merger, part, member->path, ms_from_start(loading->collection, start));
	member->metrics = metrics_with_samples(loading->merger.profile, part);
}

static void *load_members(void *context)
{
	struct loading *loading = context;
	pthread_mutex_lock(&loading->lock);
	while (!loading->error && loading->next_to_read < loading->collection->members.count) {
		size_t index = loading->next_to_read++;
		pthread_mutex_unlock(&loading->lock);
		struct clew_member *member = &loading->collection->members.items[index];
		CLEW_AUTO(profile) struct clew_profile *part = clew_profile_create();
		CLEW_AUTO(error)
		struct clew_error *error = clew_profile_load_with(part, member->path, loading->options);
		pthread_mutex_lock(&loading->lock);
		while (loading->next_to_merge != index)
			pthread_cond_wait(&loading->turn, &loading->lock);
		if (!loading->error && !(loading->error = CLEW_TAKE(error)))
			merge_member(loading, member, part);
		loading->next_to_merge++;
		pthread_cond_broadcast(&loading->turn);
	}
	pthread_mutex_unlock(&loading->lock);
	return NULL;
}

struct clew_error *clew_collection_load(struct clew_collection *collection, struct clew_profile *profile,
					struct clew_load_options options)
{
	struct clew_member *first = collection->members.items;
	if (collection->members.count == 1 && first->start_unix_ns == collection->start_unix_ns) {
		CLEW_TRY(clew_profile_load_with(profile, first->path, options));
		first->metrics = metrics_with_samples(profile, profile);
		return NULL;
	}
	profile->provenance.start_unix_ns = collection->start_unix_ns;
	struct loading loading = { collection, options, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				   .merger.profile = profile };
	cpu_set_t cpus;
	size_t wanted = sched_getaffinity(0, sizeof(cpus), &cpus) ? MOST_THREADS : (size_t)CPU_COUNT(&cpus);
	wanted = CLEW_MIN(CLEW_MIN(wanted, MOST_THREADS), collection->members.count);
	pthread_t helpers[MOST_THREADS];
	size_t count = 0;
	while (count + 1 < wanted && pthread_create(&helpers[count], NULL, load_members, &loading) == 0)
		count++;
	load_members(&loading);
	while (count)
		pthread_join(helpers[--count], NULL);
	clew_merger_cleanup(&loading.merger);
	return loading.error;
}

void clew_collection_cleanup(struct clew_collection *collection)
{
	CLEW_EACH(member, &collection->members)
		free(member->path);
	CLEW_RELEASE(&collection->members);
}
