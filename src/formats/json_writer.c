#include "formats/json_writer.h"

#include <yajl/yajl_gen.h>

#include "formats/numbers.h"
#include "support/text.h"

struct clew_json {
	yajl_gen generator;
	clew_buffer scratch;
};

static void append(void *out, const char *text, size_t length)
{
	clew_put(out, text, length);
}

struct clew_json *clew_json_create(clew_buffer *out)
{
	struct clew_json *json = CLEW_NEW(struct clew_json);
	if (!(json->generator = yajl_gen_alloc(NULL)))
		clew_out_of_memory();
	yajl_gen_config(json->generator, yajl_gen_print_callback, append, out);
	return json;
}

void clew_json_destroy(struct clew_json *json)
{
	if (!json)
		return;
	yajl_gen_free(json->generator);
	CLEW_RELEASE(&json->scratch);
	free(json);
}

void clew_json_open_object(struct clew_json *json)
{
	yajl_gen_map_open(json->generator);
}

void clew_json_close_object(struct clew_json *json)
{
	yajl_gen_map_close(json->generator);
}

void clew_json_open_array(struct clew_json *json)
{
	yajl_gen_array_open(json->generator);
}

void clew_json_close_array(struct clew_json *json)
{
	yajl_gen_array_close(json->generator);
}

void clew_json_text(struct clew_json *json, const char *text)
{
	json->scratch.count = 0;
	clew_put_printable(&json->scratch, text, strlen(text));
	yajl_gen_string(json->generator, (const uint8_t *)clew_buffer_text(&json->scratch),
			json->scratch.count);
}

void clew_json_raw(struct clew_json *json, const char *text, size_t length)
{
	yajl_gen_number(json->generator, text, length);
}

struct clew_strings clew_json_quote_all(const struct clew_strings *texts)
{
	struct clew_strings quoted = { 0 };
	CLEW_AUTO(vector) clew_buffer text = { 0 };
	CLEW_AUTO(json) struct clew_json *json = clew_json_create(&text);
	for (uint32_t id = 1; id < texts->all.count; id++) {
		text.count = 0;
		yajl_gen_reset(json->generator, NULL);
		clew_json_text(json, texts->all.items[id].text);
		clew_strings_add(&quoted, text.items, text.count);
	}
	return quoted;
}

void clew_json_number(struct clew_json *json, double number)
{
	json->scratch.count = 0;
	clew_put_decimal(&json->scratch, number);
	clew_json_raw(json, json->scratch.items, json->scratch.count);
}

void clew_json_bool(struct clew_json *json, bool value)
{
	yajl_gen_bool(json->generator, value);
}

void clew_json_null(struct clew_json *json)
{
	yajl_gen_null(json->generator);
}

void clew_json_member_text(struct clew_json *json, const char *key, const char *text)
{
	clew_json_text(json, key);
	clew_json_text(json, text);
}

void clew_json_member_number(struct clew_json *json, const char *key, double number)
{
	clew_json_text(json, key);
	clew_json_number(json, number);
}

void clew_json_member_bool(struct clew_json *json, const char *key, bool value)
{
	clew_json_text(json, key);
	clew_json_bool(json, value);
}

void clew_json_member_object(struct clew_json *json, const char *key)
{
	clew_json_text(json, key);
	clew_json_open_object(json);
}

void clew_json_member_array(struct clew_json *json, const char *key)
{
	clew_json_text(json, key);
	clew_json_open_array(json);
}
