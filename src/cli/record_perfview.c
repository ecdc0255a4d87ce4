#include "cli/record_perfview.h"

#include "cli/command.h"
#include "formats/formats.h"
#include "io/descriptor.h"
#include "profile/names.h"
#include "record/sudo.h"
#include "support/text.h"

struct job {
	const char *recording;
	bool is_quiet;
	struct clew_export export;
};

static void put_name_part(clew_buffer *name, const char *text)
{
	enum {
		LONGEST_PART = 100
	};
	clew_put_byte(name, '.');
	for (size_t i = 0; text[i] && i < LONGEST_PART; i++)
		clew_put(name,
			 (unsigned char)text[i] < ' ' || strchr("/\\:*?\"<>|", text[i]) ? "_" : &text[i], 1);
}

static int create_unused(const struct job *job, const char *process, const char *metric, clew_buffer *path)
{
	for (unsigned number = 1;; number++) {
		path->count = 0;
		clew_put(path, job->recording, (size_t)(clew_base_name(job->recording) - job->recording));
		clew_put_byte(path, 't');
		if (number > 1)
			clew_put_format(path, "-%u", number);
		put_name_part(path, process);
		put_name_part(path, strcmp(metric, "cpu") == 0	     ? "CPU"
				    : strcmp(metric, "off-cpu") == 0 ? "CSwitch"
								     : metric);
		clew_put_text(path, ".PerfView.xml");
		int fd = open(clew_buffer_text(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd >= 0 || errno != EEXIST)
			return fd;
	}
}

static struct clew_error *write_part(struct job *job, uint32_t process_name, const struct clew_metric *part)
{
	const struct clew_profile *profile = job->export.profile;
	CLEW_AUTO(vector) clew_buffer path = { 0 };
	int fd = create_unused(job, process_name ? clew_profile_text(profile, process_name) : "Unknown",
			       clew_profile_text(profile, part->name), &path);
	if (fd < 0)
		return clew_error_os(errno, "cannot create %s", path.items);
	CLEW_AUTO(output)
	struct clew_output *output = job->export.output = clew_output_from_fd(fd, path.items);
	CLEW_TRY(clew_give_to_sudo_user(fd, path.items));
	job->export.metric = part;
	CLEW_TRY(clew_format_perfview_xml.write(&job->export));
	CLEW_TRY(clew_output_finish(output));
	if (!job->is_quiet)
		clew_say("wrote %s", path.items);
	return NULL;
}

static struct clew_error *write_metric(struct job *job, const struct clew_metric *metric)
{
	const struct clew_profile *profile = job->export.profile;
	CLEW_AUTO(vector) CLEW_VECTOR(struct clew_metric) parts = { 0 }; // By process name.
	for (size_t i = 0; i < metric->count; i++) {
		uint32_t name =
			profile->processes.items[profile->threads.items[metric->threads[i]].process].name;
		clew_metric_add(CLEW_AT(&parts, name), metric->times[i], metric->weights[i],
				metric->stacks[i], metric->threads[i]);
	}
	struct clew_error *error = NULL;
	CLEW_EACH(part, &parts) {
		part->name = metric->name;
		part->unit = metric->unit;
		if (part->count && !error)
			error = write_part(job, (uint32_t)(part - parts.items), part);
		free(part->times);
		free(part->weights);
		free(part->stacks);
		free(part->threads);
	}
	return error;
}

struct clew_error *clew_write_perfview_files(const char *recording, bool is_quiet)
{
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	CLEW_TRY(clew_profile_load(profile, recording));
	CLEW_AUTO(free) double *thread_cpu = clew_profile_thread_cpu(profile);
	struct job job = { recording, is_quiet, { .profile = profile, .thread_cpu = thread_cpu } };
	CLEW_EACH(metric, &profile->metrics)
		CLEW_TRY(write_metric(&job, *metric));
	return NULL;
}
