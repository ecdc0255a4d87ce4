#include "cli/continuous_options.h"

#include <math.h>

#include "base/units.h"
#include "cli/quantities.h"
#include "record/labels.h"
#include "record/token.h"
#include "support/text.h"

#define DEFAULT_PERIOD_NS UINT64_C(10000000000)
#define DEFAULT_MOST_BYTES UINT64_C(1000000000)

enum {
	OPTION_EVERY = 0x100,
	OPTION_KEEP,
	OPTION_PUSH,
	OPTION_LABEL,
	OPTION_TOKEN_FILE,
	OPTION_USER,
	OPTION_HEADER,
	OPTION_AUTHORITIES,
};

static const struct argp_option option_table[] = {
	{ .doc = "Continuous recording:", .group = 4 },
	{ "every", OPTION_EVERY, "PERIOD",
	  .doc = "Begin a new self-contained file this often, such as 10s or 5m, in the folder -o (default: pieces)" },
	{ "keep", OPTION_KEEP, "SIZE", .doc = "Delete the oldest pieces beyond this total, such as 500M" },
	{ "push", OPTION_PUSH, "URL",
	  .doc = "Send each piece to an OTLP/HTTP server, or to Pyroscope if the path ends in /ingest; "
		 "the defaults become --every 10s --keep 1G" },
	{ "label", OPTION_LABEL, "KEY=VALUE",
	  .doc = "Label what is pushed; host, service and container have defaults" },
	{ "push-token-file", OPTION_TOKEN_FILE, "FILE",
	  .doc = "The server's token, if it is not in " CLEW_TOKEN_VARIABLE },
	{ "push-user", OPTION_USER, "NAME",
	  .doc = "Send the token as this user's password, not as a bearer token" },
	{ "push-header", OPTION_HEADER, "HEADER", .doc = "Such as 'X-Scope-OrgID: team'; may be repeated" },
	{ "push-ca", OPTION_AUTHORITIES, "FILE",
	  .doc = "Trust these PEM certificates in place of the system's" },
	{ 0 },
};

uint64_t clew_option_period(struct argp_state *state, const char *option, const char *text,
			    uint64_t shortest_ns)
{
	static const double longest_ns = 366 * 86400e9;
	double ns = clew_parse_time_ms(text, CLEW_MS_PER_SECOND) * CLEW_NS_PER_MS;
	if (!(ns >= (double)shortest_ns && ns <= longest_ns))
		argp_error(state, "%s takes a time from %gms to 366d, such as 10s or 5m, not '%s'", option,
			   (double)shortest_ns / CLEW_NS_PER_MS, text);
	return (uint64_t)round(ns);
}

static uint64_t read_size(struct argp_state *state, const char *text)
{
	// A small bare number was surely meant as a count of files, or as megabytes.
	static const double smallest = 10e3, largest = 1e18;
	double size = clew_parse_size(text);
	if (!(size >= smallest && size <= largest))
		argp_error(state, "--keep takes a total size of 10K or more, such as 500M or 2G, not '%s'",
			   text);
	return (uint64_t)size;
}

static enum clew_backend_choice backend_of(const char *url)
{
	CLEW_AUTO(free) char *address = clew_format("%.*s", (int)strcspn(url, "?#"), url);
	return clew_ends_with(address, "/ingest") ? CLEW_BACKEND_PYROSCOPE : CLEW_BACKEND_OTLP;
}

static void add_label(struct argp_state *state, struct clew_push_options *push, const char *text)
{
	size_t length = strcspn(text, "=");
	if (!length || !text[length])
		argp_error(state, "--label takes KEY=VALUE, not '%s'", text);
	CLEW_AUTO(free) char *key = clew_format("%.*s", (int)length, text);
	clew_labels_set(push, key, text + length + 1);
}

/* The errors do not repeat the header, which may hold a secret. */
static void add_header(struct argp_state *state, struct clew_push_options *push, const char *text)
{
	static const char credentials[] = "Authorization:";
	size_t length = strcspn(text, ": \t");
	if (!length || text[length] != ':' || strpbrk(text, "\r\n"))
		argp_error(state, "--push-header takes 'Name: value', on one line");
	if (strncasecmp(text, credentials, strlen(credentials)) == 0)
		argp_error(state,
			   "every user of this machine can read a command line; use --push-token-file");
	CLEW_PUSH(&push->headers, text);
}

static void complete(struct argp_state *state, struct clew_record_request *request)
{
	struct clew_continuous *continuous = &request->continuous;
	struct clew_push_options *push = &continuous->push;
	continuous->say = clew_say;
	if (!push->url) {
		if (push->labels.count || push->headers.count || push->token_path || push->user ||
		    push->authorities)
			argp_error(state, "--label and the --push-... options go with --push URL");
		if (continuous->most_bytes && !continuous->every_ns)
			argp_error(state, "--keep goes with --every");
		return;
	}
	continuous->every_ns = continuous->every_ns ? continuous->every_ns : DEFAULT_PERIOD_NS;
	continuous->most_bytes = continuous->most_bytes ? continuous->most_bytes : DEFAULT_MOST_BYTES;
	clew_labels_complete(request);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct clew_record_request *request = state->input;
	struct clew_push_options *push = &request->continuous.push;
	switch (key) {
	case OPTION_EVERY:
		request->continuous.every_ns =
			clew_option_period(state, "--every", value, CLEW_SHORTEST_PIECE_NS);
		break;
	case OPTION_KEEP:
		request->continuous.most_bytes = read_size(state, value);
		break;
	case OPTION_PUSH:
		push->url = value;
		push->backend = backend_of(value);
		break;
	case OPTION_LABEL:
		add_label(state, push, value);
		break;
	case OPTION_TOKEN_FILE:
		push->token_path = value;
		break;
	case OPTION_USER:
		push->user = value;
		break;
	case OPTION_HEADER:
		add_header(state, push, value);
		break;
	case OPTION_AUTHORITIES:
		push->authorities = value;
		break;
	case ARGP_KEY_INIT:
		push->token = clew_token_take_from_environment();
		break;
	case ARGP_KEY_SUCCESS:
		complete(state, request);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp clew_continuous_argp = { .options = option_table, .parser = parse_option };

void clew_continuous_cleanup(struct clew_continuous *continuous)
{
	clew_labels_cleanup(&continuous->push);
	CLEW_RELEASE(&continuous->push.headers);
	free(continuous->push.token);
}
