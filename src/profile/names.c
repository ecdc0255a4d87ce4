#include "profile/names.h"

#include <inttypes.h>

static void put_string(clew_buffer *buffer, const struct clew_profile *profile, uint32_t id)
{
	struct clew_string string = clew_strings_get(&profile->strings, id);
	clew_put(buffer, string.text, string.length);
}

void clew_put_function_name(clew_buffer *buffer, const struct clew_profile *profile, uint32_t function)
{
	const struct clew_function *f = &profile->functions.items[function];
	if (f->name)
		put_string(buffer, profile, f->name);
	else if (f->size)
		clew_put_format(buffer, "0x%" PRIx64, f->start);
	else
		clew_put_byte(buffer, '?');
}

void clew_put_full_name(clew_buffer *buffer, const struct clew_profile *profile, uint32_t function)
{
	const struct clew_function *f = &profile->functions.items[function];
	if (f->module) {
		put_string(buffer, profile, profile->modules.items[f->module].path);
		clew_put_byte(buffer, '!');
	} else if (!f->name) {
		clew_put_text(buffer, "?!");
	}
	clew_put_function_name(buffer, profile, function);
}

const char *clew_short_name(const char *full_name)
{
	const char *start = strchr(full_name, '!');
	// In "save!" and "operator!=" no function follows a module, and a slash after a space starts no path.
	const char *slash = full_name + strcspn(full_name, "/\\");
	if (!start || !start[1] || start[1] == '=' || (slash > full_name && slash[-1] == ' '))
		return full_name;
	while (start > full_name && start[-1] != '/' && start[-1] != '\\')
		start--;
	return start;
}

void clew_put_process_name(clew_buffer *buffer, const struct clew_profile *profile, uint32_t process)
{
	const struct clew_process *p = &profile->processes.items[process];
	clew_put_format(buffer, "Process %s (%" PRIu32 ") Args: %s", clew_profile_text(profile, p->name),
			p->pid, clew_profile_text(profile, p->arguments ? p->arguments : p->name));
}

double *clew_profile_thread_cpu(const struct clew_profile *profile)
{
	double *sums = CLEW_NEW_ARRAY(double, profile->threads.count);
	const struct clew_metric *cpu = clew_profile_find_metric(profile, "cpu");
	for (size_t i = 0; cpu && cpu->unit == CLEW_UNIT_MILLISECONDS && i < cpu->count; i++)
		sums[cpu->threads[i]] += cpu->weights[i];
	return sums;
}

void clew_put_thread_name(clew_buffer *buffer, const struct clew_profile *profile, uint32_t thread,
			  double cpu_ms)
{
	clew_put_format(buffer, "Thread (%" PRIu32 ")", profile->threads.items[thread].tid);
	if (cpu_ms > 0)
		clew_put_format(buffer, " CPU=%.0fms", cpu_ms);
}
