#include "record/ptrace/refusal.h"

#include <inttypes.h>

#include "io/descriptor.h"
#include "record/ptrace/task_state.h"
#include "trace/procfs.h"

enum {
	YAMA_NOBODY = 3
};

struct clew_error *clew_explain_ptrace_refusal(int os_code, uint32_t pid)
{
	struct clew_task_state task;
	if (os_code == ESRCH || !clew_read_task_state(pid, &task))
		return clew_error_new("there is no process %" PRIu32, pid);
	if (task.is_private)
		return clew_error_new("process %" PRIu32 " is another user's, or a privileged one; %s", pid,
				      geteuid() ? "run this command with sudo"
						: "start the container with --cap-add SYS_PTRACE");
	uint32_t tracer = clew_proc_status(pid, "TracerPid", 0);
	if (tracer)
		return clew_error_new("process %" PRIu32 " is being traced by process %" PRIu32
				      "; end that debugger first",
				      pid, tracer);
	long scope = clew_read_number_file("/proc/sys/kernel/yama/ptrace_scope", 0);
	if (scope >= YAMA_NOBODY)
		return clew_error_new(
			"kernel.yama.ptrace_scope is %ld, which forbids ptrace until the next boot", scope);
	if (scope && geteuid())
		return clew_error_new(
			"kernel.yama.ptrace_scope is %ld, which forbids tracing process %" PRIu32
			"; run this command with sudo",
			scope, pid);
	return clew_error_new("a security policy forbids ptrace; a container needs --cap-add SYS_PTRACE");
}
