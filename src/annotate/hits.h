/* Where in one function the samples fall, and what the two kinds of listing share. */
#ifndef CLEW_ANNOTATE_HITS_H
#define CLEW_ANNOTATE_HITS_H

#include "annotate/annotation.h"

/** A line or an address that has samples. */
struct clew_hit {
	uint64_t place; /**< An address, or the pair of a file and a line. */
	uint32_t frame; /**< One of the function's frames there. */
	uint32_t host;	/**< The physical function that it lies in. */
	double self, total;
};

typedef CLEW_VECTOR(struct clew_hit) clew_hits;

#define CLEW_GAP_ROW ((struct clew_listing_row){ CLEW_LISTING_GAP, .file = "", .text = "", .inlined = "" })

/** An annotation in the making. */
struct clew_listing_draft {
	const struct clew_profile *profile;
	const struct clew_symbol_search *search;
	uint32_t function;
	clew_hits hits; /**< In the order of their places. */
	struct clew_annotation *annotation;
};

/** Fills the hits and the annotation's total. */
void clew_draft_count(struct clew_listing_draft *draft, const double *stack_weights, bool by_address);

/** A copy that lives as long as the annotation. NULL gives "". */
const char *clew_draft_text(struct clew_listing_draft *draft, const char *text);
CLEW_PRINTF(2, 3) void clew_draft_note(struct clew_listing_draft *draft, const char *format, ...);

/** The row of a hit, with no text yet. */
struct clew_listing_row clew_draft_row(struct clew_listing_draft *draft, const struct clew_hit *hit,
				       enum clew_listing_row_kind kind);

void clew_list_lines(struct clew_listing_draft *draft);

/** @p symbols is NULL if the module's file was not found. */
void clew_list_instructions(struct clew_listing_draft *draft, struct clew_symbols *symbols);

#endif
