#include "cli/annotate.h"

#include <inttypes.h>

#include "cli/command.h"
#include "support/text.h"

enum {
	SHARE_WIDTH = 7,
	PLACE_WIDTH = 8,
	INSTRUCTION_WIDTH = 48,
	HOT_PERCENT = 10, /**< Of the function. */
};

static double percent_of(double weight, double whole)
{
	return whole != 0 ? 100 * weight / whole : 0;
}

static void print_records(struct clew_printer *printer, const struct clew_annotation *annotation,
			  double whole)
{
	static const char *const keys[] = { "file",
					    "line",
					    "address",
					    "text",
					    "inlined",
					    "exclusive",
					    "exclusive_percent",
					    "inclusive",
					    "inclusive_percent",
					    NULL };
	clew_records_start(printer, "rows", keys);
	CLEW_EACH(row, &annotation->rows) {
		if (row->kind == CLEW_LISTING_FILE || row->kind == CLEW_LISTING_GAP)
			continue;
		CLEW_AUTO(free) char *address = clew_format("0x%" PRIx64, row->address);
		clew_field_text(printer, row->file);
		clew_field_number(printer, row->line);
		clew_field_text(printer, row->address ? address : "");
		clew_field_text(printer, row->text);
		clew_field_text(printer, row->inlined);
		clew_field_number(printer, row->self);
		clew_field_number(printer, percent_of(row->self, whole));
		clew_field_number(printer, row->total);
		clew_field_number(printer, percent_of(row->total, whole));
	}
	CLEW_EACH(note, &annotation->notes)
		clew_say("%s: %s", annotation->name, *note);
}

static void print_share(struct clew_printer *printer, enum clew_ink ink, double weight, double whole)
{
	if (weight != 0)
		clew_print(printer, ink, "%*.1f%%", SHARE_WIDTH - 1, percent_of(weight, whole));
	else
		clew_print(printer, ink, "%*s", SHARE_WIDTH, "");
}

static bool is_same_place(const struct clew_listing_row *a, const struct clew_listing_row *b)
{
	return a->line == b->line && strcmp(a->file, b->file) == 0 && strcmp(a->inlined, b->inlined) == 0;
}

static void print_instruction(struct clew_printer *printer, enum clew_ink ink,
			      const struct clew_listing_row *row, bool shows_place)
{
	clew_print(printer, ink, "  %*" PRIx64 "  %-*s", PLACE_WIDTH, row->address,
		   shows_place ? INSTRUCTION_WIDTH : 0, row->text);
	if (shows_place)
		clew_print(printer, CLEW_INK_FAINT, "  %s:%" PRIu32 "%s%s", clew_base_name(row->file),
			   row->line, *row->inlined ? " in " : "", row->inlined);
}

static void print_row(struct clew_printer *printer, const struct clew_annotation *annotation,
		      const struct clew_listing_row *row, double whole)
{
	enum clew_ink ink =
		percent_of(row->total, annotation->total) >= HOT_PERCENT ? CLEW_INK_RED : CLEW_INK_PLAIN;
	print_share(printer, ink, row->self, whole);
	print_share(printer, ink, row->total, whole);
	if (row->kind == CLEW_LISTING_FILE)
		clew_print(printer, CLEW_INK_BOLD, "  %s", row->text);
	else if (row->kind == CLEW_LISTING_GAP)
		clew_print(printer, CLEW_INK_FAINT, "  %*s", PLACE_WIDTH, "...");
	else if (row->kind == CLEW_LISTING_INSTRUCTION)
		print_instruction(printer, ink, row,
				  *row->file &&
					  (row == annotation->rows.items || !is_same_place(row, row - 1)));
	else if (row->line)
		clew_print(printer, ink, "  %*" PRIu32 "%s%s", PLACE_WIDTH, row->line, *row->text ? "  " : "",
			   row->text);
	else
		clew_print(printer, ink, "  %*s", PLACE_WIDTH, "no line");
	clew_print_newline(printer);
}

static void print_text(struct clew_printer *printer, const struct clew_annotation *annotation,
		       enum clew_listing listing, double whole)
{
	clew_print(printer, CLEW_INK_BOLD, "%s: %.1f%% total", annotation->name,
		   percent_of(annotation->total, whole));
	clew_print_newline(printer);
	clew_print(printer, CLEW_INK_BOLD, "%*s%*s  %*s", SHARE_WIDTH, "Self", SHARE_WIDTH, "Total",
		   PLACE_WIDTH, listing == CLEW_LISTING_INSTRUCTIONS ? "Address" : "Line");
	clew_print_newline(printer);
	CLEW_EACH(row, &annotation->rows)
		print_row(printer, annotation, row, whole);
	CLEW_EACH(note, &annotation->notes) {
		clew_print(printer, CLEW_INK_YELLOW, "Note: ");
		clew_print_paragraph(printer, CLEW_INK_PLAIN, *note);
	}
}

struct clew_error *clew_print_annotation(struct clew_printer *printer, struct clew_annotator *annotator,
					 const char *name, enum clew_listing listing, double whole)
{
	uint32_t function = clew_annotator_find(annotator, name);
	if (!function)
		return clew_error_new(
			"no function is called '%s'; give a name that --view by-name shows without groups",
			name);
	CLEW_AUTO(annotation) struct clew_annotation annotation = clew_annotate(annotator, function, listing);
	if (printer->style == CLEW_STYLE_TEXT)
		print_text(printer, &annotation, listing, whole);
	else
		print_records(printer, &annotation, whole);
	return NULL;
}
