/* The listings that listings.c packed, with the samples that the present query leaves. */
#include <inttypes.h>

#include "annotate/hits.h"
#include "profile/names.h"
#include "web/session.wasm.h"

static struct clew_session *const session = &clew_session;

/** A failed reader if the page has no listing of that name. */
static struct clew_reader find_listing(const char *name, bool wants_code)
{
	struct clew_reader in = session->listings;
	for (const char *listed; *(listed = clew_read_string(&in));) {
		struct clew_reader source = clew_read_part(&in, clew_read_uleb(&in));
		struct clew_reader code = clew_read_part(&in, clew_read_uleb(&in));
		if (strcmp(listed, name) == 0)
			return wants_code ? code : source;
	}
	return (struct clew_reader){ .failed = true };
}

static uint32_t find_function(const struct clew_profile *profile, const char *name)
{
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	for (uint32_t function = 1; function < profile->functions.count; function++, text.count = 0) {
		clew_put_full_name(&text, profile, function);
		if (strcmp(clew_short_name(clew_buffer_text(&text)), name) == 0)
			return function;
	}
	return 0;
}

static struct clew_listing_row read_row(struct clew_reader *in)
{
	struct clew_listing_row row = { .kind = clew_read_u8(in) };
	row.line = (uint32_t)clew_read_uleb(in);
	row.address = clew_read_uleb(in);
	row.file = clew_read_string(in);
	row.text = clew_read_string(in);
	row.inlined = clew_read_string(in);
	return row;
}

/** Every hit is on a listed row. A caller's address lies inside its call, not at its start. */
static struct clew_listing_row *row_of(const struct clew_listing_draft *draft, const struct clew_hit *hit)
{
	const struct clew_frame *frame = &draft->profile->frames.items[hit->frame];
	const char *file = clew_profile_text(draft->profile, frame->file);
	struct clew_listing_row *found = NULL;
	CLEW_EACH(row, &draft->annotation->rows) {
		if (row->kind == CLEW_LISTING_LINE && row->line == frame->line &&
		    strcmp(row->file, file) == 0)
			return row;
		if (row->kind == CLEW_LISTING_INSTRUCTION && row->address <= frame->address)
			found = row;
	}
	return found;
}

static void count_samples(struct clew_annotation *annotation, const char *name, bool by_address)
{
	const struct clew_profile *profile = session->page.profile;
	struct clew_listing_draft draft = { profile, .function = find_function(profile, name),
					    .annotation = annotation };
	CLEW_AUTO(free) double *weights = clew_result_stack_weights(session->result);
	clew_draft_count(&draft, weights, by_address);
	CLEW_EACH(hit, &draft.hits) {
		struct clew_listing_row *row = row_of(&draft, hit);
		if (row) {
			row->self += hit->self;
			row->total += hit->total;
		}
	}
	CLEW_RELEASE(&draft.hits);
}

static void reply_row(const struct clew_listing_row *row)
{
	CLEW_AUTO(free) char *address = clew_format("%" PRIx64, row->address);
	clew_reply_object(NULL);
	clew_reply_number("kind", row->kind);
	clew_reply_number("line", row->line);
	clew_reply_text("address", address);
	clew_reply_name("text", row->text);
	clew_reply_name("inlined", row->inlined);
	clew_reply_number("inclusive", row->total);
	clew_reply_number("inclusivePercent", clew_result_percent(session->result, row->total));
	clew_reply_number("exclusive", row->self);
	clew_reply_number("exclusivePercent", clew_result_percent(session->result, row->self));
	clew_reply_end();
}

/** Of the focus. It has no rows if the page does not hold that function. */
CLEW_TO_SCRIPT(listing) void listing(bool wants_code)
{
	const char *name = clew_source_name(session->source, session->focus);
	struct clew_reader in = find_listing(name, wants_code);
	clew_reply_name("name", name);
	clew_reply_list("notes");
	for (const char *note; *(note = clew_read_string(&in));)
		clew_reply_name(NULL, note);
	clew_reply_end();

	struct clew_annotation annotation = { 0 };
	while (clew_reader_left(&in))
		CLEW_PUSH(&annotation.rows, read_row(&in));
	if (annotation.rows.count)
		count_samples(&annotation, name, wants_code);
	clew_reply_list("lines");
	CLEW_EACH(row, &annotation.rows)
		reply_row(row);
	clew_reply_end();
	CLEW_RELEASE(&annotation.rows);
}
