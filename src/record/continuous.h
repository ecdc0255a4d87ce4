/* What the user asked to have done with a recording that goes on for long. */
#ifndef CLEW_RECORD_CONTINUOUS_H
#define CLEW_RECORD_CONTINUOUS_H

#include "support/vector.h"

enum clew_backend_choice {
	CLEW_BACKEND_OTLP,
	CLEW_BACKEND_PYROSCOPE,
};

#define CLEW_LABEL_SERVICE "service.name"
#define CLEW_LABEL_HOST "host.name"
#define CLEW_LABEL_CONTAINER "container.id"

struct clew_push_label {
	char *key, *value;
};

struct clew_push_options {
	const char *url; /**< NULL if nothing is pushed. */
	enum clew_backend_choice backend;
	CLEW_VECTOR(struct clew_push_label) labels; /**< The service is among them. */
	CLEW_VECTOR(const char *) headers;
	const char *authorities; /**< A PEM file to trust in place of the system's. */
	const char *user;
	const char *token_path;
	char *token; /**< Used if there is no such file. */
};

/** All zeros asks for one file. */
struct clew_continuous {
	uint64_t every_ns;
	uint64_t most_bytes; /**< 0 if nothing is deleted. */
	struct clew_push_options push;
	/** Tells the user of trouble that does not stop the recording. Any thread may call it. */
	CLEW_PRINTF(1, 2) void (*say)(const char *format, ...);
};

#endif
