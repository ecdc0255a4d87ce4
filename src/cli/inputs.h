/* FILE..., --metric and where to find symbols, for every command that reads profiles. */
#ifndef CLEW_CLI_INPUTS_H
#define CLEW_CLI_INPUTS_H

#include "analysis/query.h"
#include "cli/command.h"
#include "formats/collection.h"
#include "symbols/search.h"

/** All zeros is an empty one. Release it with CLEW_AUTO(inputs). */
struct clew_inputs {
	CLEW_VECTOR(const char *) paths;
	const char *metric_name; /**< NULL for the first that has samples. */
	bool is_quiet;		 /**< Warnings stay in the profile. */
	struct clew_load_options options;
	struct clew_symbol_search search;
	/** NULL, or one whose time range lets the load skip recordings of a folder. */
	const struct clew_query *query;

	/* Set by clew_inputs_load(). */
	struct clew_profile *profile;
	struct clew_metric *metric;
};

/** An argp child for a struct clew_inputs. It takes every argument; without one it reads a pipe. */
extern const struct argp clew_inputs_argp;

/** Merges the files into one profile, prints its warnings and chooses the metric. */
CLEW_MUST_USE struct clew_error *clew_inputs_load(struct clew_inputs *inputs);

void clew_say_warnings(const struct clew_profile *profile);

/** The files, with each folder replaced by its recordings. */
CLEW_MUST_USE struct clew_error *clew_inputs_list(const struct clew_inputs *inputs,
						  struct clew_collection *ret);

/** Fails if writing @p path would replace one of the files. NULL and "-" are standard output. */
CLEW_MUST_USE struct clew_error *clew_inputs_protect(const struct clew_inputs *inputs, const char *path);

void clew_inputs_cleanup(struct clew_inputs *inputs);

#endif
