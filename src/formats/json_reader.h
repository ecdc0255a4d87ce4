/* Streams a JSON document to a reader that names the places in it that it cares for. */
#ifndef CLEW_FORMATS_JSON_READER_H
#define CLEW_FORMATS_JSON_READER_H

#include "formats/formats.h"

enum clew_json_kind {
	CLEW_JSON_OBJECT,
	CLEW_JSON_ARRAY,
	CLEW_JSON_TEXT,
	CLEW_JSON_NUMBER, /**< With or without quotes. */
};

/** Place 0 is the document. Anything else in a file is passed over, and so is null. */
struct clew_json_place {
	int parent;
	const char *key; /**< In any letter case. NULL for the elements of an array. */
	enum clew_json_kind kind;
};

struct clew_json_value {
	struct clew_string text;
	double number;
};

struct clew_json_schema {
	const struct clew_json_place *places;
	size_t place_count;
	/** Called with each text and number, and at the end of each object and array. Returns NULL, or a
	 * fault. */
	const char *(*visit)(void *context, int place, const struct clew_json_value *value);
};

/** A document that is cut short gets a warning; what was visited until then stands. */
CLEW_MUST_USE struct clew_error *clew_json_read(struct clew_import *import,
						const struct clew_json_schema *schema, void *context);

/** Whether @p head starts an object or a comment, and has the quoted @p key in it. */
bool clew_json_head_has(struct clew_bytes head, const char *key);

#endif
