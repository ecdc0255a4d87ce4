#include "formats/perf_data/header.h"

#include "io/mapping.h"

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	BUILD_ID_ROOM = 24,
	LONGEST_BUILD_ID = 20,
	HAS_BUILD_ID_SIZE = 1 << 15,
	UPDATE_NAME = 2,
	SECTION_SIZE = 16,
};

enum feature {
	FEATURE_BUILD_IDS = 2,
	FEATURE_KERNEL_RELEASE = 4,
	FEATURE_ARCHITECTURE = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_DIRECTORY = 24,
	FEATURE_COUNT = 64, /**< That could matter here. */
};

static const char *keep_text(struct clew_perf_header *header, struct clew_reader *r)
{
	const char *text = clew_read_string(r);
	return clew_arena_copy(&header->arena, text, strlen(text));
}

static const char *keep_padded_text(struct clew_perf_header *header, struct clew_reader *r)
{
	struct clew_reader text = clew_read_part(r, clew_read_u32(r));
	return keep_text(header, &text);
}

static void add_event(struct clew_perf_header *header, struct clew_reader attr, struct clew_reader ids)
{
	struct clew_perf_data_event event = { .name = "" };
	if (attr.size)
		memcpy(&event.attr, attr.data, CLEW_MIN(attr.size, sizeof(event.attr)));
	CLEW_PUSH(&header->events, event);
	while (clew_reader_left(&ids) >= sizeof(uint64_t))
		clew_table_set(&header->event_ids, clew_read_u64(&ids), (uint32_t)header->events.count);
}

static void read_build_id(struct clew_perf_header *header, struct clew_reader *r)
{
	clew_read_u32(r); // The type of the record.
	uint16_t flags = clew_read_u16(r), size = clew_read_u16(r);
	struct clew_reader body = clew_read_part(r, size - sizeof(struct perf_event_header));
	clew_read_u32(&body); // The pid of a guest.
	const uint8_t *id = clew_read_bytes(&body, BUILD_ID_ROOM);
	uint32_t path = clew_strings_add_text(&header->paths, clew_read_string(&body));
	if (body.failed)
		return;
	size_t id_size = flags & HAS_BUILD_ID_SIZE ? CLEW_MIN(id[LONGEST_BUILD_ID], LONGEST_BUILD_ID)
						   : LONGEST_BUILD_ID;
	*CLEW_AT(&header->build_ids, path) = (struct clew_bytes){
		(const uint8_t *)clew_arena_copy(&header->arena, (const char *)id, id_size), id_size
	};
}

static void read_event_names(struct clew_perf_header *header, struct clew_reader *r)
{
	uint32_t count = clew_read_u32(r), attr_size = clew_read_u32(r);
	for (size_t i = 0; i < CLEW_MIN(count, header->events.count); i++) {
		clew_read_bytes(r, attr_size);
		uint32_t id_count = clew_read_u32(r);
		header->events.items[i].name = keep_padded_text(header, r);
		clew_read_bytes(r, id_count * sizeof(uint64_t));
	}
}

static void read_feature(struct clew_perf_header *header, uint64_t feature, struct clew_reader *r)
{
	while (feature == FEATURE_BUILD_IDS && clew_reader_left(r))
		read_build_id(header, r);
	if (feature == FEATURE_KERNEL_RELEASE)
		header->kernel_release = keep_padded_text(header, r);
	else if (feature == FEATURE_ARCHITECTURE)
		header->architecture = keep_padded_text(header, r);
	else if (feature == FEATURE_CPU_COUNT)
		header->cpu_count = clew_read_u32(r);
	else if (feature == FEATURE_EVENT_NAMES)
		read_event_names(header, r);
}

void clew_perf_header_update(struct clew_perf_header *header, struct clew_bytes record)
{
	uint32_t type = clew_load_u32(record.data);
	struct clew_reader r =
		clew_reader_at(record, type == CLEW_PERF_BUILD_ID ? 0 : sizeof(struct perf_event_header));
	if (type == CLEW_PERF_BUILD_ID) {
		read_build_id(header, &r);
	} else if (type == CLEW_PERF_FEATURE) {
		read_feature(header, clew_read_u64(&r), &r);
	} else if (type == CLEW_PERF_ATTR) {
		struct clew_reader size =
			clew_reader_at(record, r.pos + offsetof(struct perf_event_attr, size));
		struct clew_reader attr = clew_read_part(&r, clew_read_u32(&size));
		add_event(header, attr, r);
	} else if (type == CLEW_PERF_EVENT_UPDATE && clew_read_u64(&r) == UPDATE_NAME) {
		uint32_t number = clew_table_get(&header->event_ids, clew_read_u64(&r));
		if (number)
			header->events.items[number - 1].name = keep_text(header, &r);
	}
}

/** Reads an offset and a size, and returns a reader of that part of @p file. */
static struct clew_reader read_section(struct clew_reader *r, struct clew_bytes file)
{
	struct clew_reader rest = clew_reader_at(file, clew_read_u64(r));
	uint64_t size = clew_read_u64(r);
	rest.failed |= r->failed;
	return clew_read_part(&rest, size);
}

/** The features follow the records, so they are the first thing that a truncated file loses. */
static bool read_features(struct clew_perf_header *header, struct clew_bytes file, uint64_t features)
{
	struct clew_reader sections = clew_reader_at(file, header->data_end);
	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!(features >> feature & 1))
			continue;
		struct clew_reader r = read_section(&sections, file);
		if (r.failed)
			return false;
		header->file_end = CLEW_MAX(header->file_end, (uint64_t)(r.data - file.data) + r.size);
		read_feature(header, feature, &r);
	}
	return true;
}

static struct clew_error *read_file_header(struct clew_perf_header *header, struct clew_input *input,
					   uint64_t *data_start)
{
	CLEW_AUTO(mapping) struct clew_bytes file = { 0 };
	CLEW_TRY(clew_map_file(input->fd, &file));
	struct clew_reader r = clew_reader_at(file, PIPE_HEADER_SIZE);
	uint64_t entry_size = clew_read_u64(&r);
	struct clew_reader entries = read_section(&r, file);
	*data_start = clew_read_u64(&r);
	uint64_t data_size = clew_read_u64(&r);
	clew_read_bytes(&r, SECTION_SIZE); // No longer used.
	uint64_t features = clew_read_u64(&r);
	while (clew_reader_left(&entries)) {
		struct clew_reader attr = clew_read_part(&entries, entry_size - SECTION_SIZE);
		add_event(header, attr, read_section(&entries, file));
	}
	if (r.failed || entries.failed || !header->events.count || *data_start > file.size)
		return clew_error_new("its list of events is truncated or damaged; record again");
	header->is_folder = features >> FEATURE_DIRECTORY & 1;
	// perf fills in the size as it ends.
	header->data_end = data_size && data_size <= file.size - *data_start ? *data_start + data_size : 0;
	header->is_cut = !header->data_end || !read_features(header, file, features);
	return NULL;
}

bool clew_perf_data_recognise(struct clew_bytes head)
{
	return clew_bytes_start_with(head, "PERFILE2") || clew_bytes_start_with(head, "2ELIFREP");
}

bool clew_perf_is_piped(struct clew_input *input)
{
	struct clew_reader r = clew_reader_at(clew_input_peek(input, PIPE_HEADER_SIZE), MAGIC_SIZE);
	return clew_read_u64(&r) == PIPE_HEADER_SIZE;
}

struct clew_error *clew_perf_header_read(struct clew_perf_header *header, struct clew_input *input)
{
	uint64_t data_start = PIPE_HEADER_SIZE;
	if (!clew_perf_is_piped(input))
		CLEW_TRY(read_file_header(header, input, &data_start));
	clew_input_discard(input, data_start);
	return NULL;
}

size_t clew_perf_header_event(const struct clew_perf_header *header, struct clew_bytes record)
{
	uint32_t number =
		header->events.count == 1
			? 1
			: clew_table_get(&header->event_ids,
					 clew_perf_record_id(&header->events.items[0].attr, record));
	return number ? number - 1 : 0;
}

struct clew_bytes clew_perf_header_build_id(struct clew_perf_header *header, const char *path)
{
	return *CLEW_AT(&header->build_ids, clew_strings_add_text(&header->paths, path));
}

void clew_perf_header_cleanup(struct clew_perf_header *header)
{
	CLEW_RELEASE(&header->events);
	CLEW_RELEASE(&header->build_ids);
	clew_table_cleanup(&header->event_ids);
	clew_strings_cleanup(&header->paths);
	clew_arena_cleanup(&header->arena);
}
