#include <sys/stat.h>
#include <unistd.h>

#include "annotate/hits.h"
#include "base/units.h"
#include "io/inside.h"
#include "io/mapping.h"
#include "support/buffer.h"

enum {
	CONTEXT_LINES = 5,
	TAB_WIDTH = 8,
	LONGEST_LINE = 1000,
};

static const char byte_order_mark[] = "\xef\xbb\xbf";

/** The user's folders come first: each is tried with ever shorter ends of the path. */
static int open_source(const struct clew_symbol_search *search, const char *path)
{
	for (const char *end = path; end; end = strchr(end + 1, '/')) {
		CLEW_EACH(folder, &search->folders) {
			CLEW_AUTO(free) char *moved = clew_format("%s/%s", *folder, end);
			int fd = clew_open_inside(CLEW_OWN_ROOT, moved);
			if (fd >= 0)
				return fd;
		}
	}
	return clew_open_inside(CLEW_OWN_ROOT, path);
}

static struct clew_bytes map_source(struct clew_listing_draft *draft, const char *path)
{
	struct clew_bytes text = { 0 };
	int fd = open_source(draft->search, path);
	if (fd < 0) {
		clew_draft_note(draft, "%s is not here; name a folder that holds it with --symbols", path);
		return text;
	}
	struct stat status;
	int64_t recorded = draft->profile->provenance.start_unix_ns / CLEW_NS_PER_SECOND;
	if (recorded && fstat(fd, &status) == 0 && status.st_mtime > recorded)
		clew_draft_note(draft, "%s was written after the recording, so its lines may have moved",
				path);
	clew_error_destroy(clew_map_file(fd, &text));
	close(fd);
	return text;
}

static struct clew_bytes take_line(struct clew_bytes *rest)
{
	const uint8_t *end = memchr(rest->data, '\n', rest->size);
	struct clew_bytes line = { rest->data, end ? (size_t)(end - rest->data) : rest->size };
	size_t taken = line.size + (end != NULL);
	*rest = (struct clew_bytes){ rest->data + taken, rest->size - taken };
	line.size -= line.size && line.data[line.size - 1] == '\r';
	return line;
}

static const char *expand_tabs(struct clew_listing_draft *draft, struct clew_bytes line)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	size_t mark_size = strlen(byte_order_mark);
	bool has_mark = line.size >= mark_size && memcmp(line.data, byte_order_mark, mark_size) == 0;
	for (size_t i = has_mark ? mark_size : 0; i < line.size && i < LONGEST_LINE; i++) {
		if (line.data[i] == '\t')
			clew_put_format(&text, "%*s", (int)(TAB_WIDTH - text.count % TAB_WIDTH), "");
		else
			clew_put_byte(&text, line.data[i]);
	}
	return clew_draft_text(draft, clew_buffer_text(&text));
}

/** One file as it is listed. */
struct cursor {
	struct clew_bytes rest;
	uint64_t next_line;
};

/** Adds the lines from @p from to before @p to, as far as the file has them and they are not there yet. */
static void add_context(struct clew_listing_draft *draft, struct cursor *cursor, const char *file,
			uint64_t from, uint64_t to)
{
	for (; cursor->rest.size && cursor->next_line < to; cursor->next_line++) {
		struct clew_bytes line = take_line(&cursor->rest);
		if (cursor->next_line >= from)
			CLEW_PUSH(&draft->annotation->rows,
				  { CLEW_LISTING_LINE, (uint32_t)cursor->next_line, .file = file,
				    .text = expand_tabs(draft, line), .inlined = "" });
	}
}

static void add_hit(struct clew_listing_draft *draft, struct cursor *cursor, struct clew_listing_row row)
{
	uint64_t from = row.line - CLEW_MIN(row.line, CONTEXT_LINES);
	if (cursor->rest.size && cursor->next_line > 1 && cursor->next_line < from)
		CLEW_PUSH(&draft->annotation->rows, CLEW_GAP_ROW);
	add_context(draft, cursor, row.file, from, row.line);
	if (cursor->rest.size && cursor->next_line == row.line) {
		row.text = expand_tabs(draft, take_line(&cursor->rest));
		cursor->next_line++;
	}
	CLEW_PUSH(&draft->annotation->rows, row);
}

static uint32_t file_of(const struct clew_hit *hit)
{
	return (uint32_t)(hit->place >> 32);
}

static void list_file(struct clew_listing_draft *draft, const struct clew_hit *hit,
		      const struct clew_hit *end)
{
	const char *path = clew_draft_text(draft, clew_profile_text(draft->profile, file_of(hit)));
	CLEW_AUTO(mapping)
	struct clew_bytes text = *path ? map_source(draft, path) : (struct clew_bytes){ 0 };
	if (*path)
		CLEW_PUSH(&draft->annotation->rows,
			  { CLEW_LISTING_FILE, .file = path, .text = path, .inlined = "" });
	else
		clew_draft_note(
			draft,
			"some of its samples have no line; build it with -g or install its debug package, then record again or run stackclew symbolize");
	for (struct cursor cursor = { text, 1 }; hit < end; hit++) {
		struct clew_listing_row row = clew_draft_row(draft, hit, CLEW_LISTING_LINE);
		add_hit(draft, &cursor, row);
		uint64_t next_hit = hit + 1 < end ? (uint32_t)hit[1].place : UINT64_MAX;
		if (row.line)
			add_context(draft, &cursor, path, 0,
				    CLEW_MIN(next_hit, (uint64_t)row.line + CONTEXT_LINES + 1));
	}
}

void clew_list_lines(struct clew_listing_draft *draft)
{
	const struct clew_hit *hits = draft->hits.items;
	for (size_t first = 0, next = 0; first < draft->hits.count; first = next) {
		while (next < draft->hits.count && file_of(&hits[next]) == file_of(&hits[first]))
			next++;
		list_file(draft, &hits[first], &hits[next]);
	}
}
