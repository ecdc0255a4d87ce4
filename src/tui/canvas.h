/* Text and colour on the screen. Whatever is drawn stays text, and stops at the right edge. */
#ifndef CLEW_TUI_CANVAS_H
#define CLEW_TUI_CANVAS_H

#include <curses.h>

#include "support/error.h"

enum clew_pen {
	CLEW_PEN_PLAIN,
	CLEW_PEN_BOLD,
	CLEW_PEN_FAINT,
	CLEW_PEN_RED,
	CLEW_PEN_YELLOW,
	CLEW_PEN_GREEN,
	CLEW_PEN_ACCENT,
	CLEW_PEN_BAR, /**< The title, and the selected row. */
	CLEW_PEN_MATCH,
	/* Boxes of the flame graph. */
	CLEW_PEN_BOX_FRAME, /**< Processes and threads. */
	CLEW_PEN_BOX_BROKEN,
	CLEW_PEN_BOX_MATCH,
	CLEW_PEN_BOX_SELECTED,
	CLEW_PEN_BOX_CHANGES, /**< From the largest fall to the largest growth. */
	CLEW_BOX_CHANGE_COUNT = 7,
	CLEW_PEN_BOX_MODULES = CLEW_PEN_BOX_CHANGES + CLEW_BOX_CHANGE_COUNT,
	CLEW_BOX_MODULE_COUNT = 8,
	CLEW_PEN_COUNT = CLEW_PEN_BOX_MODULES + CLEW_BOX_MODULE_COUNT,
};

struct clew_canvas {
	SCREEN *screen;
	FILE *keyboard;
	attr_t pens[CLEW_PEN_COUNT];
	int y, x; /**< Where the next text goes. */
};

CLEW_MUST_USE struct clew_error *clew_canvas_open(struct clew_canvas *ret);
void clew_canvas_cleanup(struct clew_canvas *canvas);

static inline void clew_canvas_move(struct clew_canvas *canvas, int y, int x)
{
	canvas->y = y;
	canvas->x = x;
}

CLEW_PRINTF(3, 4) void clew_draw(struct clew_canvas *canvas, enum clew_pen pen, const char *format, ...);
/** Shortened to @p width columns. */
void clew_draw_name(struct clew_canvas *canvas, enum clew_pen pen, const char *name, int width);
/** Spaces up to column @p x. */
void clew_draw_fill(struct clew_canvas *canvas, enum clew_pen pen, int x);
/** Breaks at spaces, goes on under its own start, and moves to the next line. Draws only from @p top to @p
 * bottom. */
void clew_draw_paragraph(struct clew_canvas *canvas, enum clew_pen pen, const char *text, int top,
			 int bottom);

#endif
