#include "web/page.h"

#include <libdeflate.h>

#include "web/listings.h"
#include "web/pack.h"

/* Each ends with a zero, which the size of the engine does not count. See assets.S. */
extern const char clew_page_style[], clew_page_script[], clew_page_engine[];
extern const uint32_t clew_page_engine_size;

enum {
	COMPRESSION_LEVEL = 3
};

/*
 * No text of the profile stands in the markup: all of it is inside the base64. The policy makes the
 * browser refuse any request, and any string that a script would hand it as markup.
 */
static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
	"style-src 'unsafe-inline'; script-src 'unsafe-inline' 'wasm-unsafe-eval'; base-uri 'none'; "
	"form-action 'none'; require-trusted-types-for 'script'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>stackclew</title>\n<link rel=\"icon\" href=\"data:,\">\n";

static void put_base64(clew_buffer *out, const uint8_t *bytes, size_t size)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *text = CLEW_EXTEND(out, (size + 2) / 3 * 4);
	for (size_t at = 0; at < size; at += 3) {
		size_t left = size - at;
		uint32_t group = (uint32_t)bytes[at] << 16 | (left > 1 ? (uint32_t)bytes[at + 1] << 8 : 0) |
				 (left > 2 ? bytes[at + 2] : 0);
		for (size_t i = 0; i < 4; i++)
			*text++ = i <= left ? digits[group >> (18 - 6 * i) & 63] : '=';
	}
}

static void put_blob(clew_buffer *out, const char *id, const void *bytes, size_t size)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
	if (!compressor)
		clew_out_of_memory();
	size_t room = libdeflate_gzip_compress_bound(compressor, size);
	CLEW_AUTO(free) uint8_t *packed = clew_reallocate(NULL, room, 1);
	size_t packed_size = libdeflate_gzip_compress(compressor, bytes, size, packed, room);
	libdeflate_free_compressor(compressor);
	clew_put_format(out, "<script type=\"application/gzip\" id=\"%s\">", id);
	put_base64(out, packed, packed_size);
	clew_put_text(out, "</script>\n");
}

static void put_setting(clew_buffer *out, const char *key, const char *value)
{
	clew_pack_text(out, key);
	clew_pack_text(out, value ? value : "");
}

static void put_number_setting(clew_buffer *out, const char *key, double value)
{
	clew_put_format(out, "%s%c%.15g%c", key, 0, value, 0);
}

/** The page's first state, under the keys of its URL fragment. An empty key ends it. */
static void put_settings(clew_buffer *out, const struct clew_page *page, const struct clew_query *query)
{
	static const char *const keys[CLEW_FILTER_COUNT] = {
		[CLEW_FILTER_GROUP] = "group-pats", [CLEW_FILTER_FOLD] = "fold-pats",
		[CLEW_FILTER_INCLUDE] = "inc-pats", [CLEW_FILTER_EXCLUDE] = "exc-pats",
		[CLEW_FILTER_PROCESS] = "process",  [CLEW_FILTER_THREAD] = "thread",
	};
	for (size_t filter = 0; filter < CLEW_FILTER_COUNT; filter++)
		put_setting(out, keys[filter], query->filters[filter]);
	if (page->metric)
		put_setting(out, "metric", clew_profile_text(page->profile, page->metric->name));
	if (query->fold_percent > 0)
		put_number_setting(out, "fold-pct", query->fold_percent);
	if (query->has_start)
		put_number_setting(out, "start", query->start_ms);
	if (query->has_end)
		put_number_setting(out, "end", query->end_ms);
	clew_put_byte(out, 0);
}

static struct clew_error *check_patterns(const struct clew_page *page, const struct clew_query *query)
{
	CLEW_AUTO(source) struct clew_source *no_samples = clew_source_create(page->profile, NULL);
	CLEW_AUTO(result) struct clew_result *result = NULL;
	struct clew_query patterns = { 0 };
	for (size_t filter = CLEW_FILTER_GROUP; filter <= CLEW_FILTER_EXCLUDE; filter++)
		patterns.filters[filter] = query->filters[filter];
	return clew_query_run(no_samples, &patterns, NULL, &result);
}

struct clew_error *clew_put_page(clew_buffer *out, const struct clew_page *page)
{
	const struct clew_query *query = page->query ? page->query : &(struct clew_query){ 0 };
	CLEW_TRY(check_patterns(page, query));

	// In the order that load() in session.wasm.c reads it.
	CLEW_AUTO(vector) clew_buffer data = { 0 };
	clew_pack_text(&data, page->title);
	put_settings(&data, page, query);
	bool has_listings = page->with_source && !page->baseline;
	clew_pack_profile(&data, page->profile, has_listings);
	clew_put_byte(&data, page->baseline != NULL);
	if (page->baseline) {
		clew_pack_profile(&data, page->baseline, false);
		clew_pack_text(&data, clew_profile_text(page->baseline, page->baseline_metric->name));
		clew_put_byte(&data, page->drift_percent != NULL);
		if (page->drift_percent)
			clew_put(&data, page->drift_percent, sizeof(double));
	}
	if (has_listings)
		clew_pack_listings(&data, page);

	clew_put_format(out, "%s<style>%s</style>\n<body>\n", head, clew_page_style);
	clew_put_text(out,
		      "<noscript>This profile is drawn by a script. Allow scripts to see it.</noscript>\n");
	put_blob(out, "engine", clew_page_engine, clew_page_engine_size);
	// The script stands before the profile, so that the engine compiles while the browser reads on.
	clew_put_format(out, "<script>%s</script>\n", clew_page_script);
	put_blob(out, "profile", data.items, data.count);
	return NULL;
}
