#include "web/listings.h"

#include <math.h>

#include "annotate/annotation.h"
#include "web/pack.h"

enum {
	MOST_FUNCTIONS = 200,
	/** A function's own samples count this much more than its callees' towards being listed. */
	SELF_PREFERENCE = 20,
};

struct candidate {
	uint32_t function;
	double score;
};

/** Each metric has the same say, so that a listing has the lines that any of them reaches. */
static double *blend_metrics(const struct clew_profile *profile)
{
	double *shares = CLEW_NEW_ARRAY(double, profile->stacks.count);
	CLEW_EACH(each, &profile->metrics) {
		const struct clew_metric *metric = *each;
		double total = 0;
		for (size_t i = 0; i < metric->count; i++)
			total += fabs(metric->weights[i]);
		for (size_t i = 0; total > 0 && i < metric->count; i++)
			shares[metric->stacks[i]] += fabs(metric->weights[i]) / total;
	}
	return shares;
}

static int compare_scores(const void *a, const void *b)
{
	return CLEW_COMPARE(((const struct candidate *)b)->score, ((const struct candidate *)a)->score);
}

/** Every function, hottest first. */
static struct candidate *rank_functions(const struct clew_profile *profile, const double *shares)
{
	struct candidate *ranking = CLEW_NEW_ARRAY(struct candidate, profile->functions.count);
	CLEW_AUTO(free) double *below = CLEW_NEW_ARRAY(double, profile->stacks.count);
	for (size_t id = profile->stacks.count - 1; id; id--) {
		struct clew_stack stack = profile->stacks.items[id];
		uint32_t function = profile->frames.items[stack.frame].function;
		below[stack.parent] += below[id] + shares[id];
		ranking[function].function = function;
		if (profile->functions.items[function].module)
			ranking[function].score += below[id] + SELF_PREFERENCE * shares[id];
	}
	qsort(ranking, profile->functions.count, sizeof(*ranking), compare_scores);
	return ranking;
}

static void put_listing(clew_buffer *out, const struct clew_annotation *annotation)
{
	CLEW_AUTO(vector) clew_buffer listing = { 0 };
	CLEW_EACH(note, &annotation->notes)
		clew_pack_text(&listing, *note);
	clew_pack_text(&listing, "");
	CLEW_EACH(row, &annotation->rows) {
		clew_put_byte(&listing, row->kind);
		clew_put_uleb(&listing, row->line);
		clew_put_uleb(&listing, row->address);
		clew_pack_text(&listing, row->file);
		clew_pack_text(&listing, row->text);
		clew_pack_text(&listing, row->inlined);
	}
	clew_put_uleb(out, listing.count);
	clew_put(out, listing.items, listing.count);
}

void clew_pack_listings(clew_buffer *out, const struct clew_page *page)
{
	const struct clew_profile *profile = page->profile;
	double *shares = blend_metrics(profile);
	CLEW_AUTO(free) struct candidate *ranking = rank_functions(profile, shares);
	CLEW_AUTO(annotator) struct clew_annotator *annotator = clew_annotator_create(profile, page->search);
	clew_annotator_set_weights(annotator, shares);
	size_t count = CLEW_MIN(profile->functions.count, MOST_FUNCTIONS);
	for (const struct candidate *next = ranking; next < ranking + count && next->score > 0; next++) {
		CLEW_AUTO(annotation)
		struct clew_annotation source = clew_annotate(annotator, next->function, CLEW_LISTING_SOURCE);
		CLEW_AUTO(annotation)
		struct clew_annotation code =
			clew_annotate(annotator, next->function, CLEW_LISTING_INSTRUCTIONS);
		clew_pack_text(out, source.name);
		put_listing(out, &source);
		put_listing(out, &code);
	}
	clew_pack_text(out, "");
}
