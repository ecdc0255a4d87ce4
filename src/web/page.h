/* The two pictures of a profile that a browser shows: the interactive page and a static flame graph. */
#ifndef CLEW_WEB_PAGE_H
#define CLEW_WEB_PAGE_H

#include "analysis/diff.h"
#include "support/buffer.h"

struct clew_page {
	const char *title; /**< Such as the file's name. */
	const struct clew_profile *profile;
	const struct clew_metric *metric;    /**< The page holds every metric, and opens with this one. */
	const struct clew_profile *baseline; /**< NULL, or the profile from before, for a diff. */
	const struct clew_metric *baseline_metric;
	const double *drift_percent;	/**< NULL, or what replaces that of the diff's source. */
	const struct clew_query *query; /**< NULL, or the filters to open with. Its selection is not used. */
	bool with_source; /**< The page gets line numbers, and the source text around samples. Not for a diff.
			   */
	const struct clew_symbol_search *search; /**< NULL, or where else the source files may be. */
};

static inline struct clew_source *clew_page_source(const struct clew_page *page)
{
	if (!page->baseline)
		return clew_source_create(page->profile, page->metric);
	struct clew_source *source =
		clew_source_create_diff(page->baseline, page->baseline_metric, page->profile, page->metric);
	if (page->drift_percent)
		source->drift_percent = *page->drift_percent;
	return source;
}

/** Appends one HTML file that needs nothing else. It fails only on a bad pattern. */
CLEW_MUST_USE struct clew_error *clew_put_page(clew_buffer *out, const struct clew_page *page);

/** Appends an SVG file without scripts. It fails only on a bad pattern. */
CLEW_MUST_USE struct clew_error *clew_put_flame_svg(clew_buffer *out, const struct clew_page *page);

#endif
