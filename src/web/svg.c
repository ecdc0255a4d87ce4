#include <math.h>

#include "analysis/amounts.h"
#include "analysis/flame.h"
#include "analysis/shorten.h"
#include "support/text.h"
#include "web/look.h"
#include "web/page.h"

enum {
	WIDTH = 1200,
	MARGIN = 10,
	HEADING_HEIGHT = 56,
	BOX_HEIGHT = 18,
	LABEL_INSET = 4,
	LABEL_BASELINE = 12,
	SHORTEST_LABEL = 3,
	GRAPH_WIDTH = WIDTH - 2 * MARGIN,
	LONGEST_TOOLTIP = 400,
};

static const double narrowest_box = 0.5, box_gap = 0.5;
/** Of the labels' 11-pixel monospaced font. */
static const double column_width = 6.7;

struct picture {
	clew_buffer *out;
	struct clew_view *view;
	struct clew_palette palette;
	clew_buffer text; /**< Printable, and not yet escaped. */
};

/** Moves the pending text into the file. */
static void flush_text(struct picture *picture)
{
	CLEW_EACH(c, &picture->text) {
		if (strchr("<>&", *c))
			clew_put_format(picture->out, "&#%d;", *c);
		else
			clew_put_byte(picture->out, (uint8_t)*c);
	}
	picture->text.count = 0;
}

static void put_heading(struct picture *picture, const struct clew_page *page, uint32_t levels)
{
	clew_buffer *out = picture->out;
	const struct clew_result *result = picture->view->result;
	size_t height = HEADING_HEIGHT + (size_t)levels * BOX_HEIGHT + MARGIN;
	clew_put_format(out,
			"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
			"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
			"viewBox=\"0 0 %d %zu\" font-family=\"ui-monospace, monospace\" font-size=\"11\" "
			"fill=\"#1b2028\">\n"
			"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
			"<g font-family=\"system-ui, sans-serif\">"
			"<text x=\"%d\" y=\"25\" font-size=\"16\" font-weight=\"600\">",
			WIDTH, height, WIDTH, height, MARGIN);
	clew_put_printable(&picture->text, page->title, strlen(page->title));
	flush_text(picture);
	clew_put_format(out, "</text><text x=\"%d\" y=\"44\" font-size=\"12\" fill=\"#5f6876\">", MARGIN);
	CLEW_AUTO(vector) clew_buffer summary = { 0 };
	clew_put_result_summary(&summary, result);
	clew_put_printable(&picture->text, summary.items, summary.count);
	flush_text(picture);
	if (page->baseline)
		clew_put_text(out, ". Red grew, blue shrank.");
	clew_put_text(out, "</text></g>\n");
}

static void put_box(struct picture *picture, const struct clew_box *box)
{
	clew_buffer *out = picture->out;
	const struct clew_result *result = picture->view->result;
	const struct clew_view_row *row = &picture->view->rows.items[box->row];
	const char *name = clew_source_name(result->source, row->name);

	clew_put_text(out, "<g><title>");
	clew_put_shortened(&picture->text, name, LONGEST_TOOLTIP);
	flush_text(picture);
	clew_put_format(out, " (%s, %s)</title>", clew_result_amount(result, row->inclusive.weight).text,
			clew_result_share(result, row->inclusive.weight).text);

	double x = MARGIN + box->left * GRAPH_WIDTH, width = box->width * GRAPH_WIDTH;
	size_t y = HEADING_HEIGHT + (size_t)box->depth * BOX_HEIGHT;
	uint32_t color = clew_source_is_diff(result->source)
				 ? clew_palette_change(&picture->palette, box->change)
				 : clew_palette_color(&picture->palette, row->name);
	clew_put_format(out,
			"<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>",
			x, y, fmax(width - box_gap, narrowest_box), BOX_HEIGHT - 1, color);

	double columns = (width - 2 * LABEL_INSET) / column_width;
	if (columns >= SHORTEST_LABEL) {
		clew_put_format(out, "<text x=\"%.1f\" y=\"%zu\">", x + LABEL_INSET, y + LABEL_BASELINE);
		clew_put_label(&picture->text, result->source, row->name, (size_t)columns);
		flush_text(picture);
		clew_put_text(out, "</text>");
	}
	clew_put_text(out, "</g>\n");
}

struct clew_error *clew_put_flame_svg(clew_buffer *out, const struct clew_page *page)
{
	CLEW_AUTO(source) struct clew_source *source = clew_page_source(page);
	CLEW_AUTO(result) struct clew_result *result = NULL;
	CLEW_TRY(
		clew_query_run(source, page->query ? page->query : &(struct clew_query){ 0 }, NULL, &result));
	CLEW_AUTO(view) struct clew_view *view = clew_view_create(result, CLEW_VIEW_TREE, 0);
	CLEW_AUTO(vector) clew_boxes boxes = { 0 };
	clew_flame_layout(view, 0, narrowest_box / GRAPH_WIDTH, &boxes);
	uint32_t levels = 0;
	CLEW_EACH(box, &boxes)
		levels = CLEW_MAX(levels, box->depth + 1);

	struct picture picture = { .out = out, .view = view };
	clew_palette_init(&picture.palette, source, false);
	put_heading(&picture, page, levels);
	CLEW_EACH(box, &boxes)
		put_box(&picture, box);
	clew_put_text(out, "</svg>\n");
	clew_palette_cleanup(&picture.palette);
	CLEW_RELEASE(&picture.text);
	return NULL;
}
