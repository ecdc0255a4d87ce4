/* What a fleet back end answers. The first two bytes are the HTTP status. */
#include "fuzz.h"
#include "record/backends.h"

void fuzz(struct clew_bytes input)
{
	struct clew_reader r = clew_reader_at(input, 0);
	struct clew_http_response response = { .status = clew_read_u16(&r) };
	clew_put(&response.body, r.data + r.pos, clew_reader_left(&r));
	CLEW_AUTO(vector) clew_buffer words = { 0 };
	clew_backend(CLEW_BACKEND_OTLP)->read_answer(&response, &words);
	clew_backend(CLEW_BACKEND_PYROSCOPE)->read_answer(&response, &words);
	CLEW_RELEASE(&response.body);
}
