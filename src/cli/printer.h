/* Standard output for reports: text fitted to the terminal, or records as JSON or CSV. */
#ifndef CLEW_CLI_PRINTER_H
#define CLEW_CLI_PRINTER_H

#include "formats/json_writer.h"
#include "io/output.h"

enum clew_style {
	CLEW_STYLE_TEXT,
	CLEW_STYLE_JSON,
	CLEW_STYLE_CSV,
};

enum clew_ink {
	CLEW_INK_PLAIN,
	CLEW_INK_BOLD,
	CLEW_INK_FAINT,
	CLEW_INK_RED,
	CLEW_INK_YELLOW,
	CLEW_INK_GREEN,
};

enum {
	CLEW_WIDTH_OF_TERMINAL = 0,
	CLEW_WIDTH_UNLIMITED = 1 << 30,
};

struct clew_printer {
	enum clew_style style;
	size_t width; /**< Columns. */
	bool has_colour;
	size_t column; /**< Where the next text goes; in CSV, the next field. */
	const char *const *keys;
	struct clew_output *output;
	clew_buffer *buffer;
	struct clew_json *json; /**< In that style, the open object: add members before the records. */
};

/** @param path NULL for standard output. */
CLEW_MUST_USE struct clew_error *clew_printer_open(const char *path, enum clew_style style, size_t width,
						   struct clew_printer *ret);
CLEW_MUST_USE struct clew_error *clew_printer_finish(struct clew_printer *printer);
void clew_printer_cleanup(struct clew_printer *printer);

/* Text. Whatever is printed stays text: control characters are spelled out. */

CLEW_PRINTF(3, 4) void clew_print(struct clew_printer *printer, enum clew_ink ink, const char *format, ...);
void clew_print_spaces(struct clew_printer *printer, size_t count);
/** Aligns a number or a word of our own to the right. */
void clew_print_cell(struct clew_printer *printer, enum clew_ink ink, int width, const char *ascii);
/** Shortened to the rest of the line. */
void clew_print_name(struct clew_printer *printer, enum clew_ink ink, const char *name);
/** Breaks at spaces, goes on under its own start, and ends the line. */
void clew_print_paragraph(struct clew_printer *printer, enum clew_ink ink, const char *text);
void clew_print_newline(struct clew_printer *printer);

/* JSON and CSV: one list of records, each with a field for each key, in order. */

/** @param keys Ends with NULL, and must outlive the list. */
void clew_records_start(struct clew_printer *printer, const char *list_name, const char *const *keys);
void clew_field_text(struct clew_printer *printer, const char *text);
/** What is not finite is null, or an empty field. */
void clew_field_number(struct clew_printer *printer, double number);
void clew_field_bool(struct clew_printer *printer, bool value);

#endif
