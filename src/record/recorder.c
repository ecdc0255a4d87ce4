#include "record/recorder.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "io/descriptor.h"
#include "io/inside.h"
#include "record/destination.h"
#include "record/kernel_sampler.h"
#include "record/launch.h"
#include "record/ptrace_sampler.h"
#include "record/refusal.h"
#include "record/runtimes.h"
#include "record/scribe.h"
#include "record/sudo.h"
#include "trace/procfs.h"
#include "trace/renewal.h"
#include "trace/waits.h"

enum {
	/* Soon enough to find most programs' files while they still run. */
	DRAIN_INTERVAL_MS = 20,
	/* A recorder that is killed loses at most this, and the time that it takes to name new code. */
	DELIVERY_INTERVAL_NS = 400 * 1000 * 1000,
	/* Waking is most of the cost of a program that has settled. */
	SETTLED_DELIVERY_INTERVAL_NS = 800 * 1000 * 1000,
	MOST_SETTLED_LOCATIONS = 50, // New ones, in one batch.
};

/** How long a binary that no process maps is kept, so that a program that runs often is read once. */
#define BINARY_LIFE_NS UINT64_C(60000000000)

/** The file that samples now go to. */
struct piece {
	uint64_t number, start_ns, end_ns;
	struct clew_sampler_totals earlier;
};

struct recorder {
	const struct clew_record_request *request;
	struct clew_record_observer observer;
	struct clew_launch launch;
	struct clew_runtimes runtimes;
	struct clew_destination destination;
	int signals;
	uint64_t start_ns;
	struct clew_sampler *sampler;
	struct clew_trace *trace;
	struct clew_draft draft;
	struct clew_scribe *scribe;
	struct clew_scribe_status written;
	struct piece piece;
	bool has_settled;
	struct clew_record_progress progress;
};

static void release_sampling(struct recorder *r)
{
	if (r->sampler)
		r->sampler->destroy(r->sampler);
	r->sampler = NULL;
	clew_draft_cleanup(&r->draft);
}

static void clew_recorder_cleanup(struct recorder *r)
{
	clew_launch_cleanup(&r->launch);
	release_sampling(r);
	clew_runtimes_cleanup(&r->runtimes);
	clew_trace_destroy(r->trace);
	clew_destination_cleanup(&r->destination);
	clew_fd_cleanup(&r->signals);
}

static struct clew_error *take_over_signals(struct recorder *r)
{
	static const int handled[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < CLEW_COUNT(handled); i++) {
		struct sigaction present;
		// nohup asks for SIGHUP to be ignored. A shell ignores SIGINT in a job of its own accord.
		if (handled[i] != SIGHUP || sigaction(SIGHUP, NULL, &present) ||
		    present.sa_handler != SIG_IGN)
			sigaddset(&set, handled[i]);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	r->signals = signalfd(-1, &set, SFD_CLOEXEC);
	return r->signals < 0 ? clew_error_os(errno, "listening for signals") : NULL;
}

static bool is_of_command(const struct recorder *r, uint32_t pid)
{
	while (pid > 1 && pid != (uint32_t)r->launch.pid)
		pid = clew_proc_status(pid, "PPid", 0);
	return pid > 1;
}

/** Waits for a signal, and passes it on to the command. Returns whether it asks for the recording to end. */
static bool take_signal(struct recorder *r)
{
	struct signalfd_siginfo info;
	if (read(r->signals, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGCHLD)
		return false;
	// The terminal's keys reach the command by themselves, and what it sent it does not need back.
	bool has_reached_command =
		(info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP) || is_of_command(r, info.ssi_pid);
	if (r->launch.pid && !has_reached_command)
		kill(r->launch.pid, (int)info.ssi_signo);
	return info.ssi_signo != SIGUSR1 && info.ssi_signo != SIGUSR2;
}

static void allow_many_descriptors(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static struct clew_draft create_draft(struct recorder *r, uint64_t start_ns)
{
	struct clew_profile *profile = clew_profile_create();
	profile->provenance = (struct clew_provenance){
		.sampler = clew_profile_string(profile, r->sampler->name),
		.has_verdicts = true,
		.excludes_kernel = r->sampler->excludes_kernel,
		.start_unix_ns = (int64_t)start_ns + clew_clock_offset_ns(CLOCK_REALTIME),
		.cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_CONF),
	};
	clew_sampler_describe(r->sampler, profile, r->request->clock, start_ns);
	return (struct clew_draft){ profile, clew_namer_create(profile, start_ns, r->sampler->kernel_names) };
}

static void create_trace(struct recorder *r)
{
	struct clew_user user;
	bool runs_as_user = !r->request->keeps_privileges && clew_find_sudo_user(&user);
	struct clew_store_options files = {
		.is_live = true,
		.root_fd = CLEW_OWN_ROOT,
		.search = r->request->search,
		.usual_owner = runs_as_user ? user.uid : getuid(),
		.meet_generator = clew_runtimes_meet,
		.forget_generator = clew_runtimes_forget,
		.context = &r->runtimes,
	};
	r->trace = clew_trace_create((struct clew_trace_options){
		files, r->request->keeps_arguments, .finds_containers = clew_request_attaches(r->request) });
}

/** Where perf events are refused, a command can still be sampled through ptrace. */
static struct clew_error *start_sampler(struct recorder *r)
{
	const struct clew_record_request *request = r->request;
	uint32_t child = (uint32_t)r->launch.pid;
	bool suits_ptrace =
		child && !request->pids.count && !request->counts_cycles && clew_request_is_plain(request);
	if (request->sampler == CLEW_SAMPLER_PTRACE)
		return suits_ptrace
			       ? clew_ptrace_sampler_start(request, child, &r->sampler)
			       : clew_error_new(
					 "ptrace samples only the CPU time of a command that is named after --");
	CLEW_AUTO(error) struct clew_error *refusal = clew_kernel_sampler_start(request, child, &r->sampler);
	if (!refusal || !suits_ptrace || request->sampler != CLEW_SAMPLER_BEST ||
	    (refusal->os_code != EACCES && refusal->os_code != EPERM && refusal->os_code != ENOSYS &&
	     refusal->os_code != ENODEV))
		return CLEW_TAKE(refusal);
	return clew_error_wrap(clew_ptrace_sampler_start(request, child, &r->sampler),
			       "%s\nptrace cannot stand in", refusal->message);
}

static uint64_t next_cut_ns(const struct recorder *r, uint64_t now_ns)
{
	uint64_t every_ns = r->request->continuous.every_ns;
	return every_ns ? now_ns + every_ns - (now_ns - r->start_ns) % every_ns : UINT64_MAX;
}

/** The other end of a pipe must see it close when the command closes it. */
static void give_up_streams(void)
{
	CLEW_AUTO(fd) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
}

static struct clew_error *begin(struct recorder *r)
{
	const struct clew_record_request *request = r->request;
	CLEW_TRY(clew_check_proc());
	if (request->command)
		CLEW_TRY(clew_launch_fork(clew_runtimes_add_flags(&r->runtimes), request->keeps_privileges,
					  &r->launch));
	// While signals still end the recorder: a FIFO waits for its reader.
	CLEW_TRY(clew_destination_open(request->output, &request->continuous, &r->destination));
	CLEW_TRY(take_over_signals(r));
	allow_many_descriptors();
	create_trace(r);
	CLEW_TRY(start_sampler(r));
	CLEW_TRY(clew_check_spare_descriptors(request));
	r->start_ns = clew_now_ns();
	r->draft = create_draft(r, r->start_ns);
	r->piece = (struct piece){ .start_ns = r->start_ns, .end_ns = next_cut_ns(r, r->start_ns) };
	CLEW_EACH(pid, &request->pids)
		clew_trace_adopt(r->trace, *pid);
	if (r->sampler->begin)
		r->sampler->begin(r->sampler, r->trace, r->start_ns);
	if (request->command) {
		clew_trace_await_exec(r->trace, (uint32_t)r->launch.pid);
		CLEW_TRY(clew_launch_release(&r->launch));
		if (request->gives_up_streams)
			give_up_streams();
	}
	const struct clew_pieces *pieces = r->destination.pieces;
	r->progress = (struct clew_record_progress){ .path = pieces ? clew_pieces_folder(pieces)
								    : r->destination.path,
						     .sampler = r->sampler,
						     .start_ns = r->start_ns };
	return NULL;
}

static struct clew_delivery take_delivery(struct recorder *r, uint64_t now_ns)
{
	r->progress.seconds = (double)(now_ns - r->start_ns) / 1e9;
	r->progress.counts = clew_trace_counts(r->trace);
	r->progress.totals = r->sampler->totals(r->sampler);
	struct clew_batch batch = clew_trace_take(r->trace);
	r->has_settled = batch.samples.count && batch.locations.count <= MOST_SETTLED_LOCATIONS &&
			 !r->observer.sampled;
	batch.clock_drift_ns = clew_clock_offset_ns(r->request->clock) - r->sampler->clock_offset_ns;
	if (r->observer.sampled)
		r->observer.sampled(r->observer.context, &r->progress, &batch);
	struct clew_sampler_totals totals = r->progress.totals;
	totals.lost_samples -= r->piece.earlier.lost_samples;
	totals.throttles -= r->piece.earlier.throttles;
	totals.charged_cpu_ms -= r->piece.earlier.charged_cpu_ms;
	return (struct clew_delivery){ batch, totals,
				       .duration_ms = (double)(now_ns - r->piece.start_ns) / 1e6 };
}

/** Every sample is in exactly one batch, and a piece ends between two. The next shares nothing with it. */
static void cut(struct recorder *r, uint64_t now_ns)
{
	clew_trace_settle(r->trace, 1);
	struct clew_delivery last = take_delivery(r, now_ns);
	last.next = create_draft(r, now_ns);
	r->written = clew_scribe_deliver(r->scribe, last);
	r->piece = (struct piece){ r->piece.number + 1, now_ns, next_cut_ns(r, now_ns), r->progress.totals };
	uint64_t spared = CLEW_MIN(BINARY_LIFE_NS / r->request->continuous.every_ns, r->piece.number);
	clew_trace_renew(r->trace, now_ns, CLEW_MIN(r->written.finished_pieces, r->piece.number - spared));
}

static void deliver(struct recorder *r, uint64_t now_ns)
{
	bool is_full = r->written.is_piece_full && r->written.finished_pieces == r->piece.number;
	if (now_ns >= r->piece.end_ns || is_full)
		cut(r, now_ns);
	else
		r->written = clew_scribe_deliver(r->scribe, take_delivery(r, now_ns));
	clew_runtimes_attach(&r->runtimes);
	r->observer.progress(r->observer.context, &r->progress);
}

static bool targets_have_ended(struct recorder *r)
{
	CLEW_EACH(pid, &r->request->pids) {
		if (clew_process_is_running(*pid))
			return false;
	}
	return (r->request->command || r->request->pids.count) && clew_launch_has_ended(&r->launch);
}

static bool has_used_up_memory(struct recorder *r)
{
	enum {
		MAXRSS_UNIT = 1024
	};
	struct rusage usage;
	if (!r->request->most_memory || getrusage(RUSAGE_SELF, &usage) ||
	    (size_t)usage.ru_maxrss * MAXRSS_UNIT < r->request->most_memory)
		return false;
	clew_trace_warn(r->trace, "the recording ends early, because the recorder reached --max-memory");
	return true;
}

static void sample_until_the_end(struct recorder *r)
{
	uint64_t end_ns = r->request->duration_ns ? r->start_ns + r->request->duration_ns : UINT64_MAX;
	struct pollfd waits[] = { { r->signals, POLLIN, 0 }, { r->sampler->ready_fd, POLLIN, 0 } };
	for (uint64_t delivery_ns = 0;;) {
		uint64_t now_ns = clew_now_ns();
		if (now_ns >= end_ns)
			return;
		r->sampler->drain(r->sampler, r->trace);
		if (r->written.has_failed || targets_have_ended(r) || has_used_up_memory(r))
			return;
		if (now_ns >= delivery_ns) {
			deliver(r, now_ns);
			delivery_ns = CLEW_MIN(now_ns + (r->has_settled ? SETTLED_DELIVERY_INTERVAL_NS
									: DELIVERY_INTERVAL_NS),
					       r->piece.end_ns);
		}
		uint64_t left_ms = (CLEW_MIN(end_ns, delivery_ns) - now_ns) / 1000000 + 1;
		bool may_doze = r->sampler->may_doze && !r->observer.sampled;
		poll(waits, CLEW_COUNT(waits),
		     (int)(may_doze ? left_ms : CLEW_MIN(left_ms, (uint64_t)DRAIN_INTERVAL_MS)));
		if (waits[0].revents && take_signal(r))
			return;
	}
}

static struct clew_error *write_recording(struct recorder *r)
{
	CLEW_TRY(clew_destination_commit(&r->destination));
	r->scribe = clew_scribe_start(&r->draft, &r->destination);
	sample_until_the_end(r);
	r->sampler->stop(r->sampler);
	r->sampler->drain(r->sampler, r->trace);
	uint64_t end_ns = clew_now_ns();
	clew_runtimes_collect(&r->runtimes);
	clew_scribe_deliver(r->scribe, take_delivery(r, end_ns));
	struct clew_error *error = clew_scribe_finish(CLEW_TAKE(r->scribe));
	if (r->destination.pieces)
		r->progress.pieces = clew_pieces_finish(r->destination.pieces);
	return error;
}

static void await_command(struct recorder *r)
{
	while (r->sampler->is_holding && !clew_launch_has_ended(&r->launch)) {
		take_signal(r);
		r->sampler->drain(r->sampler, r->trace);
	}
	release_sampling(r);
	while (!clew_launch_has_ended(&r->launch))
		take_signal(r);
}

struct clew_error *clew_record(const struct clew_record_request *request,
			       struct clew_record_observer observer, int *wait_status)
{
	CLEW_AUTO(recorder)
	struct recorder r = {
		.request = request, .observer = observer, .runtimes.request = request, .signals = -1
	};
	struct clew_error *error = begin(&r);
	if (!error) {
		CLEW_AUTO(error) struct clew_error *failure = write_recording(&r);
		r.progress.file_size = clew_output_size(r.destination.output);
		r.progress.profile = r.draft.profile;
		CLEW_AUTO(vector) clew_buffer flagged = { 0 };
		clew_runtimes_put_flagged(&r.runtimes, &flagged);
		r.progress.flagged_runtimes = clew_buffer_text(&flagged);
		observer.finished(observer.context, &r.progress, failure, !clew_launch_has_ended(&r.launch));
		await_command(&r);
	}
	*wait_status = r.launch.wait_status;
	return error;
}
