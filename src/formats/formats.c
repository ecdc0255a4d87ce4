#include "formats/formats.h"

#include "formats/merge.h"
#include "formats/strangers.h"

enum {
	HEAD_SIZE = 1 << 16,
	LARGEST_HEAD = 1 << 22,
	HEAD_GROWTH = 8,
};

const struct clew_format *const clew_formats[] = {
	&clew_format_nettrace,
	&clew_format_perf_data,
	&clew_format_perfview_json,
	&clew_format_speedscope,
	&clew_format_cpuprofile,
	&clew_format_perfview_xml,
	&clew_format_pprof,
	&clew_format_go_text,
	&clew_format_perf_script,
	&clew_format_folded,
	&clew_format_firefox,
	&clew_format_otlp,
	NULL,
};

static const struct clew_format *format_of(struct clew_bytes head)
{
	const struct clew_format *const *format = clew_formats;
	while (*format && !(head.size && (*format)->recognise && (*format)->recognise(head)))
		format++;
	return *format;
}

static struct clew_error *unknown_format(void)
{
	CLEW_AUTO(vector) clew_buffer names = { 0 };
	for (const struct clew_format *const *format = clew_formats; *format; format++) {
		if ((*format)->recognise)
			clew_put_format(&names, "%s%s", names.count ? ", " : "", (*format)->name);
	}
	return clew_error_new("its start is not that of a profile in any known format (%s)",
			      clew_buffer_text(&names));
}

static struct clew_error *find_format(struct clew_input *input, const struct clew_format **ret)
{
	struct clew_bytes head;
	// The comments of perf script --header on a large machine fill more than the first size.
	for (size_t size = HEAD_SIZE; size <= LARGEST_HEAD; size *= HEAD_GROWTH) {
		head = clew_input_peek(input, size);
		head.size = CLEW_MIN(head.size, size);
		if (input->error)
			return CLEW_TAKE(input->error);
		if ((*ret = format_of(head)))
			return NULL;
		const char *advice = clew_stranger_advice(head);
		if (advice)
			return clew_error_new("%s", advice);
		if (head.size < size)
			break;
	}
	if (input->is_cut)
		return clew_error_new("it is truncated before its first sample; copy or record it again");
	return head.size ? unknown_format()
			 : clew_error_new("it is empty; 'stackclew record' makes a profile");
}

static const char *shown_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

struct clew_error *clew_format_open(const char *path, struct clew_input **input,
				    const struct clew_format **format)
{
	struct clew_error *error = clew_input_open(path, input);
	return clew_error_wrap(error ? error : find_format(*input, format), "reading %s", shown_name(path));
}

/** Some formats mark their own end. What cat has put after it must not pass unnoticed. */
static struct clew_error *check_end(struct clew_import *import)
{
	struct clew_bytes rest = clew_input_peek(import->input, HEAD_SIZE);
	uintmax_t offset = import->input->offset;
	if (clew_format_nettrace.recognise(rest) || clew_format_perf_data.recognise(rest))
		return clew_error_new(
			"another recording follows at offset %#jx; to merge them, name each as a file of its own",
			offset);
	if (import->input->is_cut)
		clew_import_warn_cut(import);
	size_t blank = 0;
	while (blank < rest.size && rest.data[blank] <= ' ')
		blank++;
	if (blank < rest.size && !import->is_cut)
		clew_profile_warn(import->profile, "%s: what follows its end at offset %#jx is not read",
				  import->path, offset);
	return NULL;
}

struct clew_error *clew_import_file(struct clew_profile *profile, const char *path,
				    struct clew_load_options options, clew_import_action *action,
				    void *context)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	const struct clew_format *format = NULL;
	CLEW_TRY(clew_format_open(path, &input, &format));
	struct clew_import import = { profile, input, shown_name(path), .options = options };
	CLEW_AUTO(error) struct clew_error *error = action(context, format, &import);
	if (error)
		clew_input_peek(input, 1); // A wrong checksum would be the better explanation.
	else
		error = check_end(&import);
	return clew_error_wrap(input->error ? CLEW_TAKE(input->error) : CLEW_TAKE(error), "reading %s",
			       import.path);
}

static struct clew_error *read_file(void *context CLEW_UNUSED, const struct clew_format *format,
				    struct clew_import *import)
{
	return format->read(import);
}

struct clew_error *clew_profile_load_with(struct clew_profile *profile, const char *path,
					  struct clew_load_options options)
{
	if (!profile->metrics.count)
		return clew_import_file(profile, path, options, read_file, NULL);
	CLEW_AUTO(profile) struct clew_profile *part = clew_profile_create();
	CLEW_TRY(clew_import_file(part, path, options, read_file, NULL));
	CLEW_AUTO(merger) struct clew_merger merger = { .profile = profile };
	clew_merge(&merger, part, shown_name(path), 0);
	return NULL;
}

struct clew_error *clew_profile_load(struct clew_profile *profile, const char *path)
{
	return clew_profile_load_with(profile, path, (struct clew_load_options){ 0 });
}
