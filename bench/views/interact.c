/*
 * views_interact FILE presses keys in the terminal viewer, on a terminal that discards what is drawn.
 * For each action it prints the CPU milliseconds from its last key to the finished screen.
 */
#include <stdio.h>
#include <time.h>

#include "formats/formats.h"
#include "tui/screen.h"

enum {
	ROUNDS = 3
};

/** Each starts from By Name without filters. */
static const struct action {
	const char *name, *keys;
} actions[] = {
	{ "fold a function", "f" },
	{ "exclude a function", "x" },
	{ "group a module", "g" },
	{ "group all modules", "pj\r" },
	{ "set a time range", "e\t\t\t\t\t\t\t1000\t30000\r" },
	{ "set Fold %", "e\t\t\t\t\t\t1\r" },
	{ "drill into a function", "d" },
	{ "find", "/e" },
	{ "By Name", "21" },
	{ "the When column", "w" },
	{ "Call Tree", "2" },
	{ "Caller-Callee", "3" },
	{ "Callers", "4" },
	{ "Callees", "5" },
	{ "inverted tree", "6" },
	{ "flame graph", "7" },
};

static double cpu_ms(void)
{
	return 1e3 * (double)clock() / CLOCKS_PER_SEC;
}

static double time_action(struct clew_screen *screen, const char *keys)
{
	double start = 0;
	for (; *keys; keys++) {
		start = cpu_ms();
		clew_keys_take(screen, *keys);
		do
			clew_screen_draw(screen);
		while (clew_rows_complete(screen));
	}
	double taken = cpu_ms() - start;
	screen->field = 0;
	screen->preset = 0;
	screen->flips_when = false;
	for (const char *key = "\x1br1"; *key; key++)
		clew_keys_take(screen, *key);
	clew_keys_take(screen, CLEW_KEY(KEY_HOME));
	return taken;
}

static struct clew_error *interact(const char *path)
{
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	CLEW_TRY(clew_profile_load(profile, path));
	CLEW_AUTO(screen) struct clew_screen screen = { 0 };
	struct clew_subject subject = { path, profile, .metric = clew_profile_find_metric(profile, "cpu") };
	CLEW_TRY(clew_model_start(&screen.model, subject, &(struct clew_query){ 0 }));
	FILE *terminal = screen.canvas.keyboard = fopen("/dev/null", "r+e");
	if (!terminal || !(screen.canvas.screen = newterm("xterm-256color", terminal, terminal)))
		return clew_error_new("ncurses does not know xterm-256color");
	resizeterm(50, 130);
	for (size_t i = 0; i < CLEW_COUNT(actions); i++) {
		double best = INFINITY;
		for (int round = 0; round < ROUNDS; round++)
			best = fmin(best, time_action(&screen, actions[i].keys));
		printf("%s\t%.1f\n", actions[i].name, best);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	CLEW_AUTO(error)
	struct clew_error *error =
		argc == 2 ? interact(argv[1]) : clew_error_new("usage: views_interact FILE");
	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error != NULL;
}
