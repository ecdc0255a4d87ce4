#include "symbols/jit.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/reader.h"
#include "io/inside.h"
#include "support/arena.h"
#include "support/table.h"
#include "support/text.h"
#include "symbols/tail.h"

enum {
	/** Code is filed under the blocks it touches, of the least size at which those are two at most. */
	FIRST_BLOCK_BITS = 10,
	BLOCK_BITS_STEP = 4,
	LAST_BLOCK_BITS = 34,
};

enum {
	DUMP_MAGIC = 0x4a695444,
	DUMP_HEADER_SIZE = 40,
	DUMP_FLAG_ARCH_TIMESTAMP = 1,
	RECORD_HEADER_SIZE = 16,
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
	RECORD_UNWIND = 4,
	LARGEST_RECORD_PART = 1 << 20, /**< That is read: a load's name, or an unwind table. */
	UNWIND_ALIGNMENT = 8,
};

struct code {
	const char *name;
	uint64_t start, size;
	uint64_t time; /**< 0 if unknown. */
	bool is_from_dump;
	struct clew_bytes eh_frame;
};

struct link {
	uint32_t code, earlier;
};

struct clew_jit {
	pthread_mutex_t lock;
	int root_fd;
	uint32_t pid;
	uid_t owner;
	int64_t start_seconds;

	struct clew_tail map, dump;
	bool has_ended, was_rewritten;
	bool has_dump_header, has_times;
	struct clew_bytes next_eh_frame;

	CLEW_VECTOR(struct code) codes;
	CLEW_VECTOR(struct link) links; /**< From 1. */
	struct clew_table latest_links; /**< By block. */
	struct clew_arena arena;
};

struct clew_jit *clew_jit_create(int root_fd, uint32_t pid, uid_t owner)
{
	struct clew_jit *jit = CLEW_NEW(struct clew_jit);
	*jit = (struct clew_jit){ .lock = PTHREAD_MUTEX_INITIALIZER,
				  .root_fd = root_fd,
				  .pid = pid,
				  .owner = owner,
				  .map.fd = -1,
				  .dump.fd = -1 };
	return jit;
}

void clew_jit_destroy(struct clew_jit *jit)
{
	if (!jit)
		return;
	clew_tail_cleanup(&jit->map);
	clew_tail_cleanup(&jit->dump);
	CLEW_RELEASE(&jit->codes);
	CLEW_RELEASE(&jit->links);
	clew_table_cleanup(&jit->latest_links);
	clew_arena_cleanup(&jit->arena);
	free(jit);
}

static uint64_t block_key(uint64_t block, unsigned bits)
{
	return block << FIRST_BLOCK_BITS | bits;
}

static void add_code(struct clew_jit *jit, struct code code)
{
	if (!code.size || code.size > UINT64_C(1) << LAST_BLOCK_BITS || code.start + code.size < code.start)
		return;
	unsigned bits = FIRST_BLOCK_BITS;
	while (code.size > UINT64_C(1) << bits)
		bits += BLOCK_BITS_STEP;
	for (uint64_t block = code.start >> bits; block <= (code.start + code.size - 1) >> bits; block++) {
		uint64_t key = block_key(block, bits);
		CLEW_PUSH(&jit->links,
			  { (uint32_t)jit->codes.count, clew_table_get(&jit->latest_links, key) });
		clew_table_set(&jit->latest_links, key, (uint32_t)jit->links.count);
	}
	CLEW_PUSH(&jit->codes, code);
}

/**
 * A jitdump knows more than a map. Runtimes may stamp code just after it first runs, so code from
 * after @p time serves where there is none from before.
 */
static bool is_better(const struct code *code, const struct code *best, uint64_t time)
{
	if (code->is_from_dump != best->is_from_dump)
		return code->is_from_dump;
	if ((code->time <= time) != (best->time <= time))
		return code->time <= time;
	return code->time <= time ? code > best : code < best;
}

static const struct code *find_code(const struct clew_jit *jit, uint64_t address, uint64_t time)
{
	const struct code *best = NULL;
	for (unsigned bits = FIRST_BLOCK_BITS; bits <= LAST_BLOCK_BITS; bits += BLOCK_BITS_STEP) {
		uint32_t link = clew_table_get(&jit->latest_links, block_key(address >> bits, bits));
		for (; link; link = jit->links.items[link - 1].earlier) {
			const struct code *code = &jit->codes.items[jit->links.items[link - 1].code];
			if (address - code->start >= code->size)
				continue;
			if (!best || is_better(code, best, time))
				best = code;
			if (code->time <= time && code->is_from_dump == jit->has_dump_header)
				break; // The rest of the list is older.
		}
	}
	return best;
}

/** A process can link the name to any file, and must learn nothing by that. */
static bool is_readable_to_owner(const struct clew_jit *jit, const struct stat *status)
{
	return status->st_uid == jit->owner || (status->st_uid == 0 && (status->st_mode & S_IROTH));
}

static int open_trusted(const struct clew_jit *jit, const char *path, int64_t written_since)
{
	int fd = clew_open_inside(jit->root_fd, path);
	if (fd < 0)
		return -1;
	struct stat status;
	if (fstat(fd, &status) == 0 && is_readable_to_owner(jit, &status) && status.st_mtime >= written_since)
		return fd;
	close(fd);
	return -1;
}

/** Lines are "START SIZE NAME". */
static void read_map_line(struct clew_jit *jit, char *line)
{
	struct code code = { 0 };
	if (!clew_take_hex_field(&line, &code.start) || !clew_take_hex_field(&line, &code.size))
		return;
	// Each of a JVM's snapshots repeats most of the last.
	const struct code *known = jit->was_rewritten ? find_code(jit, code.start, CLEW_JIT_LATEST) : NULL;
	if (known && known->start == code.start && known->size == code.size && strcmp(known->name, line) == 0)
		return;
	code.name = clew_arena_copy(&jit->arena, line, strlen(line));
	add_code(jit, code);
}

static void read_map(struct clew_jit *jit)
{
	if (jit->map.fd < 0) {
		CLEW_AUTO(free) char *path = clew_format("/tmp/perf-%" PRIu32 ".map", jit->pid);
		jit->map.fd = open_trusted(jit, path, jit->start_seconds);
	}
	if (jit->map.fd < 0)
		return;
	uint64_t offset = jit->map.offset;
	clew_tail_rewind_if_rewritten(&jit->map); // The JVM writes each snapshot over the last.
	jit->was_rewritten |= jit->map.offset < offset;
	bool is_whole = true;
	for (char *line; is_whole && (line = clew_tail_line(&jit->map, &is_whole));) {
		// A buffered writer pauses in mid-name.
		if (is_whole || jit->has_ended)
			read_map_line(jit, line);
	}
}

static void read_load(struct clew_jit *jit, struct clew_reader *r, uint64_t time)
{
	clew_read_bytes(r, 2 * sizeof(uint32_t) + sizeof(uint64_t)); // pid, tid, vma
	struct code code = { .time = time, .is_from_dump = true, .eh_frame = jit->next_eh_frame };
	code.start = clew_read_u64(r);
	code.size = clew_read_u64(r);
	clew_read_u64(r); // index
	const char *name = clew_read_string(r);
	code.name = clew_arena_copy(&jit->arena, name, strlen(name));
	jit->next_eh_frame = (struct clew_bytes){ 0 };
	if (!r->failed)
		add_code(jit, code);
}

static void read_move(struct clew_jit *jit, struct clew_reader *r, uint64_t time)
{
	clew_read_bytes(r, 2 * sizeof(uint32_t) + sizeof(uint64_t)); // pid, tid, vma
	const struct code *old = find_code(jit, clew_read_u64(r), time);
	if (!old)
		return;
	struct code code = *old;
	code.start = clew_read_u64(r);
	code.size = clew_read_u64(r);
	code.time = time;
	if (!r->failed)
		add_code(jit, code);
}

static void read_unwind(struct clew_jit *jit, struct clew_reader *r)
{
	uint64_t size = clew_read_u64(r);
	uint64_t header_size = clew_read_u64(r);
	clew_read_u64(r); // mapped size
	const uint8_t *table = clew_read_bytes(r, size);
	if (table && header_size < size) {
		size_t kept = (size_t)(size - header_size);
		jit->next_eh_frame = (struct clew_bytes){
			(const uint8_t *)clew_arena_copy(&jit->arena, (const char *)table, kept), kept
		};
	}
}

static bool read_dump_header(struct clew_jit *jit)
{
	const uint8_t *bytes = clew_tail_peek(&jit->dump, DUMP_HEADER_SIZE);
	struct clew_reader r = { .data = bytes, .size = bytes ? DUMP_HEADER_SIZE : 0 };
	uint32_t magic = clew_read_u32(&r);
	clew_read_u32(&r); // version
	uint32_t size = clew_read_u32(&r);
	clew_read_bytes(&r, 3 * sizeof(uint32_t) + sizeof(uint64_t)); // machine, padding, pid, time
	jit->has_times = !(clew_read_u64(&r) & DUMP_FLAG_ARCH_TIMESTAMP);
	jit->has_dump_header = magic == DUMP_MAGIC && size >= DUMP_HEADER_SIZE;
	if (jit->has_dump_header)
		clew_tail_skip(&jit->dump, size);
	return jit->has_dump_header;
}

static bool read_record(struct clew_jit *jit)
{
	const uint8_t *header = clew_tail_peek(&jit->dump, RECORD_HEADER_SIZE);
	uint32_t size = header ? clew_load_u32(header + sizeof(uint32_t)) : 0;
	struct clew_reader r = { .size = CLEW_MIN(size, LARGEST_RECORD_PART) };
	if (size < RECORD_HEADER_SIZE || !(r.data = clew_tail_peek(&jit->dump, r.size)))
		return false;
	uint32_t kind = clew_read_u32(&r);
	clew_read_u32(&r); // size
	uint64_t stamp = clew_read_u64(&r), time = jit->has_times ? stamp : 0;
	if (kind == RECORD_LOAD)
		read_load(jit, &r, time);
	else if (kind == RECORD_MOVE)
		read_move(jit, &r, time);
	else if (kind == RECORD_UNWIND)
		read_unwind(jit, &r);
	clew_tail_skip(&jit->dump, size);
	return true;
}

bool clew_jit_is_dump(const char *path)
{
	return fnmatch("jit-[0-9]*.dump", clew_base_name(path), 0) == 0;
}

void clew_jit_add_dump(struct clew_jit *jit, const char *path)
{
	pthread_mutex_lock(&jit->lock);
	if (jit->dump.fd < 0)
		jit->dump.fd = open_trusted(jit, path, 0);
	pthread_mutex_unlock(&jit->lock);
}

void clew_jit_set_start(struct clew_jit *jit, int64_t unix_seconds)
{
	pthread_mutex_lock(&jit->lock);
	jit->start_seconds = unix_seconds - 1; // Files are stamped by a clock that lags a little.
	pthread_mutex_unlock(&jit->lock);
}

bool clew_jit_update(struct clew_jit *jit)
{
	pthread_mutex_lock(&jit->lock);
	size_t known = jit->codes.count;
	read_map(jit);
	bool has_more = jit->dump.fd >= 0 && (jit->has_dump_header || read_dump_header(jit));
	while (has_more)
		has_more = read_record(jit);
	bool has_grown = jit->codes.count > known;
	pthread_mutex_unlock(&jit->lock);
	return has_grown;
}

bool clew_jit_finish(struct clew_jit *jit)
{
	pthread_mutex_lock(&jit->lock);
	jit->has_ended = true;
	pthread_mutex_unlock(&jit->lock);
	return clew_jit_update(jit);
}

static struct code copy_code(struct clew_jit *jit, uint64_t address, uint64_t time)
{
	pthread_mutex_lock(&jit->lock);
	const struct code *found = find_code(jit, address, time);
	struct code code = found ? *found : (struct code){ 0 };
	pthread_mutex_unlock(&jit->lock);
	return code;
}

bool clew_jit_find(struct clew_jit *jit, uint64_t address, uint64_t time_ns, struct clew_symbol *ret)
{
	struct code code = copy_code(jit, address, time_ns);
	*ret = (struct clew_symbol){ .name = code.name, .start = code.start, .size = code.size };
	return code.size;
}

bool clew_jit_find_unwind(struct clew_jit *jit, uint64_t address, uint64_t time_ns,
			  struct clew_jit_unwind *ret)
{
	struct code code = copy_code(jit, address, time_ns);
	// The table is written as if it followed the code.
	uint64_t padded = (code.size + UNWIND_ALIGNMENT - 1) / UNWIND_ALIGNMENT * UNWIND_ALIGNMENT;
	*ret = (struct clew_jit_unwind){ code.eh_frame, code.start + padded };
	return code.eh_frame.size;
}
