#include "record/jvm_attach.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>

#include "io/descriptor.h"
#include "io/inside.h"
#include "record/launch.h"
#include "record/peer_socket.h"
#include "record/sampler.h"
#include "support/text.h"
#include "trace/procfs.h"

enum {
	TRIES = 100,
	FIRST_RELEASE_WITH_PERF_MAP = 16,
	/* How many times as long as an answer took the JVM is then left in peace. */
	REST_IF_NAMES_ARE_MISSING = 30,
	REST_OTHERWISE = 500,
};

#define LONGEST_REST_NS UINT64_C(5000000000) /**< If names are missing. */

static bool forbids_asking(const clew_buffer *words)
{
	// With the first two, a handler of SIGQUIT is the program's own. The last will listen unasked.
	static const char *const flags[] = { "-Xrs", "+ReduceSignalUsage", "+DisableAttachMechanism",
					     "+StartAttachListener" };
	for (size_t i = 0; i < CLEW_COUNT(flags); i++) {
		if (memmem(words->items, words->count, flags[i], strlen(flags[i])))
			return true;
	}
	return false;
}

/** Without a handler, SIGQUIT would end the JVM. Without attaching, it would print all its threads. */
static bool can_be_asked_to_listen(uint32_t pid)
{
	static const char caught[] = "\nSigCgt:";
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	const char *line = clew_read_proc_file(pid, "status", &text) ? strstr(text.items, caught) : NULL;
	if (!line || !(strtoull(line + strlen(caught), NULL, 16) >> (SIGQUIT - 1) & 1))
		return false;
	// A stopped one would get the signal too late, and after exec it is no JVM any more.
	return !strstr(text.items, "\nState:\tT") && clew_read_proc_file(pid, "maps", &text) &&
	       strstr(text.items, "/libjvm.so") && clew_read_proc_file(pid, "cmdline", &text) &&
	       !forbids_asking(&text) && clew_read_proc_file(pid, "environ", &text) && !forbids_asking(&text);
}

/** A JVM starts to listen when it gets SIGQUIT and finds a marker file. */
static int start_listener(const struct clew_generated *code, int folder, const char *socket_name)
{
	uint32_t pid = code->live_pid;
	CLEW_AUTO(free) char *marker = clew_format(".attach_pid%u", code->inner_pid);
	CLEW_AUTO(fd)
	int created = can_be_asked_to_listen(pid)
			      ? openat(folder, marker, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
			      : -1;
	if (created < 0)
		return -1;
	int channel = -1;
	if (fchown(created, code->owner, (gid_t)-1) == 0 && kill((pid_t)pid, SIGQUIT) == 0) {
		for (int i = 0;
		     i < TRIES && (channel = clew_connect_to_process(pid, folder, socket_name)) < 0 &&
		     clew_process_is_running(pid);
		     i++)
			usleep(CLEW_PEER_PATIENCE_SECONDS * 1000000 / TRIES);
	}
	unlinkat(folder, marker, 0);
	return channel;
}

static int connect_to_jvm(const struct clew_generated *code)
{
	CLEW_AUTO(fd) int folder = clew_locate_inside(code->root_fd, P_tmpdir);
	CLEW_AUTO(free) char *socket_name = clew_format(".java_pid%u", code->inner_pid);
	int channel = clew_connect_to_process(code->live_pid, folder, socket_name);
	return channel < 0 ? start_listener(code, folder, socket_name) : channel;
}

static bool has_rested(const struct clew_generated *code, enum clew_need_of_names need)
{
	uint64_t answer_ns = code->answered_ns - code->asked_ns;
	// On a busy machine, an answer takes far longer than it costs.
	uint64_t rest_ns = need == CLEW_NAMES_ARE_MISSING
				   ? CLEW_MIN(REST_IF_NAMES_ARE_MISSING * answer_ns, LONGEST_REST_NS)
				   : REST_OTHERWISE * answer_ns;
	return need == CLEW_NAMES_ARE_MISSING_AT_END || clew_now_ns() - code->answered_ns >= rest_ns;
}

bool clew_jvm_ask_for_names(struct clew_generated *code, enum clew_need_of_names need)
{
	// The protocol's version, the command and three arguments, each ended by a zero.
	static const char request[] = "1\0jcmd\0Compiler.perfmap\0\0";
	if (!has_rested(code, need) || !clew_process_is_running(code->live_pid))
		return false;
	uint64_t start_ns = clew_now_ns();
	CLEW_AUTO(fd) int channel = connect_to_jvm(code);
	code->asked_ns = channel < 0 ? start_ns : clew_now_ns();
	char status = 0;
	bool has_answered = channel >= 0 &&
			    send(channel, request, sizeof(request), MSG_NOSIGNAL) == sizeof(request) &&
			    read(channel, &status, 1) == 1;
	code->answered_ns = clew_now_ns();
	return has_answered && status == '0';
}

bool clew_is_java_with_perf_map(const char *command)
{
	static const char key[] = "JAVA_VERSION=\"";
	CLEW_AUTO(free)
	char *path = strcmp(clew_base_name(command), "java") ? NULL : clew_find_program(command);
	CLEW_AUTO(free) char *program = path ? realpath(path, NULL) : NULL;
	if (!program || !clew_ends_with(program, "/bin/java"))
		return false;
	CLEW_AUTO(free)
	char *release = clew_format("%.*srelease", (int)(strlen(program) - strlen("bin/java")), program);
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	const char *version = clew_read_small_file(release, &text) ? strstr(text.items, key) : NULL;
	return version && atoi(version + strlen(key)) >= FIRST_RELEASE_WITH_PERF_MAP;
}
