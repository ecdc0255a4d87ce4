#include "io/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <dlfcn.h>

enum {
	CONNECT_TIMEOUT_S = 10,
	STALL_TIMEOUT_S = 30,
	REQUEST_TIMEOUT_S = 300,
	LONGEST_RESPONSE = 4 << 20,
};

// clang-format off
#define CURL_FUNCTIONS(X) \
	X(global_init) X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror) \
	X(easy_cleanup) X(url) X(url_dup) X(url_set) X(url_get) X(url_cleanup) X(slist_append) \
	X(slist_free_all) X(free)
// clang-format on

/** Loaded on request: with its thirty libraries it would multiply the start-up time of every command. */
static struct {
#define DECLARE(name) __typeof__(curl_##name) *(name);
	CURL_FUNCTIONS(DECLARE)
} curl;

struct clew_http {
	struct clew_http_options options;
	CURL *handle;
	CURLU *url;
	bool is_encrypted, is_local;
	char failure[CURL_ERROR_SIZE];
};

static struct clew_error *load_curl(void)
{
	void *library = dlopen(CLEW_CURL_SONAME, RTLD_NOW);
	if (!library)
		return clew_error_new("%s; install libcurl", dlerror());
#define LOAD(name)                                        \
	if (!(curl.name = dlsym(library, "curl_" #name))) \
		return clew_error_new("%s; install libcurl 7.66 or later", dlerror());
	CURL_FUNCTIONS(LOAD)
	CURLcode code = curl.global_init(CURL_GLOBAL_DEFAULT);
	return code ? clew_error_new("starting libcurl: %s", curl.easy_strerror(code)) : NULL;
}

/** Returns "" for a part that the URL lacks. */
static char *part_of(CURLU *url, CURLUPart which)
{
	char *part = NULL;
	curl.url_get(url, which, &part, 0);
	char *copy = clew_copy_text(part ? part : "");
	curl.free(part);
	return copy;
}

static bool is_loopback(const char *host)
{
	struct in_addr address;
	if (inet_pton(AF_INET, host, &address))
		return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

/* The errors do not repeat the URL, which may hold a password. */
static struct clew_error *parse_url(struct clew_http *http)
{
	CURLUcode code = curl.url_set(http->url, CURLUPART_URL, http->options.url, 0);
	CLEW_AUTO(free) char *scheme = part_of(http->url, CURLUPART_SCHEME);
	CLEW_AUTO(free) char *user = part_of(http->url, CURLUPART_USER);
	CLEW_AUTO(free) char *password = part_of(http->url, CURLUPART_PASSWORD);
	CLEW_AUTO(free) char *host = part_of(http->url, CURLUPART_HOST);
	CLEW_AUTO(free) char *path = part_of(http->url, CURLUPART_PATH);
	http->is_encrypted = strcmp(scheme, "https") == 0;
	http->is_local = is_loopback(host);
	if (code || (!http->is_encrypted && strcmp(scheme, "http") != 0))
		return clew_error_new("the address is not a URL like https://HOST:PORT/PATH");
	if (*user || *password)
		return clew_error_new(
			"every user of this machine can read a password in a URL; give it as the token");
	if (strcmp(path, "/") == 0)
		curl.url_set(http->url, CURLUPART_PATH, http->options.default_path, 0);
	return NULL;
}

static size_t take_response(const char *bytes, size_t size, size_t count, void *context)
{
	struct clew_http_response *response = context;
	response->is_too_long = size * count > LONGEST_RESPONSE - response->body.count;
	if (response->is_too_long)
		return response->body.count = 0;
	clew_put(&response->body, bytes, size * count);
	return size * count;
}

static int ask_to_go_on(void *context, curl_off_t to_receive CLEW_UNUSED, curl_off_t received CLEW_UNUSED,
			curl_off_t to_send CLEW_UNUSED, curl_off_t sent CLEW_UNUSED)
{
	const struct clew_http_options *options = context;
	return options->should_give_up(options->context);
}

/* libcurl verifies certificates and host names unless it is told not to. */
static void configure(struct clew_http *http)
{
	CURL *handle = http->handle;
	curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl.easy_setopt(handle, CURLOPT_USERAGENT, "stackclew/" CLEW_VERSION);
	curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, http->failure);
	curl.easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
	curl.easy_setopt(handle, CURLOPT_TIMEOUT, (long)REQUEST_TIMEOUT_S);
	curl.easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl.easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)STALL_TIMEOUT_S);
	curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_response);
	curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, ask_to_go_on);
	curl.easy_setopt(handle, CURLOPT_XFERINFODATA, &http->options);
	curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
	if (http->is_local)
		curl.easy_setopt(handle, CURLOPT_PROXY, "");
	if (http->options.authorities) {
		curl.easy_setopt(handle, CURLOPT_CAINFO, http->options.authorities);
		curl.easy_setopt(handle, CURLOPT_CAPATH, NULL);
	}
}

struct clew_error *clew_http_create(struct clew_http_options options, struct clew_http **ret)
{
	CLEW_TRY(load_curl());
	CLEW_AUTO(http) struct clew_http *http = CLEW_NEW(struct clew_http);
	*http = (struct clew_http){ options, .handle = curl.easy_init(), .url = curl.url() };
	if (!http->handle || !http->url)
		return clew_error_new("libcurl failed to start");
	CLEW_TRY(parse_url(http));
	configure(http);
	*ret = CLEW_TAKE(http);
	return NULL;
}

void clew_http_destroy(struct clew_http *http)
{
	if (!http)
		return;
	curl.easy_cleanup(http->handle);
	curl.url_cleanup(http->url);
	free(http);
}

bool clew_http_is_private(const struct clew_http *http)
{
	return http->is_encrypted || http->is_local;
}

static void set_url(struct clew_http *http, const struct clew_http_parameter *query)
{
	CURLU *url = curl.url_dup(http->url);
	for (; query->name; query++) {
		CLEW_AUTO(free) char *pair = clew_format("%s=%s", query->name, query->value);
		if (curl.url_set(url, CURLUPART_QUERY, pair, CURLU_APPENDQUERY | CURLU_URLENCODE))
			clew_out_of_memory();
	}
	CLEW_AUTO(free) char *text = part_of(url, CURLUPART_URL);
	curl.easy_setopt(http->handle, CURLOPT_URL, text);
	curl.url_cleanup(url);
}

static void set_credentials(CURL *handle, const char *user, const char *token)
{
	curl.easy_setopt(handle, CURLOPT_HTTPAUTH, user || !token ? CURLAUTH_BASIC : CURLAUTH_BEARER);
	curl.easy_setopt(handle, CURLOPT_USERNAME, user);
	curl.easy_setopt(handle, user ? CURLOPT_PASSWORD : CURLOPT_XOAUTH2_BEARER, token);
}

struct clew_error *clew_http_post(struct clew_http *http, const struct clew_http_request *request,
				  struct clew_http_response *ret)
{
	CURL *handle = http->handle;
	// Without this, a large body waits a second for a leave that few servers give.
	struct curl_slist *headers = curl.slist_append(NULL, "Expect:");
	for (const char *const *header = request->headers; *header; header++) {
		if (!(headers = curl.slist_append(headers, *header)))
			clew_out_of_memory();
	}
	set_url(http, request->query);
	set_credentials(handle, request->user, request->token);
	curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
	curl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
	curl.easy_setopt(handle, CURLOPT_POSTFIELDS, request->body.data);
	curl.easy_setopt(handle, CURLOPT_WRITEDATA, ret);
	CURLcode code = curl.easy_perform(handle);
	curl.slist_free_all(headers);
	if (code && !ret->is_too_long)
		return clew_error_new("%s", *http->failure ? http->failure : curl.easy_strerror(code));
	curl_off_t retry_after_s = 0;
	curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &ret->status);
	curl.easy_getinfo(handle, CURLINFO_RETRY_AFTER, &retry_after_s);
	ret->retry_after_s = (long)CLEW_MAX(retry_after_s, 0);
	return NULL;
}
