#include "tui/viewer.h"

#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "tui/screen.h"

enum {
	NO_KEY = -1,
	FOREVER = -1,
};

struct clew_error *clew_viewer_check_terminal(void)
{
	if (isatty(STDOUT_FILENO))
		return NULL;
	return clew_error_new("the viewer needs a terminal; for a pipe or a file, use 'stackclew report'");
}

static int64_t now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * CLEW_MS_PER_SECOND + now.tv_nsec / CLEW_NS_PER_MS;
}

/** Terminals differ in what they send for Enter and Backspace. */
static int read_key(int timeout_ms)
{
	timeout(timeout_ms);
	wint_t code;
	int kind = get_wch(&code);
	if (kind == ERR)
		return NO_KEY;
	int key = kind == KEY_CODE_YES ? CLEW_KEY((int)code) : (int)code;
	if (key == '\n' || key == CLEW_KEY(KEY_ENTER))
		return CLEW_KEY_ENTER;
	return key == '\b' || key == CLEW_KEY(KEY_BACKSPACE) ? CLEW_KEY_BACKSPACE : key;
}

static void take_key(struct clew_screen *screen, int key)
{
	if (key == CLEW_CONTROL('C'))
		screen->is_done = true;
	else if (key == CLEW_CONTROL('Z'))
		kill(0, SIGTSTP);
	else if (key == CLEW_CONTROL('L'))
		clearok(curscr, true);
	else if (key != CLEW_KEY(KEY_RESIZE))
		clew_keys_take(screen, key);
}

/** Draws, and waits for a key. The histograms come second, and not at all while keys are waiting. */
static int draw_and_wait(struct clew_screen *screen, int timeout_ms)
{
	clew_screen_draw(screen);
	int key = read_key(0);
	if (key != NO_KEY)
		return key;
	if (clew_rows_complete(screen))
		clew_screen_draw(screen);
	return read_key(timeout_ms);
}

static struct clew_error *run(struct clew_screen *screen, const struct clew_viewer_feed *feed)
{
	int64_t due_ms = feed ? now_ms() + feed->interval_ms : 0;
	while (!screen->is_done) {
		bool is_running = feed && !screen->is_paused;
		int64_t left_ms = due_ms - now_ms();
		int key = draw_and_wait(screen, is_running ? (int)CLEW_MAX(left_ms, 0) : FOREVER);
		if (key != NO_KEY)
			take_key(screen, key);
		else if (!isatty(fileno(screen->canvas.keyboard)))
			return clew_error_os(errno, "reading the terminal");
		if (is_running && now_ms() >= due_ms) {
			CLEW_TRY(clew_model_refresh(&screen->model, feed));
			due_ms = now_ms() + feed->interval_ms;
		}
	}
	return NULL;
}

struct clew_error *clew_viewer_run(struct clew_subject subject, const struct clew_query *query,
				   const struct clew_viewer_feed *feed)
{
	CLEW_TRY(clew_viewer_check_terminal());
	CLEW_AUTO(screen) struct clew_screen screen = { .feed = feed };
	CLEW_TRY(clew_model_start(&screen.model, subject, query));
	CLEW_TRY(clew_canvas_open(&screen.canvas));
	// The screen hides what was printed while the profile was read.
	const clew_u32_vector *warnings = &subject.profile->provenance.warnings;
	if (warnings->count)
		clew_screen_say(&screen, "? help; 8 has %zu note%s on this file: %s", warnings->count,
				warnings->count == 1 ? "" : "s",
				clew_profile_text(subject.profile, warnings->items[0]));
	return run(&screen, feed);
}
