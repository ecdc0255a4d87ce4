#include "cli/record_messages.h"

#include <inttypes.h>
#include <math.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "cli/command.h"
#include "support/text.h"

/** Rounded down, so that 100% means all. */
static double whole_percent(struct clew_trace_counts counts)
{
	return counts.samples ? floor(1000.0 * (double)counts.whole / (double)counts.samples) / 10 : 100;
}

/** The terminal's width, or 0 if it is not ours to draw on: a full-screen program leaves line mode. */
static int usable_width(void)
{
	enum {
		USUAL_WIDTH = 80
	};
	struct termios mode;
	struct winsize size = { 0 };
	const char *kind = getenv("TERM");
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	if (tcgetattr(STDERR_FILENO, &mode) || !(mode.c_lflag & ICANON) ||
	    (foreground > 0 && foreground != getpgrp()) || (kind && strcmp(kind, "dumb") == 0))
		return 0;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

/* At the right margin and with the cursor put back, so that the program's own lines stay as they are. */
static void draw_status(struct clew_record_messages *messages, const char *text)
{
	int columns = usable_width(), width = CLEW_MAX((int)strlen(text), messages->status_width);
	if (width && width < columns) {
		fprintf(stderr, "\0337\033[%dG%*s\0338", columns - width, width, text);
		messages->status_width = (int)strlen(text);
	}
}

static void show_progress(void *context, const struct clew_record_progress *progress)
{
	struct clew_record_messages *messages = context;
	if (messages->is_quiet)
		return;
	if (!messages->has_begun && !messages->request->command)
		clew_say("recording to %s; Ctrl-C stops", progress->path);
	if (!messages->has_begun && messages->request->continuous.most_bytes)
		clew_say("keeping the newest %g MB of pieces in %s (--keep)",
			 (double)messages->request->continuous.most_bytes / 1e6, progress->path);
	messages->has_begun = true;
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_put_format(&text, "[%.0f s, %" PRIu64 " samples, %.1f%% whole", progress->seconds,
			progress->counts.samples, whole_percent(progress->counts));
	if (progress->totals.lost_samples)
		clew_put_format(&text, ", %" PRIu64 " lost", progress->totals.lost_samples);
	clew_put_byte(&text, ']');
	if (progress->counts.samples)
		draw_status(messages, clew_buffer_text(&text));
}

static void put_shell_word(clew_buffer *text, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@";
	const char *quote = word[strspn(word, plain)] ? "'" : "";
	clew_put_format(text, "%s%s", quote, *word == '-' ? "./" : "");
	for (; *word; word++)
		clew_put(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
	clew_put_text(text, quote);
}

static void put_files(clew_buffer *text, const struct clew_record_progress *progress)
{
	struct clew_piece_counts pieces = progress->pieces;
	clew_put_text(text, "wrote ");
	if (pieces.written)
		clew_put_format(text, "%zu piece%s to ", pieces.written, pieces.written == 1 ? "" : "s");
	clew_put_format(text, "%s (%.0f KB)", progress->path,
			ceil((double)(pieces.written ? pieces.size : progress->file_size) / 1e3));
	if (pieces.pushed)
		clew_put_format(text, ", and pushed %zu", pieces.pushed);
}

/** The format's stacks share no prefixes. */
static bool would_compress_well(const struct clew_record_progress *progress)
{
	enum {
		LARGE_FILE = 10 * 1000 * 1000,
		LARGE_SAMPLE = 3000
	};
	return progress->file_size > LARGE_FILE &&
	       progress->file_size / LARGE_SAMPLE > progress->counts.samples &&
	       clew_ends_with(progress->path, ".nettrace");
}

static void put_summary(clew_buffer *text, const struct clew_record_progress *progress)
{
	uint64_t samples = progress->counts.samples;
	clew_put_format(text, "%" PRIu64 " sample%s in %.1f s, ", samples, samples == 1 ? "" : "s",
			progress->seconds);
	if (samples)
		clew_put_format(text, "%.1f%% whole stacks, ", whole_percent(progress->counts));
	clew_put_format(text, "%" PRIu64 " lost; ", progress->totals.lost_samples);
	put_files(text, progress);
	if (would_compress_well(progress))
		clew_put_text(text,
			      "\nthese stacks are very deep; -o NAME.nettrace.zst makes a far smaller file");
	if (*progress->flagged_runtimes)
		clew_put_format(text,
				"\n%s ran with added flags that name compiled code; --no-jit-flags adds none",
				progress->flagged_runtimes);
	if (strcmp(progress->sampler->name, "perf") == 0)
		clew_put_format(
			text, "\nthe kernel copied 64 KB of each stack%s",
			progress->sampler->excludes_kernel
				? ", in user mode only; sudo adds deeper stacks and time in the kernel"
				: "; 'stackclew doctor' says how to get more");
	if (progress->sampler->remarks)
		clew_put_format(text, "\n%s", progress->sampler->remarks);
	CLEW_EACH(warning, &progress->profile->provenance.warnings)
		clew_put_format(text, "\n%s", clew_profile_text(progress->profile, *warning));
	clew_put_text(text, "\nnext: stackclew report ");
	put_shell_word(text, progress->path);
}

static void show_end(void *context, const struct clew_record_progress *progress,
		     const struct clew_error *error, bool command_runs_on)
{
	struct clew_record_messages *messages = context;
	draw_status(messages, "");
	messages->has_failed = error;
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	if (error)
		clew_put_format(&text, "%s\nrecording has stopped; what was written before still opens",
				error->message);
	else if (!messages->is_quiet)
		put_summary(&text, progress);
	if (text.count && command_runs_on)
		clew_put_format(&text, "\nwaiting for %s to end", messages->request->command[0]);
	if (text.count)
		clew_say("%s", clew_buffer_text(&text));
}

struct clew_record_observer clew_record_messages_observer(struct clew_record_messages *messages)
{
	return (struct clew_record_observer){ show_progress, show_end, .context = messages };
}
