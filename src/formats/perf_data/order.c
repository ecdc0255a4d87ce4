#include "formats/perf_data/order.h"

#include <dirent.h>
#include <inttypes.h>

#include "formats/perf_data/records.h"
#include "formats/timeline.h"
#include "support/text.h"

enum {
	/** Rounds are far smaller. This bounds a file that marks none. */
	LARGEST_ROUND = 128 << 20,
	/** The files of a folder mark none either, but each is one ring, and so nearly in order. */
	ROUND_OF_FOLDER = 1 << 20,
};

/** One of the recording's files. */
struct part {
	struct clew_perf_records records;
	uint64_t time; /**< Of its next record. */
	char *path;    /**< NULL for the one with the header, whose input is not ours. */
};

/** Records as they came, each at a multiple of 8 bytes. A moment's sample is that multiple. */
struct waiting {
	clew_timeline moments;
	CLEW_VECTOR(uint64_t) words;
	size_t done; /**< So many moments are passed on already. */
};

/**
 * In a round, perf empties each CPU's ring in turn. So once a round has ended, nothing can come any more
 * that is earlier than the latest record of the round before.
 */
struct sorter {
	struct clew_perf_header *header;
	clew_perf_consumer *consume;
	void *context;
	struct waiting older, newer;
	CLEW_VECTOR(struct part) parts;
};

static struct clew_error *pass_on_next(struct sorter *sorter, struct waiting *waiting)
{
	const struct clew_moment *moment = &waiting->moments.items[waiting->done++];
	const struct perf_event_header *record = (const void *)&waiting->words.items[moment->sample];
	struct clew_bytes bytes = { (const void *)record, record->size };
	return sorter->consume(sorter->context, clew_perf_header_event(sorter->header, bytes), bytes);
}

static struct clew_error *end_round(struct sorter *sorter)
{
	struct waiting *older = &sorter->older, *newer = &sorter->newer;
	clew_timeline_sort(&newer->moments);
	while (older->done < older->moments.count) {
		bool newer_is_first =
			newer->done < newer->moments.count &&
			newer->moments.items[newer->done].key < older->moments.items[older->done].key;
		CLEW_TRY(pass_on_next(sorter, newer_is_first ? newer : older));
	}
	struct waiting emptied = *older;
	emptied.done = emptied.moments.count = emptied.words.count = 0;
	*older = *newer;
	*newer = emptied;
	return NULL;
}

static struct clew_error *enqueue(struct sorter *sorter, struct clew_bytes record)
{
	if (!sorter->header->events.count)
		return clew_error_new("a record comes before the list of events; the file is damaged");
	struct waiting *newer = &sorter->newer;
	size_t event = clew_perf_header_event(sorter->header, record);
	const struct perf_event_attr *attr = &sorter->header->events.items[event].attr;
	CLEW_PUSH(&newer->moments, { clew_perf_record_time(attr, record), 0, (uint32_t)newer->words.count });
	CLEW_RESERVE(&newer->words, record.size / sizeof(uint64_t) + 1);
	size_t size = clew_perf_copy_record(attr, record, newer->words.items + newer->words.count);
	newer->words.count += (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	size_t largest_round = sorter->header->is_folder ? ROUND_OF_FOLDER : LARGEST_ROUND;
	return newer->words.count * sizeof(uint64_t) > largest_round ? end_round(sorter) : NULL;
}

static struct clew_error *take_record(struct sorter *sorter, struct clew_bytes record)
{
	uint32_t type = clew_load_u32(record.data);
	if (type < CLEW_PERF_FIRST_TOOL_RECORD)
		return enqueue(sorter, record);
	if (type == CLEW_PERF_FINISHED_ROUND)
		return end_round(sorter);
	clew_perf_header_update(sorter->header, record);
	return NULL;
}

static struct clew_error *at_place(const struct part *part, struct clew_error *error)
{
	return error ? clew_error_wrap(error, "%s%sby offset %#" PRIx64, part->path ? part->path : "",
				       part->path ? ", " : "", part->records.offset)
		     : NULL;
}

static struct clew_error *advance(struct clew_perf_header *header, struct part *part)
{
	CLEW_TRY(at_place(part, clew_perf_records_next(&part->records)));
	struct clew_bytes record = part->records.record;
	header->is_cut |= part->records.is_cut;
	part->time = 0;
	if (header->is_folder && record.size && clew_load_u32(record.data) < CLEW_PERF_FIRST_TOOL_RECORD)
		part->time = clew_perf_record_time(
			&header->events.items[clew_perf_header_event(header, record)].attr, record);
	return at_place(part, CLEW_TAKE(part->records.input->error));
}

static int is_part(const struct dirent *entry)
{
	return clew_starts_with(entry->d_name, CLEW_PERF_FIRST_FILE ".");
}

/** perf record --threads writes "data.0", "data.1" and so on beside "data". */
static struct clew_error *open_other_parts(struct sorter *sorter, const char *path)
{
	int folder_length = (int)(clew_base_name(path) - path);
	CLEW_AUTO(free) char *folder = clew_format("%.*s.", folder_length, path);
	CLEW_AUTO(free) struct dirent **entries = NULL;
	int count = strcmp(clew_base_name(path), CLEW_PERF_FIRST_FILE) == 0
			    ? scandir(folder, &entries, is_part, versionsort)
			    : 0;
	if (count <= 0)
		return clew_error_new(
			"it is only a part of what perf record --threads wrote; name the whole folder");
	for (int i = 0; i < count; i++) {
		CLEW_PUSH(&sorter->parts,
			  { .path = clew_format("%.*s%s", folder_length, path, entries[i]->d_name) });
		free(entries[i]);
	}
	CLEW_EACH(part, &sorter->parts) {
		if (part->path)
			CLEW_TRY(clew_error_wrap(clew_input_open(part->path, &part->records.input), "%s",
						 part->path));
	}
	return NULL;
}

static struct part *earliest_part(const struct sorter *sorter)
{
	struct part *earliest = NULL;
	CLEW_EACH(part, &sorter->parts) {
		if (part->records.record.size && (!earliest || part->time < earliest->time))
			earliest = part;
	}
	return earliest;
}

static struct clew_error *read_parts(struct sorter *sorter, const struct clew_import *import)
{
	CLEW_PUSH(&sorter->parts, { .records = { import->input, .end = sorter->header->data_end } });
	if (sorter->header->is_folder)
		CLEW_TRY(open_other_parts(sorter, import->path));
	CLEW_EACH(part, &sorter->parts)
		CLEW_TRY(advance(sorter->header, part));
	for (struct part *part; (part = earliest_part(sorter));) {
		CLEW_TRY(at_place(part, take_record(sorter, part->records.record)));
		CLEW_TRY(advance(sorter->header, part));
	}
	CLEW_TRY(end_round(sorter));
	return end_round(sorter);
}

struct clew_error *clew_perf_each_record(struct clew_perf_header *header, const struct clew_import *import,
					 clew_perf_consumer *consume, void *context)
{
	struct sorter sorter = { header, consume, .context = context };
	struct clew_error *error = read_parts(&sorter, import);
	CLEW_EACH(part, &sorter.parts) {
		clew_perf_records_cleanup(&part->records);
		if (part->path)
			clew_input_destroy(part->records.input);
		free(part->path);
	}
	CLEW_RELEASE(&sorter.parts);
	CLEW_RELEASE(&sorter.older.moments);
	CLEW_RELEASE(&sorter.older.words);
	CLEW_RELEASE(&sorter.newer.moments);
	CLEW_RELEASE(&sorter.newer.words);
	return error;
}
