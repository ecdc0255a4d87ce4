/* A metric in the shape that pprof and OTLP share. Each table counts from 1, and holds only what is used. */
#ifndef CLEW_FORMATS_CATALOG_H
#define CLEW_FORMATS_CATALOG_H

#include "profile/profile.h"
#include "support/buffer.h"

/* Names are ids of the catalog's texts. */

struct clew_catalog_mapping {
	uint64_t start, limit, file_offset;
	uint32_t path, build_id;
};

struct clew_catalog_function {
	uint32_t name, file;
};

struct clew_catalog_line {
	uint32_t function, number;
};

/** A frame with those that it was inlined into. Its lines are innermost first. */
struct clew_catalog_location {
	uint64_t address;
	uint32_t mapping, first_line, line_count;
};

/** All samples of one thread with one stack. */
struct clew_catalog_group {
	uint32_t thread, stack, count;
	uint32_t first, last; /**< Samples. next_samples leads from the one to the other. */
	double weight;
};

struct clew_catalog {
	const struct clew_profile *profile;
	struct clew_strings texts; /**< Printable. */
	CLEW_VECTOR(struct clew_catalog_mapping) mappings;
	CLEW_VECTOR(struct clew_catalog_function) functions;
	CLEW_VECTOR(struct clew_catalog_location) locations;
	CLEW_VECTOR(struct clew_catalog_line) lines; /**< From 0, like the groups. */
	CLEW_VECTOR(struct clew_catalog_group) groups;
	uint32_t *next_samples;
	/** For each stack that ends a location. */
	struct clew_catalog_step {
		uint32_t location, caller;
	} * steps;
	clew_buffer scratch;
};

void clew_catalog_build(struct clew_catalog *catalog, const struct clew_profile *profile,
			const struct clew_metric *metric);
void clew_catalog_cleanup(struct clew_catalog *catalog);

uint32_t clew_catalog_text(struct clew_catalog *catalog, const char *text);
/** For a string of the profile. */
uint32_t clew_catalog_string(struct clew_catalog *catalog, uint32_t string);

/* Values are whole numbers, so time is in nanoseconds. */
const char *clew_catalog_unit(enum clew_unit unit);
/** @param carry As for clew_round_keeping_total(). */
int64_t clew_catalog_value(enum clew_unit unit, double weight, double *carry);

#endif
