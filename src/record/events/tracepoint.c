#include "record/events/tracepoint.h"

#include <event-parse.h>
#include <limits.h>
#include <sys/mount.h>

#include "formats/nettrace/schema.h"
#include "io/descriptor.h"
#include "support/text.h"

static int mount_unseen(void)
{
	CLEW_AUTO(fd) int context = fsopen("tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

struct clew_error *clew_open_tracefs(int *ret)
{
	*ret = open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (*ret >= 0 && faccessat(*ret, "events", X_OK, AT_EACCESS) == 0)
		return NULL;
	clew_fd_cleanup(ret);
	*ret = mount_unseen();
	if (*ret >= 0)
		return NULL;
	return clew_error_new(
		errno == ENODEV
			? "this kernel has no tracepoints"
			: "the tracepoints in /sys/kernel/tracing cannot be read; run this command with sudo");
}

static bool read_tracefs(int tracefs, const char *name, clew_buffer *ret)
{
	CLEW_AUTO(free) char *path = clew_format("/proc/self/fd/%d/%s", tracefs, name);
	return clew_read_small_file(path, ret);
}

struct clew_error *clew_list_tracepoints(int tracefs, clew_buffer *ret)
{
	return read_tracefs(tracefs, "available_events", ret) ? NULL
							      : clew_error_os(errno, "listing tracepoints");
}

static char type_of(const struct tep_format_field *field)
{
	bool is_number = field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8;
	// libtraceevent takes arrays of u8 for text too, and those hold addresses and hashes.
	if (field->flags & TEP_FIELD_IS_STRING)
		return strstr(field->type, "char") && !strstr(field->type, "unsigned") ? 's' : 'b';
	if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) || !is_number)
		return 'b';
	if (field->flags & TEP_FIELD_IS_POINTER)
		return 'q';
	return field->flags & TEP_FIELD_IS_SIGNED ? 'z' : 'v';
}

static void add_field(struct clew_tracepoint *tracepoint, const struct tep_format_field *field)
{
	struct clew_tracepoint_field added = {
		.name = clew_copy_text(field->name),
		.offset = (uint16_t)field->offset,
		.size = (uint16_t)field->size,
		.type = type_of(field),
		.is_locator = field->flags & TEP_FIELD_IS_DYNAMIC,
		.is_relative = field->flags & TEP_FIELD_IS_RELATIVE,
	};
	CLEW_PUSH(&tracepoint->fields, added);
	clew_put_format(&tracepoint->schema, "%s%s:%c", tracepoint->schema.count ? " " : "", added.name,
			added.type);
	tracepoint->fixed_size = (uint16_t)(added.offset + added.size);
	if (added.is_locator && !added.is_relative)
		tracepoint->last_locator = added.offset;
}

static struct clew_tracepoint *parse_format(const char *system, const clew_buffer *format)
{
	tep_set_loglevel(TEP_LOG_NONE);
	struct tep_handle *parser = tep_alloc();
	if (!parser)
		clew_out_of_memory();
	struct tep_event *event = NULL;
	tep_parse_format(parser, &event, format->items, format->count, system);
	struct clew_tracepoint *tracepoint = event ? CLEW_NEW(struct clew_tracepoint) : NULL;
	if (event) {
		tracepoint->id = (uint32_t)event->id;
		tracepoint->is_system_call = strcmp(system, "syscalls") == 0;
		// Newer kernels add texts to a system call's record, but do not give them to BPF programs.
		for (const struct tep_format_field *field = event->format.fields; field;
		     field = field->next) {
			if (!tracepoint->is_system_call || !(field->flags & TEP_FIELD_IS_DYNAMIC))
				add_field(tracepoint, field);
		}
		clew_buffer_text(&tracepoint->schema);
	}
	tep_free(parser);
	return tracepoint;
}

struct clew_error *clew_tracepoint_load(int tracefs, const char *name, struct clew_tracepoint **ret)
{
	CLEW_AUTO(free) char *system = clew_copy_text(name);
	char *event = system;
	strsep(&event, ":");
	CLEW_AUTO(free) char *path = clew_format("events/%s/%s/format", system, event ? event : "");
	CLEW_AUTO(vector) clew_buffer format = { 0 };
	errno = ENOENT;
	if (strchr(name, '/') || !read_tracefs(tracefs, path, &format))
		return errno == ENOENT || errno == ENOTDIR
			       ? clew_error_new(
					 "this kernel has no such tracepoint; 'stackclew list' shows those that it has")
			       : clew_error_os(errno, "reading its format");
	*ret = parse_format(system, &format);
	return *ret ? NULL : clew_error_new("the kernel's description of it is malformed");
}

void clew_tracepoint_destroy(struct clew_tracepoint *tracepoint)
{
	if (!tracepoint)
		return;
	CLEW_EACH(field, &tracepoint->fields)
		free(field->name);
	CLEW_RELEASE(&tracepoint->fields);
	CLEW_RELEASE(&tracepoint->schema);
	free(tracepoint);
}

const struct clew_tracepoint_field *clew_tracepoint_find_number(const struct clew_tracepoint *tracepoint,
								const char *name)
{
	CLEW_EACH(field, &tracepoint->fields) {
		if (strcmp(field->name, name) == 0 && (field->type == 'v' || field->type == 'z'))
			return field;
	}
	return NULL;
}

uint64_t clew_tracepoint_number(const struct clew_tracepoint_field *field, struct clew_bytes record)
{
	struct clew_reader r = clew_reader_at(record, field->offset);
	uint64_t value = field->size == sizeof(uint64_t)   ? clew_read_u64(&r)
			 : field->size == sizeof(uint32_t) ? clew_read_u32(&r)
			 : field->size == sizeof(uint16_t) ? clew_read_u16(&r)
							   : clew_read_u8(&r);
	uint64_t sign = field->type == 'z' ? UINT64_C(1) << (field->size * CHAR_BIT - 1) : 0;
	return (value ^ sign) - sign;
}

static void put_bytes(clew_buffer *payload, const struct clew_tracepoint_field *field,
		      struct clew_bytes record)
{
	size_t offset = field->offset, size = field->size;
	if (field->is_locator) {
		struct clew_reader locator = clew_reader_at(record, offset);
		offset = clew_read_u16(&locator) + (field->is_relative ? offset + size : 0);
		size = clew_read_u16(&locator);
	}
	struct clew_reader r = clew_reader_at(record, offset);
	// An array without a size takes the rest of the record.
	size = size || field->is_locator ? CLEW_MIN(size, clew_reader_left(&r)) : clew_reader_left(&r);
	const char *bytes = (const char *)clew_read_bytes(&r, size);
	uint16_t length = (uint16_t)(size && field->type == 's' ? strnlen(bytes, size) : size);
	clew_put(payload, &length, sizeof(length));
	clew_put(payload, bytes, length);
}

void clew_tracepoint_encode(const struct clew_tracepoint *tracepoint, struct clew_bytes record,
			    clew_buffer *ret)
{
	ret->count = 0;
	CLEW_EACH(field, &tracepoint->fields) {
		if (field->type == 's' || field->type == 'b') {
			put_bytes(ret, field, record);
			continue;
		}
		uint64_t number = clew_tracepoint_number(field, record);
		if (field->type == 'q')
			clew_put(ret, &number, sizeof(number));
		else if (field->type == 'z')
			clew_put_zigzag(ret, number);
		else
			clew_put_uleb(ret, number);
	}
}
