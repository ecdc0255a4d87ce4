#include "analysis/lanes.h"

#include <ctype.h>
#include <strings.h>

#include "support/text.h"

static const char digits[] = "0123456789";

/** Reads " (123)" at @p text, if a space or the end follows. */
static bool parse_id(const char *text, uint32_t *id)
{
	if (!clew_starts_with(text, " ("))
		return false;
	text += strlen(" (");
	const char *end = text + strspn(text, digits);
	if (end == text || end[0] != ')' || (end[1] && end[1] != ' '))
		return false;
	*id = (uint32_t)strtoul(text, NULL, 10);
	return true;
}

bool clew_parse_process_frame(const char *frame, struct clew_string *name, uint32_t *pid)
{
	if (!clew_starts_with(frame, "Process"))
		return false;
	frame += strlen("Process");
	frame += strspn(frame, digits);
	if (*frame++ != ' ')
		return false;
	for (const char *end = frame; (end = strchr(end, ' ')); end++) {
		if (parse_id(end, pid)) {
			*name = (struct clew_string){ frame, (size_t)(end - frame) };
			return true;
		}
	}
	return false;
}

bool clew_parse_thread_frame(const char *frame, uint32_t *tid)
{
	return clew_starts_with(frame, "Thread") && parse_id(frame + strlen("Thread"), tid);
}

bool clew_is_lane_name(const char *name)
{
	if (clew_starts_with(name, "Process"))
		return name[strlen("Process") + strspn(name + strlen("Process"), digits)] == ' ';
	return clew_starts_with(name, "Thread (") || strcmp(name, "Thread") == 0 ||
	       strcmp(name, "Threads") == 0;
}

const char *clew_source_thread_name(const struct clew_source *source, uint32_t name)
{
	return clew_source_name(source, clew_table_get(&source->thread_names, name));
}

bool clew_lane_list_keeps(const char *list, uint32_t id, const char *name)
{
	bool is_empty = true;
	for (const char *word = list ? list : ""; *(word += strspn(word, ", "));) {
		size_t length = strcspn(word, ",");
		while (isspace((unsigned char)word[length - 1]) && length > 1)
			length--;
		if (strspn(word, digits) == length && strtoull(word, NULL, 10) == id)
			return true;
		if (strlen(name) == length && strncasecmp(word, name, length) == 0)
			return true;
		is_empty = false;
		word += length;
	}
	return is_empty;
}

bool *clew_lanes_select(const struct clew_source *source, const struct clew_query *query)
{
	bool *kept = CLEW_NEW_ARRAY(bool, source->lanes.count);
	for (size_t i = 0; i < source->lanes.count; i++) {
		const struct clew_lane *lane = &source->lanes.items[i];
		kept[i] = clew_lane_list_keeps(query->filters[CLEW_FILTER_PROCESS], lane->pid,
					       clew_source_name(source, lane->process_name)) &&
			  clew_lane_list_keeps(query->filters[CLEW_FILTER_THREAD], lane->tid,
					       clew_source_name(source, lane->thread_name));
	}
	return kept;
}
