#include "record/runtimes.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "io/descriptor.h"
#include "io/inside.h"
#include "record/dotnet_attach.h"
#include "record/jvm_attach.h"
#include "record/sampler.h"
#include "support/text.h"
#include "trace/procfs.h"

struct clew_runtime {
	const char *variable, *flags;
	const char *own_flag;	 /**< A part of any flag with which a user asks for the same. */
	const char *binaries[2]; /**< Patterns, one of which its processes map. */
	bool is_list;		 /**< The variable holds several flags. */
};

enum {
	NODE,
	JVM,
	DOTNET,
	PYTHON
};

/* A runtime that has only just started is not ready to be asked. */
enum {
	DOTNET_START_NS = 1000 * 1000 * 1000,
	DOTNET_TRIES = 3
};

static const struct clew_runtime all_runtimes[] = {
	[NODE] = { "NODE_OPTIONS",
		   "--perf-basic-prof --interpreted-frames-native-stack",
		   "--perf",
		   { "node", "libnode.so*" },
		   true },
	// Java before 16 does not know the last flag.
	[JVM] = { "JAVA_TOOL_OPTIONS",
		  "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
		  "DumpPerfMap",
		  { "libjvm.so" },
		  true },
	// Only the jitdump names precompiled methods.
	[DOTNET] = { "DOTNET_PerfMapEnabled",
		     "1",
		     "PerfMapEnabled",
		     { "libcoreclr.so", "libclrjit.so" },
		     false },
	[PYTHON] = { "PYTHONPERFSUPPORT", "1", "Xperf", { "python3*", "libpython3*" }, false },
};

static unsigned bit_of(const struct clew_runtime *runtime)
{
	return 1U << (runtime - all_runtimes);
}

void clew_runtimes_ask(struct clew_runtimes *runtimes)
{
	for (const struct clew_runtime *runtime = all_runtimes;
	     runtime < all_runtimes + CLEW_COUNT(all_runtimes); runtime++) {
		const char *present = getenv(runtime->variable);
		if (present && (!runtime->is_list || strstr(present, runtime->own_flag)))
			continue;
		// The user's own flags come last, and so win.
		CLEW_AUTO(free)
		char *value =
			clew_format("%s%s%s", runtime->flags, present ? " " : "", present ? present : "");
		setenv(runtime->variable, value, true);
		runtimes->asked |= bit_of(runtime);
	}
}

/** Sets @p found, unless it is set or the file is no runtime's. */
static void match_binary(const struct clew_runtime **found, const char *path)
{
	for (const struct clew_runtime *runtime = all_runtimes;
	     !*found && runtime < all_runtimes + CLEW_COUNT(all_runtimes); runtime++) {
		for (size_t i = 0; i < CLEW_COUNT(runtime->binaries) && runtime->binaries[i]; i++) {
			if (fnmatch(runtime->binaries[i], clew_base_name(path), 0) == 0)
				*found = runtime;
		}
	}
}

static void match_mapping(void *found, const struct clew_mapping *mapping)
{
	match_binary(found, mapping->path);
}

static const struct clew_runtime *runtime_of(const struct clew_address_space *space)
{
	const struct clew_runtime *found = NULL;
	CLEW_EACH(region, &space->regions)
		match_binary(&found, region->binary ? region->binary->path : "");
	// A running process's mappings come in the order of their addresses, so the runtime's may be later.
	if (!found && !space->start_unix_seconds)
		clew_each_mapping(space->pid, match_mapping, &found);
	return found;
}

static bool has_own_flags(uint32_t pid, const struct clew_runtime *runtime)
{
	CLEW_AUTO(vector) clew_buffer words = { 0 };
	CLEW_AUTO(vector) clew_buffer joined = { 0 };
	clew_read_proc_file(pid, "cmdline", &words);
	for (size_t at = 0; at < words.count; at += strlen(words.items + at) + 1)
		clew_put_text(&joined, words.items + at); // "-X perf" is "-Xperf".
	return strstr(clew_buffer_text(&joined), runtime->own_flag);
}

void clew_runtimes_meet(void *context, const struct clew_address_space *space)
{
	struct clew_runtimes *runtimes = context;
	const struct clew_runtime *runtime = runtime_of(space);
	if (!runtime)
		return;
	const struct clew_generated *code = space->generated;
	CLEW_AUTO(free) char *link = clew_format("/proc/%u/cwd", space->pid);
	char folder[PATH_MAX] = "";
	bool has_folder = readlink(link, folder, sizeof(folder) - 1) > 0;
	CLEW_PUSH(&runtimes->processes,
		  { runtime, code, space->pid, code->inner_pid, code->owner, code->root_fd,
		    clew_copy_text(has_folder ? folder : "."), has_own_flags(space->pid, runtime),
		    .next_try_ns = space->start_unix_seconds ? clew_now_ns() + DOTNET_START_NS : 0,
		    .tries_left = runtime == &all_runtimes[DOTNET] ? DOTNET_TRIES : 0, .channel = -1 });
}

/** Removes the process's own files whose names match a pattern that has its pid in it. */
static void remove_files(const struct clew_runtime_process *process, const char *path, const char *before_pid,
			 const char *after_pid)
{
	CLEW_AUTO(fd) int located = clew_locate_inside(process->root_fd, path);
	CLEW_AUTO(free) char *pattern = clew_format("%s%u%s", before_pid, process->inner_pid, after_pid);
	struct dirent **entries = NULL;
	int count = located < 0		   ? 0
		    : strchr(pattern, '*') ? scandirat(located, ".", &entries, NULL, NULL)
					   : 1;
	for (int i = 0; i < count; i++) {
		const char *name = entries ? entries[i]->d_name : pattern;
		struct stat status;
		if (fnmatch(pattern, name, 0) == 0 &&
		    fstatat(located, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    status.st_uid == process->owner)
			unlinkat(located, name, 0);
		free(entries ? entries[i] : NULL);
	}
	free(entries);
}

static bool has_perf_map(const struct clew_runtime_process *process)
{
	CLEW_AUTO(free) char *path = clew_format(P_tmpdir "/perf-%u.map", process->inner_pid);
	CLEW_AUTO(fd) int located = clew_locate_inside(process->root_fd, path);
	return located >= 0;
}

static int switch_dotnet_names(const struct clew_runtime_process *process, bool on)
{
	return clew_dotnet_switch_names(process->pid, process->inner_pid, process->root_fd, on);
}

static void ask_dotnet(struct clew_runtime_process *process)
{
	process->tries_left--;
	process->next_try_ns = clew_now_ns() + DOTNET_START_NS;
	if (clew_dotnet_names_itself(process->pid)) {
		process->tries_left = 0;
		return;
	}
	bool had_map = has_perf_map(process); // Then another tool has asked, and will want it to stay.
	process->channel = switch_dotnet_names(process, true);
	if (process->channel >= 0) {
		process->tries_left = 0;
		process->was_asked_for_map = !had_map;
	}
}

void clew_runtimes_attach(struct clew_runtimes *runtimes, const struct clew_record_request *request)
{
	if (request->avoids_jit_flags || !clew_request_attaches(request))
		return;
	runtimes->patience_ns = request->dotnet_timeout_s * UINT64_C(1000000000);
	CLEW_EACH(process, &runtimes->processes) {
		if (process->tries_left && clew_now_ns() >= process->next_try_ns)
			ask_dotnet(process);
	}
}

void clew_runtimes_collect(struct clew_runtimes *runtimes, const struct clew_record_request *request)
{
	if (request->avoids_jit_flags)
		return;
	uint64_t deadline_ns = clew_now_ns() + runtimes->patience_ns;
	CLEW_EACH(process, &runtimes->processes) {
		clew_dotnet_await(&process->channel, deadline_ns);
		if (process->runtime != &all_runtimes[JVM] || !clew_process_is_running(process->pid))
			continue;
		bool had_map = has_perf_map(process);
		process->was_asked_for_map |= clew_jvm_write_perf_map(process->pid, process->inner_pid,
								      process->root_fd, process->owner) &&
					      !had_map;
	}
}

static void remove_asked_files(const struct clew_runtimes *runtimes,
			       const struct clew_runtime_process *process)
{
	bool was_asked = (runtimes->asked & bit_of(process->runtime)) || process->was_asked_for_map;
	if (!was_asked || process->has_own_flags)
		return;
	remove_files(process, P_tmpdir, "perf-", ".map");
	remove_files(process, P_tmpdir, "perfinfo-", ".map");
	remove_files(process, P_tmpdir, "jit-", ".dump");
	if (process->runtime == &all_runtimes[NODE])
		remove_files(process, process->folder, "isolate-0x*-", "-v8.log");
}

void clew_runtimes_forget(void *context, const struct clew_generated *code)
{
	struct clew_runtimes *runtimes = context;
	CLEW_EACH(process, &runtimes->processes) {
		if (process->code != code)
			continue;
		// After exec, or once the pid is used again, the files are another's.
		if (!clew_process_is_running(process->pid))
			remove_asked_files(runtimes, process);
		clew_fd_cleanup(&process->channel);
		free(process->folder);
		*process = runtimes->processes.items[--runtimes->processes.count];
		return;
	}
}

void clew_runtimes_cleanup(struct clew_runtimes *runtimes)
{
	uint64_t deadline_ns = clew_now_ns() + runtimes->patience_ns;
	CLEW_EACH(process, &runtimes->processes) {
		clew_fd_cleanup(&process->channel);
		if (process->was_asked_for_map && process->runtime == &all_runtimes[DOTNET])
			process->channel = switch_dotnet_names(process, false);
		clew_dotnet_await(&process->channel, deadline_ns);
		remove_asked_files(runtimes, process);
		free(process->folder);
	}
	CLEW_RELEASE(&runtimes->processes);
}
