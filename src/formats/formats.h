/* The one table of the formats that profiles are read from and written to. */
#ifndef CLEW_FORMATS_FORMATS_H
#define CLEW_FORMATS_FORMATS_H

#include "formats/import.h"
#include "io/output.h"

struct clew_label {
	const char *key, *value;
};

/** What a writer works on. The caller finishes the output. */
struct clew_export {
	const struct clew_profile *profile;
	const struct clew_metric *metric; /**< The only one written, or the first where several fit. */
	const double *thread_cpu;	  /**< From clew_profile_thread_cpu(), before any filter. */
	double folded_scale;		  /**< Multiplies folded weights. With 0 the writer chooses. */
	struct clew_output *output;
	/** Of the whole profile, such as "service.name". OTLP keeps them. */
	const struct clew_label *labels;
	size_t label_count;
};

struct clew_format {
	const char *name;
	/** Whether a file that starts with @p head is of this format. NULL if it is not read. */
	bool (*recognise)(struct clew_bytes head);
	struct clew_error *(*read)(struct clew_import *import);
	struct clew_error *(*write)(const struct clew_export *export); /**< NULL if it is not written. */
	const char *extension; /**< Of the files that are written, if the format has its own. */
	unsigned output_flags;
	bool is_binary, holds_all_metrics;
};

extern const struct clew_format clew_format_nettrace;
extern const struct clew_format clew_format_perf_data;
extern const struct clew_format clew_format_pprof;
extern const struct clew_format clew_format_go_text;
extern const struct clew_format clew_format_perfview_json;
extern const struct clew_format clew_format_speedscope;
extern const struct clew_format clew_format_cpuprofile;
extern const struct clew_format clew_format_perfview_xml;
extern const struct clew_format clew_format_perf_script;
extern const struct clew_format clew_format_folded;
extern const struct clew_format clew_format_firefox;
extern const struct clew_format clew_format_otlp;

/** In the order in which they are tried on a file, with NULL last. */
extern const struct clew_format *const clew_formats[];

/**
 * Adds a file, or standard input for "-", to @p profile. Its format is recognised by content. After an
 * error the profile may hold a part of the file.
 */
CLEW_MUST_USE struct clew_error *clew_profile_load(struct clew_profile *profile, const char *path);
CLEW_MUST_USE struct clew_error *clew_profile_load_with(struct clew_profile *profile, const char *path,
							struct clew_load_options options);

/** Opens a file and finds its format. If only the latter fails, @p input is set all the same. */
CLEW_MUST_USE struct clew_error *clew_format_open(const char *path, struct clew_input **input,
						  const struct clew_format **format);

typedef struct clew_error *clew_import_action(void *context, const struct clew_format *format,
					      struct clew_import *import);

/** Opens and recognises a file, and runs @p action on it. Errors and warnings name the file. */
CLEW_MUST_USE struct clew_error *clew_import_file(struct clew_profile *profile, const char *path,
						  struct clew_load_options options,
						  clew_import_action *action, void *context);

#endif
