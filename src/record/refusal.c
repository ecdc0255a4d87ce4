#include "record/refusal.h"

#include <linux/capability.h>
#include <sys/syscall.h>

#include "io/descriptor.h"
#include "trace/procfs.h"

enum {
	HIGHEST_USABLE_PARANOIA = 2,
	SPARE_DESCRIPTORS = 16,
};

static bool has_capability(unsigned number)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number));
}

/** @param many "a cgroup" or the like, or NULL for processes. */
static struct clew_error *explain_denial(uint32_t pid, const char *many)
{
	long paranoia = clew_read_number_file("/proc/sys/kernel/perf_event_paranoid", 0);
	bool is_strict = paranoia > HIGHEST_USABLE_PARANOIA && !has_capability(CAP_SYS_ADMIN);
	if (is_strict && has_capability(CAP_PERFMON))
		return clew_error_new(
			"kernel.perf_event_paranoid is %ld, at which CAP_PERFMON is not enough\n"
			"grant CAP_SYS_ADMIN too, or lower it: sysctl kernel.perf_event_paranoid=2",
			paranoia);
	if (many && geteuid() && !has_capability(CAP_PERFMON))
		return clew_error_new(
			"recording %s needs privileges; run this with sudo, or name a command after -- or a process with --pid",
			many);
	if (is_strict && geteuid())
		return clew_error_new(
			"kernel.perf_event_paranoid is %ld, which forbids profiling to ordinary users\n"
			"run this command with sudo, or allow it: sudo sysctl kernel.perf_event_paranoid=2",
			paranoia);
	if (clew_proc_status((uint32_t)getpid(), "Seccomp", 0))
		return clew_error_new("a seccomp filter forbids perf_event_open, as in a default container\n"
				      "start the container with --cap-add PERFMON --cap-add BPF");
	if (!geteuid() && !has_capability(CAP_PERFMON) && !has_capability(CAP_SYS_ADMIN))
		return clew_error_new("root lacks CAP_PERFMON here; grant it, and CAP_BPF");
	if (pid)
		return clew_error_new(
			"process %u is another user's, or a privileged one; run this command with sudo", pid);
	return clew_error_new("a security policy forbids perf_event_open; run this command with sudo");
}

static struct clew_error *explain(int os_code, const struct clew_record_request *request, uint32_t pid)
{
	long highest_rate = clew_read_number_file("/proc/sys/kernel/perf_event_max_sample_rate",
						  (long)request->frequency);
	if (os_code == EACCES || os_code == EPERM)
		return explain_denial(pid, request->cgroup		  ? "a cgroup"
					   : request->wants_whole_machine ? "the whole machine"
									  : NULL);
	if (os_code == ESRCH)
		return clew_error_new("there is no process %u", pid);
	if (os_code == EMFILE)
		return clew_error_new(
			"too few file descriptors: each thread needs two for each CPU; raise 'ulimit -Hn'");
	if (os_code == ENOSYS)
		return clew_error_new("this kernel has no perf events");
	if (request->counts_cycles && (os_code == ENOENT || os_code == EOPNOTSUPP))
		return clew_error_new(
			"this machine has no cycle counter that can sample, like most virtual ones; leave out --cycles");
	if (os_code == EINVAL && (long)request->frequency > highest_rate)
		return clew_error_new("kernel.perf_event_max_sample_rate is %ld; choose a lower -F",
				      highest_rate);
	return clew_error_os(os_code, "opening perf events");
}

struct clew_error *clew_explain_refusal(int os_code, const struct clew_record_request *request, uint32_t pid)
{
	struct clew_error *error = explain(os_code, request, pid);
	error->os_code = os_code;
	return error;
}

struct clew_error *clew_check_proc(void)
{
	char own[sizeof("4294967295")] = "";
	if (readlink("/proc/self", own, sizeof(own) - 1) > 0 && atoi(own) == getpid())
		return NULL;
	return clew_error_new(
		"/proc does not show the processes of this pid namespace; mount one that does, as unshare --mount-proc does");
}

struct clew_error *clew_check_spare_descriptors(const struct clew_record_request *request)
{
	int spares[SPARE_DESCRIPTORS];
	size_t count = 0;
	while (count < SPARE_DESCRIPTORS && (spares[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
		count++;
	for (size_t i = 0; i < count; i++)
		close(spares[i]);
	return count < SPARE_DESCRIPTORS ? clew_explain_refusal(EMFILE, request, 0) : NULL;
}
