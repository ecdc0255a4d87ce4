/* The protocols of the fleet back ends: what a request holds, and what its answer means. */
#ifndef CLEW_RECORD_BACKENDS_H
#define CLEW_RECORD_BACKENDS_H

#include "formats/formats.h"
#include "io/http.h"
#include "record/continuous.h"

enum clew_reception {
	CLEW_ACCEPTED,
	CLEW_REFUSED,	/**< In whole or in part, and for good. */
	CLEW_POSTPONED, /**< The same request is to be sent again. */
};

typedef CLEW_VECTOR(struct clew_http_parameter) clew_http_query;

/** A request holds one metric of one piece, in gzip. */
struct clew_backend {
	const char *default_path;
	const struct clew_format *format;
	const char *const *headers; /**< Ends with NULL. */
	/** May be NULL. The values last as long as @p texts. */
	void (*describe)(const struct clew_export *export, struct clew_arena *texts, clew_http_query *ret);
	/** @param words Gets what the server has to say, if anything. */
	enum clew_reception (*read_answer)(const struct clew_http_response *response, clew_buffer *words);
};

const struct clew_backend *clew_backend(enum clew_backend_choice choice);

#endif
