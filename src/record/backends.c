#include "record/backends.h"

#include <inttypes.h>

#include "base/units.h"
#include "otlp_reply.pb-c.h"

enum {
	HTTP_OK = 200,
	HTTP_FIRST_REDIRECTION = 300,
	HTTP_REQUEST_TIMEOUT = 408,
	HTTP_TOO_MANY_REQUESTS = 429,
	HTTP_FIRST_SERVER_ERROR = 500,
	HTTP_BAD_GATEWAY = 502,
	HTTP_UNAVAILABLE = 503,
	HTTP_GATEWAY_TIMEOUT = 504,
};

static bool is_success(long status)
{
	return status >= HTTP_OK && status < HTTP_FIRST_REDIRECTION;
}

static enum clew_reception read_otlp_success(const clew_buffer *body, clew_buffer *words)
{
	// The empty message is the usual answer, and some servers spell it in JSON.
	if (!body->count || (body->count >= 2 && memcmp(body->items, "{}", 2) == 0))
		return CLEW_ACCEPTED;
	OtlpReply__Success *reply = otlp_reply__success__unpack(NULL, body->count, (uint8_t *)body->items);
	if (!reply) {
		clew_put_text(words, "this is not an OTLP server's answer");
		return CLEW_REFUSED;
	}
	const OtlpReply__Partial *partial = reply->partial_success;
	bool has_rejected = partial && partial->rejected_profiles;
	if (has_rejected)
		clew_put_format(words, "%" PRId64 " rejected; ", partial->rejected_profiles);
	clew_put_text(words, partial ? partial->error_message : "");
	otlp_reply__success__free_unpacked(reply, NULL);
	return has_rejected ? CLEW_REFUSED : CLEW_ACCEPTED;
}

static enum clew_reception read_otlp_answer(const struct clew_http_response *response, clew_buffer *words)
{
	const clew_buffer *body = &response->body;
	long status = response->status;
	if (is_success(status))
		return read_otlp_success(body, words);
	OtlpReply__Failure *reply =
		body->count ? otlp_reply__failure__unpack(NULL, body->count, (uint8_t *)body->items) : NULL;
	if (reply)
		clew_put_text(words, reply->message);
	else
		clew_put(words, body->items, body->count); // A proxy answers in text.
	otlp_reply__failure__free_unpacked(reply, NULL);
	bool may_retry = status == HTTP_TOO_MANY_REQUESTS || status == HTTP_BAD_GATEWAY ||
			 status == HTTP_UNAVAILABLE || status == HTTP_GATEWAY_TIMEOUT;
	return may_retry ? CLEW_POSTPONED : CLEW_REFUSED;
}

static bool is_in_key(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

static bool is_in_application(char c)
{
	return is_in_key(c) || c == '.' || c == '-';
}

static bool is_in_value(char c)
{
	return !strchr("{},=", c);
}

/** Pyroscope's names have no way to quote. */
static void put_only(clew_buffer *name, const char *text, bool (*is_allowed)(char c))
{
	for (; *text; text++)
		clew_put_byte(name, is_allowed(*text) ? (unsigned char)*text : '_');
}

/** "service{key=value,key=value}" */
static void put_pyroscope_name(clew_buffer *name, const struct clew_export *export)
{
	CLEW_AUTO(vector) clew_buffer tags = { 0 };
	for (const struct clew_label *label = export->labels; label < export->labels + export->label_count;
	     label++) {
		if (strcmp(label->key, CLEW_LABEL_SERVICE) == 0) {
			put_only(name, label->value, is_in_application);
			continue;
		}
		clew_put_text(&tags, tags.count ? "," : "");
		put_only(&tags, label->key, is_in_key);
		clew_put_byte(&tags, '=');
		put_only(&tags, label->value, is_in_value);
	}
	clew_put_format(name, "{%s}", clew_buffer_text(&tags));
}

static const char *unix_seconds(struct clew_arena *texts, int64_t unix_ns)
{
	CLEW_AUTO(free) char *text = clew_format("%" PRId64, unix_ns / CLEW_NS_PER_SECOND);
	return clew_arena_copy(texts, text, strlen(text));
}

static void describe_to_pyroscope(const struct clew_export *export, struct clew_arena *texts,
				  clew_http_query *ret)
{
	const struct clew_provenance *provenance = &export->profile->provenance;
	int64_t end_ns = provenance->start_unix_ns + (int64_t)(provenance->duration_ms * CLEW_NS_PER_MS);
	CLEW_AUTO(vector) clew_buffer name = { 0 };
	put_pyroscope_name(&name, export);
	CLEW_PUSH(ret, { "name", clew_arena_copy(texts, name.items, name.count) });
	CLEW_PUSH(ret, { "from", unix_seconds(texts, provenance->start_unix_ns) });
	CLEW_PUSH(ret, { "until", unix_seconds(texts, end_ns) });
	CLEW_PUSH(ret, { "format", "pprof" });
	CLEW_PUSH(ret, { "spyName", "stackclew" });
}

static enum clew_reception read_pyroscope_answer(const struct clew_http_response *response,
						 clew_buffer *words)
{
	long status = response->status;
	if (is_success(status))
		return CLEW_ACCEPTED;
	clew_put(words, response->body.items, response->body.count);
	bool may_retry = status == HTTP_REQUEST_TIMEOUT || status == HTTP_TOO_MANY_REQUESTS ||
			 status >= HTTP_FIRST_SERVER_ERROR;
	return may_retry ? CLEW_POSTPONED : CLEW_REFUSED;
}

const struct clew_backend *clew_backend(enum clew_backend_choice choice)
{
	static const char *const otlp_headers[] = { "Content-Type: application/x-protobuf",
						    "Content-Encoding: gzip", NULL };
	// gzip is a part of the pprof format.
	static const char *const pyroscope_headers[] = { "Content-Type: application/octet-stream", NULL };
	static const struct clew_backend backends[] = {
		[CLEW_BACKEND_OTLP] = { "/v1development/profiles", &clew_format_otlp, otlp_headers, NULL,
					read_otlp_answer },
		[CLEW_BACKEND_PYROSCOPE] = { "/ingest", &clew_format_pprof, pyroscope_headers,
					     describe_to_pyroscope, read_pyroscope_answer },
	};
	return &backends[choice];
}
