#include "record/ptrace/task_state.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "io/descriptor.h"
#include "support/table.h"
#include "trace/procfs.h"

enum {
	LONGEST_LINE = 1024,
	/** What is left for the rest of the recorder. */
	SPARE_DESCRIPTORS = 256,
};

char *clew_descriptor_path(char path[static CLEW_LONGEST_TASK_PATH], uint32_t tid, uint64_t fd)
{
	snprintf(path, CLEW_LONGEST_TASK_PATH, "/proc/%" PRIu32 "/fd/%" PRIu32, tid, (uint32_t)fd);
	return path;
}

int clew_task_open(uint32_t tid, const char *name)
{
	char path[CLEW_LONGEST_TASK_PATH];
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", tid, tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static bool is_plenty(int fd)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur;
}

/** If the descriptor is not kept, it is put in @p to_close too. */
static int open_or_reuse(uint32_t tid, const char *name, int *kept, int *to_close)
{
	if (kept && *kept >= 0)
		return *kept;
	int fd = clew_task_open(tid, name);
	return *(kept && is_plenty(fd) ? kept : to_close) = fd;
}

static bool read_line(uint32_t tid, const char *name, int *kept, char line[static LONGEST_LINE])
{
	CLEW_AUTO(fd) int to_close = -1;
	ssize_t size = pread(open_or_reuse(tid, name, kept, &to_close), line, LONGEST_LINE - 1, 0);
	line[CLEW_MAX(size, 0)] = '\0';
	return size > 0;
}

/** Returns how many numbers, up to @p most, the text starts with. */
static size_t parse_numbers(const char *text, uint64_t *numbers, size_t most)
{
	size_t count = 0;
	for (char *end; count < most; text = end, count++) {
		numbers[count] = strtoull(text, &end, 0);
		if (end == text)
			break;
	}
	return count;
}

bool clew_read_schedule(uint32_t tid, int *kept, struct clew_schedule *ret)
{
	char line[LONGEST_LINE];
	uint64_t numbers[3];
	if (!read_line(tid, "schedstat", kept, line) ||
	    parse_numbers(line, numbers, CLEW_COUNT(numbers)) < CLEW_COUNT(numbers))
		return false;
	*ret = (struct clew_schedule){ numbers[0], numbers[1], numbers[2] };
	return true;
}

bool clew_reread_task_state(uint32_t tid, int *kept, struct clew_task_state *ret)
{
	// As proc(5) numbers them. The code starts at 1 for a reader that may not know.
	enum {
		FIRST_NUMBER = 4,
		MINOR_FAULTS = 10,
		MAJOR_FAULTS = 12,
		THREAD_COUNT = 20,
		START_CODE = 26,
		END_CODE,
		START_STACK,
		CPU = 39,
		FIELD_COUNT
	};
	char line[LONGEST_LINE];
	const char *name = read_line(tid, "stat", kept, line) ? strchr(line, '(') : NULL;
	const char *rest = name ? strrchr(name, ')') : NULL;
	uint64_t fields[FIELD_COUNT] = { 0 };
	if (!rest || strlen(rest) < strlen(") R"))
		return false;
	parse_numbers(rest + strlen(") R"), fields + FIRST_NUMBER, FIELD_COUNT - FIRST_NUMBER);
	*ret = (struct clew_task_state){
		.state = rest[strlen(") ")],
		.cpu = (int)fields[CPU],
		.thread_count = (uint32_t)fields[THREAD_COUNT],
		.faults = fields[MINOR_FAULTS] + fields[MAJOR_FAULTS],
		.is_private = fields[START_CODE] == 1,
		.image = fields[START_CODE] ? clew_hash(fields + START_CODE,
							(START_STACK + 1 - START_CODE) * sizeof(*fields))
					    : 0,
	};
	snprintf(ret->name, sizeof(ret->name), "%.*s", (int)(rest - name - 1), name + 1);
	return true;
}

bool clew_read_blocked_call(uint32_t tid, struct clew_blocked_call *ret)
{
	// A call's number or -1, the call's six arguments if there is one, and then these two.
	char line[LONGEST_LINE];
	uint64_t numbers[9];
	size_t count =
		read_line(tid, "syscall", NULL, line) ? parse_numbers(line, numbers, CLEW_COUNT(numbers)) : 0;
	if (count < 3)
		return false;
	*ret = (struct clew_blocked_call){ numbers[count - 2], numbers[count - 1] };
	return true;
}

static uint64_t signal_set(const char *status, const char *key)
{
	const char *line = strstr(status, key);
	return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

struct clew_signal_sets clew_read_signal_sets(uint32_t tid)
{
	CLEW_AUTO(vector) clew_buffer status = { 0 };
	const char *text = clew_read_proc_file(tid, "status", &status) ? status.items : "";
	return (struct clew_signal_sets){ signal_set(text, "\nSigPnd:") | signal_set(text, "\nShdPnd:"),
					  signal_set(text, "\nSigBlk:"), signal_set(text, "\nSigCgt:") };
}

void clew_list_children(uint32_t tid, int *kept, clew_u32_vector *ret)
{
	CLEW_AUTO(fd) int to_close = -1;
	CLEW_AUTO(vector) clew_buffer list = { 0 };
	int fd = open_or_reuse(tid, "children", kept, &to_close);
	char piece[LONGEST_LINE];
	for (ssize_t size; (size = pread(fd, piece, sizeof(piece), (off_t)list.count)) > 0;)
		clew_put(&list, piece, (size_t)size);
	ret->count = 0;
	char *rest = clew_buffer_text(&list);
	for (uint32_t child; (child = (uint32_t)strtoul(rest, &rest, 10));)
		CLEW_PUSH(ret, child);
}
