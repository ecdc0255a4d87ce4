/* One line of text that is edited in place. */
#ifndef CLEW_TUI_FIELD_H
#define CLEW_TUI_FIELD_H

#include "support/buffer.h"
#include "tui/canvas.h"

/** A character, or one of ncurses' KEY_ codes with this added. */
#define CLEW_KEY(code) (0x200000 + (code))
#define CLEW_CONTROL(letter) ((letter) - 'A' + 1)

enum {
	CLEW_KEY_ESCAPE = 27,
	CLEW_KEY_ENTER = '\r',
	CLEW_KEY_BACKSPACE = 127,
};

struct clew_field {
	clew_buffer text;
	size_t caret; /**< In bytes. */
};

void clew_field_set(struct clew_field *field, const char *text);
/** Takes the keys that a shell's line editor does. */
void clew_field_edit(struct clew_field *field, int key);
/** Draws it to the right edge, scrolled so that the caret shows. Returns the caret's column. */
int clew_field_draw(struct clew_field *field, struct clew_canvas *canvas, enum clew_pen pen);

#endif
