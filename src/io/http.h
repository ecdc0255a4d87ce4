/* POST requests to one server, over a connection that is kept. One thread at a time may use it. */
#ifndef CLEW_IO_HTTP_H
#define CLEW_IO_HTTP_H

#include "support/buffer.h"
#include "support/error.h"

struct clew_http_options {
	const char *url;
	const char *default_path; /**< For a URL that has none. */
	const char *authorities;  /**< A PEM file to trust in place of the system's, or NULL. */
	/** Asked about once a second during a request. */
	bool (*should_give_up)(void *context);
	void *context;
};

struct clew_http_parameter {
	const char *name, *value;
};

struct clew_http_request {
	const struct clew_http_parameter *query; /**< Ends with one that has no name. */
	const char *const *headers;		 /**< "Name: value". Ends with NULL. */
	const char *user;			 /**< With one, the token is its password. */
	const char *token;			 /**< May be NULL. */
	struct clew_bytes body;
};

struct clew_http_response {
	long status;
	long retry_after_s; /**< 0 if the server did not say. */
	clew_buffer body;   /**< Empty if it was too long. The caller releases it. */
	bool is_too_long;
};

struct clew_http;

/** Loads libcurl and checks the URL. It sends nothing and starts no thread. Two must not run at once. */
CLEW_MUST_USE struct clew_error *clew_http_create(struct clew_http_options options, struct clew_http **ret);
void clew_http_destroy(struct clew_http *http);
CLEW_DEFINE_CLEANUP(http)

/** Whether requests are encrypted, or stay on this machine. */
bool clew_http_is_private(const struct clew_http *http);

/** Fails if no answer came. A redirection is an answer, and is not followed. */
CLEW_MUST_USE struct clew_error *clew_http_post(struct clew_http *http,
						const struct clew_http_request *request,
						struct clew_http_response *ret);

#endif
