#include "formats/formats.h"

enum {
	HEAD_SIZE = 1 << 16
};

const struct clew_format *const clew_formats[] = {
	&clew_format_nettrace,
	&clew_format_perf_data,
	&clew_format_perfview_json,
	&clew_format_speedscope,
	&clew_format_cpuprofile,
	&clew_format_perfview_xml,
	&clew_format_pprof,
	&clew_format_perf_script,
	&clew_format_folded,
	&clew_format_firefox,
	NULL,
};

static struct clew_error *find_format(struct clew_input *input, const struct clew_format **ret)
{
	struct clew_bytes head = clew_input_peek(input, HEAD_SIZE);
	head.size = CLEW_MIN(head.size, HEAD_SIZE);
	if (input->error)
		return CLEW_TAKE(input->error);
	CLEW_AUTO(vector) clew_buffer names = { 0 };
	for (const struct clew_format *const *format = clew_formats; head.size && *format; format++) {
		if (!(*format)->recognise)
			continue;
		if ((*format)->recognise(head)) {
			*ret = *format;
			return NULL;
		}
		clew_put_format(&names, "%s%s", names.count ? ", " : "", (*format)->name);
	}
	if (input->is_cut)
		return clew_error_new("it is truncated before its first sample; copy or record it again");
	if (!head.size)
		return clew_error_new("it is empty; 'stackclew record' makes a profile");
	return clew_error_new("its start is not that of a profile in any known format (%s)",
			      clew_buffer_text(&names));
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

struct clew_error *clew_import_file(struct clew_profile *profile, const char *path,
				    struct clew_load_options options, clew_import_action *action,
				    void *context)
{
	CLEW_AUTO(input) struct clew_input *input = NULL;
	const struct clew_format *format = NULL;
	CLEW_TRY(clew_format_open(path, &input, &format));
	struct clew_import import = { profile, input, shown_name(path), .options = options };
	CLEW_AUTO(error) struct clew_error *error = action(context, format, &import);
	// A checksum follows the last byte that the format needs.
	clew_input_peek(input, 1);
	if (input->is_cut)
		clew_import_warn_cut(&import);
	return clew_error_wrap(input->error ? CLEW_TAKE(input->error) : CLEW_TAKE(error), "reading %s",
			       import.path);
}

/** Adds what was known of the earlier files to what the last one says. */
static void merge_provenance(struct clew_provenance *merged, const struct clew_provenance *earlier)
{
	merged->sampler = merged->sampler == earlier->sampler ? merged->sampler : 0;
	merged->has_verdicts |= earlier->has_verdicts;
	merged->guessed_verdicts |= earlier->guessed_verdicts;
	merged->excludes_kernel |= earlier->excludes_kernel;
	merged->lost_samples += earlier->lost_samples;
	merged->throttles += earlier->throttles;
	// A sum over only some of the files could not be compared with the samples.
	bool all_charged = merged->charged_cpu_ms && earlier->charged_cpu_ms;
	merged->charged_cpu_ms = all_charged ? merged->charged_cpu_ms + earlier->charged_cpu_ms : 0;
	merged->start_unix_ns = earlier->start_unix_ns ? earlier->start_unix_ns : merged->start_unix_ns;
	merged->duration_ms = CLEW_MAX(merged->duration_ms, earlier->duration_ms);
	merged->cpu_count = CLEW_MAX(merged->cpu_count, earlier->cpu_count);
}

static struct clew_error *add_file(void *context CLEW_UNUSED, const struct clew_format *format,
				   struct clew_import *import)
{
	struct clew_profile *profile = import->profile;
	bool is_first = !profile->metrics.count;
	struct clew_provenance earlier = profile->provenance;
	profile->provenance = (struct clew_provenance){ .warnings = earlier.warnings };
	struct clew_error *error = format->read(import);
	if (!is_first)
		merge_provenance(&profile->provenance, &earlier);
	return error;
}

struct clew_error *clew_profile_load_with(struct clew_profile *profile, const char *path,
					  struct clew_load_options options)
{
	return clew_import_file(profile, path, options, add_file, NULL);
}

struct clew_error *clew_profile_load(struct clew_profile *profile, const char *path)
{
	return clew_profile_load_with(profile, path, (struct clew_load_options){ 0 });
}
