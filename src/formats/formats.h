/* The one table of the formats that profiles are read from and written to. */
#ifndef CLEW_FORMATS_FORMATS_H
#define CLEW_FORMATS_FORMATS_H

#include "io/input.h"
#include "io/output.h"
#include "profile/profile.h"

/** For files that hold raw stacks, whose binaries are needed to read them. */
struct clew_load_options {
	const char *sysroot; /**< Where the recorded machine's files are, or NULL. */
};

/** What a reader works on. It adds to the profile, whose provenance starts as zeros for each file. */
struct clew_import {
	struct clew_profile *profile;
	struct clew_input *input;
	const char *path; /**< For warnings. Errors get it from the caller. */
	struct clew_load_options options;
};

/** What a writer works on. The caller finishes the output. */
struct clew_export {
	const struct clew_profile *profile;
	const struct clew_metric *metric; /**< The only one written, or the first where several fit. */
	double folded_scale;		  /**< Multiplies folded weights. With 0 the writer chooses. */
	struct clew_output *output;
};

struct clew_format {
	const char *name;
	/** Whether a file that starts with @p head is of this format. NULL if it is not read. */
	bool (*recognise)(struct clew_bytes head);
	struct clew_error *(*read)(struct clew_import *import);
	struct clew_error *(*write)(const struct clew_export *export); /**< NULL if it is not written. */
	unsigned output_flags;
	bool is_binary, holds_all_metrics;
};

extern const struct clew_format clew_format_nettrace, clew_format_perfview_json, clew_format_folded;

/** In the order in which they are tried on a file, with NULL last. */
extern const struct clew_format *const clew_formats[];

/**
 * Adds a file, or standard input for "-", to @p profile. Its format is recognised by content. After an
 * error the profile may hold a part of the file.
 */
CLEW_MUST_USE struct clew_error *clew_profile_load(struct clew_profile *profile, const char *path);
CLEW_MUST_USE struct clew_error *clew_profile_load_with(struct clew_profile *profile, const char *path,
							struct clew_load_options options);

/** Opens a file as clew_profile_load() does, and finds its format. The error names the file. */
CLEW_MUST_USE struct clew_error *clew_format_open(const char *path, struct clew_input **input,
						  const struct clew_format **format);

/** For readers: the metric of that name, which an earlier file may have begun. */
struct clew_metric *clew_import_metric(struct clew_import *import, const char *name, enum clew_unit unit);
/** For readers: warns that the file ends early. */
void clew_import_warn_cut(struct clew_import *import);

#endif
