#include "record/runtimes.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/units.h"
#include "io/descriptor.h"
#include "io/inside.h"
#include "record/dotnet_attach.h"
#include "record/jvm_attach.h"
#include "record/sampler.h"
#include "support/text.h"
#include "trace/procfs.h"

struct clew_runtime {
	const char *name, *variable, *flags;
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
	[NODE] = { "Node",
		   "NODE_OPTIONS",
		   "--perf-basic-prof --interpreted-frames-native-stack",
		   "--perf",
		   { "node", "libnode.so*" },
		   true },
	// A JVM refuses to start with a flag that it does not know. Java 8 knows these.
	[JVM] = { "Java",
		  "JAVA_TOOL_OPTIONS",
		  "-XX:+PreserveFramePointer -XX:+StartAttachListener",
		  "DumpPerfMap",
		  { "libjvm.so" },
		  true },
	// Only the jitdump names precompiled methods.
	[DOTNET] = { ".NET",
		     "DOTNET_PerfMapEnabled",
		     "1",
		     "PerfMapEnabled",
		     { "libcoreclr.so", "libclrjit.so" },
		     false },
	[PYTHON] = { "Python", "PYTHONPERFSUPPORT", "1", "Xperf", { "python3*", "libpython3*" }, false },
};

static unsigned bit_of(const struct clew_runtime *runtime)
{
	return 1U << (runtime - all_runtimes);
}

/** It then names even the code of its last moments. */
static void add_java_flags(struct clew_runtimes *runtimes, char **command)
{
	for (char **word = command; *word; word++) {
		if (strstr(*word, all_runtimes[JVM].own_flag))
			return;
	}
	CLEW_PUSH(&runtimes->command, *command);
	CLEW_PUSH(&runtimes->command, "-XX:+UnlockDiagnosticVMOptions");
	CLEW_PUSH(&runtimes->command, "-XX:+DumpPerfMapAtExit");
	while (*command)
		CLEW_PUSH(&runtimes->command, *++command);
}

char *const *clew_runtimes_add_flags(struct clew_runtimes *runtimes)
{
	char **command = runtimes->request->command;
	if (runtimes->request->avoids_jit_flags)
		return command;
	// Node crashes if it cannot create its map.
	const struct clew_runtime *left_out = access(P_tmpdir, W_OK) ? &all_runtimes[NODE] : NULL;
	for (const struct clew_runtime *runtime = all_runtimes;
	     runtime < all_runtimes + CLEW_COUNT(all_runtimes); runtime++) {
		const char *present = getenv(runtime->variable);
		if (runtime == left_out ||
		    (present && (!runtime->is_list || strstr(present, runtime->own_flag))))
			continue;
		// The user's own flags come last, and so win.
		CLEW_AUTO(free)
		char *value =
			clew_format("%s%s%s", runtime->flags, present ? " " : "", present ? present : "");
		setenv(runtime->variable, value, true);
		runtimes->flagged |= bit_of(runtime);
	}
	if ((runtimes->flagged & bit_of(&all_runtimes[JVM])) && clew_is_java_with_perf_map(*command))
		add_java_flags(runtimes, command);
	return runtimes->command.count ? runtimes->command.items : command;
}

void clew_runtimes_put_flagged(const struct clew_runtimes *runtimes, clew_buffer *text)
{
	for (size_t i = 0; i < CLEW_COUNT(all_runtimes); i++) {
		if (runtimes->flagged & runtimes->met & bit_of(&all_runtimes[i]))
			clew_put_format(text, "%s%s", text->count ? " and " : "", all_runtimes[i].name);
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

static bool mentions(uint32_t pid, const char *file, const char *flag)
{
	CLEW_AUTO(vector) clew_buffer words = { 0 };
	CLEW_AUTO(vector) clew_buffer joined = { 0 };
	clew_read_proc_file(pid, file, &words);
	for (size_t at = 0; at < words.count; at += strlen(words.items + at) + 1)
		clew_put_text(&joined, words.items + at); // "-X perf" is "-Xperf".
	return strstr(clew_buffer_text(&joined), flag);
}

static bool has_own_flags(const struct clew_runtimes *runtimes, uint32_t pid,
			  const struct clew_runtime *runtime)
{
	if (runtimes->command.count && clew_proc_status(pid, "PPid", 0) == (uint32_t)getpid())
		return false;
	return mentions(pid, "cmdline", runtime->own_flag) ||
	       (runtime == &all_runtimes[JVM] && mentions(pid, "environ", runtime->own_flag));
}

static bool has_perf_map(const struct clew_generated *code)
{
	CLEW_AUTO(free) char *path = clew_format(P_tmpdir "/perf-%u.map", code->inner_pid);
	CLEW_AUTO(fd) int located = clew_locate_inside(code->root_fd, path);
	return located >= 0;
}

void clew_runtimes_meet(void *context, const struct clew_address_space *space)
{
	struct clew_runtimes *runtimes = context;
	const struct clew_runtime *runtime = runtime_of(space);
	if (!runtime)
		return;
	runtimes->met |= bit_of(runtime);
	CLEW_AUTO(free) char *link = clew_format("/proc/%u/cwd", space->pid);
	char folder[PATH_MAX] = "";
	bool has_folder = readlink(link, folder, sizeof(folder) - 1) > 0;
	struct clew_runtime_process process = {
		.runtime = runtime,
		.code = space->generated,
		.folder = clew_copy_text(has_folder ? folder : "."),
		.has_own_flags = has_own_flags(runtimes, space->pid, runtime),
		.next_try_ns = space->start_unix_seconds ? clew_now_ns() + DOTNET_START_NS : 0,
		.channel = -1,
	};
	// The copy that a fork makes has no thread to answer.
	bool may_ask = !runtimes->request->avoids_jit_flags && !space->inherited.code;
	if (may_ask && runtime == &all_runtimes[DOTNET] && clew_request_attaches(runtimes->request))
		process.tries_left = DOTNET_TRIES;
	if (may_ask && runtime == &all_runtimes[JVM]) {
		space->generated->ask = clew_jvm_ask_for_names;
		process.owes_map_to_us = !has_perf_map(process.code);
	}
	CLEW_PUSH(&runtimes->processes, process);
}

/** Removes the process's own files whose names match a pattern that has its pid in it. */
static void remove_files(const struct clew_runtime_process *process, const char *path, const char *before_pid,
			 const char *after_pid)
{
	CLEW_AUTO(fd) int located = clew_locate_inside(process->code->root_fd, path);
	CLEW_AUTO(free)
	char *pattern = clew_format("%s%u%s", before_pid, process->code->inner_pid, after_pid);
	struct dirent **entries = NULL;
	int count = located < 0		   ? 0
		    : strchr(pattern, '*') ? scandirat(located, ".", &entries, NULL, NULL)
					   : 1;
	for (int i = 0; i < count; i++) {
		const char *name = entries ? entries[i]->d_name : pattern;
		struct stat status;
		if (fnmatch(pattern, name, 0) == 0 &&
		    fstatat(located, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    status.st_uid == process->code->owner)
			unlinkat(located, name, 0);
		free(entries ? entries[i] : NULL);
	}
	free(entries);
}

static int switch_dotnet_names(const struct clew_runtime_process *process, bool on)
{
	return clew_dotnet_switch_names(process->code->live_pid, process->code->inner_pid,
					process->code->root_fd, on);
}

static void ask_dotnet(struct clew_runtime_process *process)
{
	process->tries_left--;
	process->next_try_ns = clew_now_ns() + DOTNET_START_NS;
	if (clew_dotnet_names_itself(process->code->live_pid)) {
		process->tries_left = 0;
		return;
	}
	bool had_map = has_perf_map(process->code); // Then another tool has asked, and will want it to stay.
	process->channel = switch_dotnet_names(process, true);
	if (process->channel >= 0) {
		process->tries_left = 0;
		process->owes_map_to_us = !had_map;
	}
}

void clew_runtimes_attach(struct clew_runtimes *runtimes)
{
	CLEW_EACH(process, &runtimes->processes) {
		if (process->tries_left && clew_now_ns() >= process->next_try_ns)
			ask_dotnet(process);
	}
}

/** For all .NET runtimes together to answer. */
static uint64_t dotnet_deadline_ns(const struct clew_runtimes *runtimes)
{
	return clew_now_ns() + (uint64_t)runtimes->request->dotnet_timeout_s * CLEW_NS_PER_SECOND;
}

void clew_runtimes_collect(struct clew_runtimes *runtimes)
{
	uint64_t deadline_ns = dotnet_deadline_ns(runtimes);
	CLEW_EACH(process, &runtimes->processes)
		clew_dotnet_await(&process->channel, deadline_ns);
}

static void remove_asked_files(const struct clew_runtimes *runtimes,
			       const struct clew_runtime_process *process)
{
	bool was_asked = (runtimes->flagged & bit_of(process->runtime)) || process->owes_map_to_us;
	if (!was_asked || process->has_own_flags)
		return;
	remove_files(process, P_tmpdir, "perf-", ".map");
	remove_files(process, P_tmpdir, "perfinfo-", ".map");
	remove_files(process, P_tmpdir, "jit-", ".dump");
	// A JVM that is killed leaves its socket.
	if (process->runtime == &all_runtimes[JVM] && !clew_process_is_running(process->code->live_pid))
		remove_files(process, P_tmpdir, ".java_pid", "");
	if (process->runtime != &all_runtimes[NODE])
		return;
	// It may have left the folder that it started in before it was met.
	remove_files(process, process->folder, "isolate-0x*-", "-v8.log");
	remove_files(process, ".", "isolate-0x*-", "-v8.log");
}

void clew_runtimes_forget(void *context, const struct clew_generated *code)
{
	struct clew_runtimes *runtimes = context;
	CLEW_EACH(process, &runtimes->processes) {
		if (process->code != code)
			continue;
		// After exec, or once the pid is used again, the files are another's.
		if (!clew_process_is_running(process->code->live_pid))
			remove_asked_files(runtimes, process);
		clew_fd_cleanup(&process->channel);
		free(process->folder);
		*process = runtimes->processes.items[--runtimes->processes.count];
		return;
	}
}

void clew_runtimes_cleanup(struct clew_runtimes *runtimes)
{
	uint64_t deadline_ns = dotnet_deadline_ns(runtimes);
	CLEW_EACH(process, &runtimes->processes) {
		clew_fd_cleanup(&process->channel);
		if (process->owes_map_to_us && process->runtime == &all_runtimes[DOTNET])
			process->channel = switch_dotnet_names(process, false);
		clew_dotnet_await(&process->channel, deadline_ns);
		remove_asked_files(runtimes, process);
		free(process->folder);
	}
	CLEW_RELEASE(&runtimes->processes);
	CLEW_RELEASE(&runtimes->command);
}
