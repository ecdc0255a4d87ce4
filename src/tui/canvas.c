#include "tui/canvas.h"

#include <errno.h>
#include <locale.h>
#include <unistd.h>

#include "analysis/shorten.h"
#include "support/text.h"

enum {
	ESCAPE_DELAY_MS = 25,
	RICH_COLOURS = 256,
	DEFAULT = -1,
	INK = 16, /**< The black of the 256 colours, which no theme changes. */
};

struct look {
	attr_t attributes, without_colour;
	short text, ground;
	short rich_ground; /**< If the terminal has 256 colours, and this is not 0. */
};

#define BOX(ground, rich_ground)                                     \
	{                                                            \
		A_NORMAL, A_NORMAL, COLOR_BLACK, ground, rich_ground \
	}

static const struct look looks[CLEW_PEN_COUNT] = {
	[CLEW_PEN_PLAIN] = { A_NORMAL, A_NORMAL, DEFAULT, DEFAULT, 0 },
	[CLEW_PEN_BOLD] = { A_BOLD, A_BOLD, DEFAULT, DEFAULT, 0 },
	[CLEW_PEN_FAINT] = { A_DIM, A_DIM, DEFAULT, DEFAULT, 0 },
	[CLEW_PEN_RED] = { A_NORMAL, A_BOLD, COLOR_RED, DEFAULT, 0 },
	[CLEW_PEN_YELLOW] = { A_NORMAL, A_NORMAL, COLOR_YELLOW, DEFAULT, 0 },
	[CLEW_PEN_GREEN] = { A_NORMAL, A_NORMAL, COLOR_GREEN, DEFAULT, 0 },
	[CLEW_PEN_ACCENT] = { A_NORMAL, A_BOLD, COLOR_CYAN, DEFAULT, 0 },
	[CLEW_PEN_BAR] = { A_REVERSE, A_REVERSE, DEFAULT, DEFAULT, 0 },
	[CLEW_PEN_MATCH] = { A_BOLD | A_UNDERLINE, A_BOLD | A_UNDERLINE, COLOR_MAGENTA, DEFAULT, 0 },
	[CLEW_PEN_BOX_FRAME] = BOX(COLOR_WHITE, 250),
	[CLEW_PEN_BOX_BROKEN] = BOX(COLOR_RED, 203),
	[CLEW_PEN_BOX_MATCH] = { A_NORMAL, A_BOLD | A_UNDERLINE, COLOR_BLACK, COLOR_MAGENTA, 213 },
	[CLEW_PEN_BOX_SELECTED] = { A_BOLD | A_REVERSE, A_BOLD | A_REVERSE, COLOR_BLUE, COLOR_WHITE, 231 },
	[CLEW_PEN_BOX_CHANGES] = BOX(COLOR_BLUE, 75),
	BOX(COLOR_CYAN, 111),
	BOX(COLOR_CYAN, 153),
	BOX(COLOR_WHITE, 253),
	BOX(COLOR_YELLOW, 224),
	BOX(COLOR_RED, 217),
	BOX(COLOR_RED, 203),
	[CLEW_PEN_BOX_MODULES] = BOX(COLOR_YELLOW, 215),
	BOX(COLOR_GREEN, 150),
	BOX(COLOR_CYAN, 116),
	BOX(COLOR_YELLOW, 222),
	BOX(COLOR_CYAN, 147),
	BOX(COLOR_YELLOW, 180),
	BOX(COLOR_GREEN, 115),
	BOX(COLOR_WHITE, 217),
};

static void make_pens(struct clew_canvas *canvas)
{
	const char *refusal = getenv("NO_COLOR");
	bool has_colour =
		!(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
	for (int pen = 0; pen < CLEW_PEN_COUNT; pen++) {
		struct look look = looks[pen];
		if (look.rich_ground && COLORS >= RICH_COLOURS) {
			look.ground = look.rich_ground;
			look.text = look.text == COLOR_BLACK ? INK : look.text;
		}
		bool is_coloured = has_colour && init_pair((short)(pen + 1), look.text, look.ground) == OK;
		canvas->pens[pen] =
			is_coloured ? look.attributes | COLOR_PAIR((unsigned)pen + 1) : look.without_colour;
	}
}

struct clew_error *clew_canvas_open(struct clew_canvas *ret)
{
	*ret = (struct clew_canvas){ 0 };
	// Names are UTF-8, whatever the user's locale; and numbers keep their decimal point.
	setlocale(LC_CTYPE, "C.UTF-8");
	// The profile may have come through standard input.
	ret->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!ret->keyboard)
		return clew_error_os(errno, "opening the terminal");
	// ncurses would prefer these to the terminal's size, even after that changes.
	unsetenv("COLUMNS");
	unsetenv("LINES");
	ret->screen = newterm(NULL, stdout, ret->keyboard);
	const char *addressing = ret->screen ? tigetstr("cup") : NULL;
	if (!addressing)
		return clew_error_new(
			"the terminal's type is unknown or too simple; set TERM=xterm-256color, or use "
			"'stackclew report'");
	raw();
	noecho();
	nonl();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	make_pens(ret);
	return NULL;
}

void clew_canvas_cleanup(struct clew_canvas *canvas)
{
	if (canvas->screen) {
		endwin();
		delscreen(canvas->screen);
	}
	if (canvas->keyboard && canvas->keyboard != stdin)
		fclose(canvas->keyboard);
}

static void draw_printable(struct clew_canvas *canvas, enum clew_pen pen, const char *text, size_t length)
{
	if (canvas->x >= COLS || !length)
		return;
	length = clew_text_prefix(text, length, (size_t)(COLS - canvas->x));
	attrset((int)canvas->pens[pen]);
	mvaddnstr(canvas->y, canvas->x, text, (int)length);
	canvas->x += (int)clew_text_width(text, length);
}

void clew_draw(struct clew_canvas *canvas, enum clew_pen pen, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_put_printable_format(&text, format, arguments);
	va_end(arguments);
	draw_printable(canvas, pen, text.items, text.count);
}

void clew_draw_name(struct clew_canvas *canvas, enum clew_pen pen, const char *name, int width)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	clew_put_shortened(&text, name, (size_t)CLEW_MAX(width, 0));
	draw_printable(canvas, pen, text.items, text.count);
}

void clew_draw_fill(struct clew_canvas *canvas, enum clew_pen pen, int x)
{
	clew_draw(canvas, pen, "%*s", CLEW_MAX(x - canvas->x, 0), "");
}

void clew_draw_paragraph(struct clew_canvas *canvas, enum clew_pen pen, const char *text, int top, int bottom)
{
	CLEW_AUTO(vector) clew_buffer printable = { 0 };
	clew_put_printable(&printable, text, strlen(text));
	const char *rest = clew_buffer_text(&printable);
	int x = canvas->x;
	do {
		size_t length = clew_text_line(rest, (size_t)CLEW_MAX(COLS - x, 0));
		if (canvas->y >= top && canvas->y < bottom)
			draw_printable(canvas, pen, rest, length);
		clew_canvas_move(canvas, canvas->y + 1, x);
		rest += length + strspn(rest + length, " ");
	} while (*rest);
	canvas->x = 0;
}
