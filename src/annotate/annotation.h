/* One function's source and instructions, with the samples of each line. Texts are not escaped. */
#ifndef CLEW_ANNOTATE_ANNOTATION_H
#define CLEW_ANNOTATE_ANNOTATION_H

#include "profile/profile.h"
#include "symbols/symbols.h"

enum clew_listing {
	CLEW_LISTING_SOURCE,
	CLEW_LISTING_INSTRUCTIONS,
};

enum clew_listing_row_kind {
	CLEW_LISTING_FILE, /**< A heading: its text is a path. */
	CLEW_LISTING_LINE,
	CLEW_LISTING_INSTRUCTION,
	CLEW_LISTING_GAP, /**< Rows far from any sample were left out here. */
};

struct clew_listing_row {
	enum clew_listing_row_kind kind;
	uint32_t line;	     /**< In the function itself; 0 if unknown. */
	uint64_t address;    /**< Of an instruction, at link time. */
	const char *file;    /**< Never NULL, like the other texts. */
	const char *text;    /**< A line of source with its tabs expanded, or an instruction. */
	const char *inlined; /**< The innermost function that was inlined at an instruction. */
	/** The samples taken there; and those, and the ones in what it calls. Each counts once. */
	double self, total;
};

struct clew_annotation {
	const char *name; /**< "libc.so.6!malloc" */
	double total;	  /**< Of the samples with the function in their stack. */
	CLEW_VECTOR(struct clew_listing_row) rows;
	CLEW_VECTOR(const char *) notes; /**< Sentences on what is missing, and how to get it. */
	struct clew_strings texts;
};

/** It keeps the modules' files open from one annotation to the next. */
struct clew_annotator;

/**
 * @param search For binaries, debug files and, under its folders, source files. May be NULL. It and
 * @p profile outlive the result.
 */
struct clew_annotator *clew_annotator_create(const struct clew_profile *profile,
					     const struct clew_symbol_search *search);
void clew_annotator_destroy(struct clew_annotator *annotator);
CLEW_DEFINE_CLEANUP(annotator)

/** Chooses the samples to show. Takes over @p weights, one for each of the profile's stacks. */
void clew_annotator_set_weights(struct clew_annotator *annotator, double *weights);

/** The function of the profile that a view shows as @p name, with or without its module; 0 if none. */
uint32_t clew_annotator_find(const struct clew_annotator *annotator, const char *name);

/** Covers every function of that module and name: cold parts, overloads and inlined copies. */
struct clew_annotation clew_annotate(struct clew_annotator *annotator, uint32_t function,
				     enum clew_listing listing);
void clew_annotation_cleanup(struct clew_annotation *annotation);

#endif
