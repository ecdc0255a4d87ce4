#include "cli/printer.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/shorten.h"
#include "formats/numbers.h"
#include "support/text.h"

enum {
	WIDTH_IN_A_PIPE = 240, /**< Most names stay whole for grep, and none fills a screen. */
	NARROWEST_TEXT = 16,
};

static size_t find_width(bool is_terminal)
{
	const char *columns = getenv("COLUMNS");
	long asked = columns ? strtol(columns, NULL, 10) : 0;
	if (asked > 0)
		return (size_t)CLEW_MIN(asked, CLEW_WIDTH_UNLIMITED);
	struct winsize size;
	return is_terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
											  : WIDTH_IN_A_PIPE;
}

static bool wants_colour(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0);
}

struct clew_error *clew_printer_open(const char *path, enum clew_style style, size_t width,
				     struct clew_printer *ret)
{
	bool is_terminal = !path && isatty(STDOUT_FILENO);
	*ret = (struct clew_printer){
		.style = style,
		.width = width == CLEW_WIDTH_OF_TERMINAL ? find_width(is_terminal) : width,
		.has_colour = is_terminal && wants_colour(),
	};
	CLEW_TRY(clew_output_create(path, 0, &ret->output));
	ret->buffer = clew_output_buffer(ret->output);
	if (style == CLEW_STYLE_JSON) {
		ret->json = clew_json_create(ret->buffer);
		clew_json_open_object(ret->json);
	}
	return NULL;
}

struct clew_error *clew_printer_finish(struct clew_printer *printer)
{
	if (printer->json) {
		if (printer->keys)
			clew_json_close_array(printer->json);
		clew_json_close_object(printer->json);
		clew_put_byte(printer->buffer, '\n');
	}
	return clew_output_finish(printer->output);
}

void clew_printer_cleanup(struct clew_printer *printer)
{
	clew_json_destroy(printer->json);
	clew_output_destroy(printer->output);
}

static void print_printable(struct clew_printer *printer, enum clew_ink ink, const char *text, size_t length)
{
	static const char *const codes[] = {
		[CLEW_INK_BOLD] = "\033[1m",	[CLEW_INK_FAINT] = "\033[2m",  [CLEW_INK_RED] = "\033[31m",
		[CLEW_INK_YELLOW] = "\033[33m", [CLEW_INK_GREEN] = "\033[32m",
	};
	bool is_inked = printer->has_colour && ink != CLEW_INK_PLAIN;
	if (is_inked)
		clew_put_text(printer->buffer, codes[ink]);
	clew_put(printer->buffer, text, length);
	if (is_inked)
		clew_put_text(printer->buffer, "\033[0m");
	printer->column += clew_text_width(text, length);
}

void clew_print(struct clew_printer *printer, enum clew_ink ink, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEW_AUTO(vector) clew_buffer printable = { 0 };
	clew_put_printable_format(&printable, format, arguments);
	va_end(arguments);
	print_printable(printer, ink, printable.items, printable.count);
}

void clew_print_spaces(struct clew_printer *printer, size_t count)
{
	memset(CLEW_EXTEND(printer->buffer, count), ' ', count);
	printer->column += count;
}

void clew_print_cell(struct clew_printer *printer, enum clew_ink ink, int width, const char *ascii)
{
	size_t length = strlen(ascii);
	clew_print_spaces(printer, CLEW_MAX((size_t)width, length) - length);
	print_printable(printer, ink, ascii, length);
}

static size_t room_left(const struct clew_printer *printer)
{
	return CLEW_MAX(printer->width, printer->column + NARROWEST_TEXT) - printer->column;
}

void clew_print_name(struct clew_printer *printer, enum clew_ink ink, const char *name)
{
	CLEW_AUTO(vector) clew_buffer shortened = { 0 };
	clew_put_shortened(&shortened, name, room_left(printer));
	print_printable(printer, ink, shortened.items, shortened.count);
}

void clew_print_paragraph(struct clew_printer *printer, enum clew_ink ink, const char *text)
{
	CLEW_AUTO(vector) clew_buffer printable = { 0 };
	clew_put_printable(&printable, text, strlen(text));
	size_t indent = printer->column, room = room_left(printer);
	const char *rest = clew_buffer_text(&printable);
	do {
		size_t length = clew_text_line(rest, room);
		clew_print_spaces(printer, indent - printer->column);
		print_printable(printer, ink, rest, length);
		clew_print_newline(printer);
		rest += length + strspn(rest + length, " ");
	} while (*rest);
}

void clew_print_newline(struct clew_printer *printer)
{
	clew_put_byte(printer->buffer, '\n');
	printer->column = 0;
	clew_output_drain(printer->output);
}

static void start_field(struct clew_printer *printer)
{
	if (printer->json) {
		if (!printer->column)
			clew_json_open_object(printer->json);
		clew_json_text(printer->json, printer->keys[printer->column]);
	} else if (printer->column) {
		clew_put_byte(printer->buffer, ',');
	}
}

static void end_field(struct clew_printer *printer)
{
	if (printer->keys[++printer->column])
		return;
	if (printer->json)
		clew_json_close_object(printer->json);
	clew_print_newline(printer);
}

void clew_records_start(struct clew_printer *printer, const char *list_name, const char *const *keys)
{
	printer->keys = keys;
	if (printer->json)
		clew_json_member_array(printer->json, list_name);
	for (; !printer->json && *keys; keys++)
		clew_field_text(printer, *keys);
}

static void put_csv_text(clew_buffer *buffer, const char *text)
{
	CLEW_AUTO(vector) clew_buffer field = { 0 };
	// A spreadsheet would run a cell that starts like a formula.
	char first = text[strspn(text, " ")];
	if (first && strchr("=+-@", first))
		clew_put_byte(&field, '\'');
	clew_put_printable(&field, text, strlen(text));
	// In some languages spreadsheets split at semicolons.
	bool needs_quotes = strpbrk(text, "\",; ") != NULL;
	clew_put_text(buffer, needs_quotes ? "\"" : "");
	CLEW_EACH(byte, &field) {
		if (*byte == '"')
			clew_put_byte(buffer, '"');
		CLEW_PUSH(buffer, *byte);
	}
	clew_put_text(buffer, needs_quotes ? "\"" : "");
}

void clew_field_text(struct clew_printer *printer, const char *text)
{
	start_field(printer);
	if (printer->json)
		clew_json_text(printer->json, text);
	else
		put_csv_text(printer->buffer, text);
	end_field(printer);
}

void clew_field_number(struct clew_printer *printer, double number)
{
	start_field(printer);
	if (printer->json && isfinite(number))
		clew_json_number(printer->json, number);
	else if (printer->json)
		clew_json_null(printer->json);
	else if (isfinite(number))
		clew_put_decimal(printer->buffer, number);
	end_field(printer);
}

void clew_field_bool(struct clew_printer *printer, bool value)
{
	start_field(printer);
	if (printer->json)
		clew_json_bool(printer->json, value);
	else
		clew_put_text(printer->buffer, value ? "true" : "false");
	end_field(printer);
}
