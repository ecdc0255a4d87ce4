#include "formats/json_reader.h"

#include <inttypes.h>
#include <strings.h>
#include <yajl/yajl_parse.h>

#include "formats/numbers.h"
#include "io/lines.h"

enum {
	NO_PLACE = -1,
	DEEPEST_NESTING = 1000,
};

struct walker {
	const struct clew_json_schema *schema;
	void *context;
	int container;	   /**< The place of the open object or array. */
	int next;	   /**< The place of the value that comes next. */
	size_t skipped;	   /**< How deep inside a value that is passed over. */
	size_t unfinished; /**< For clew_input_peek_part(). */
	const char *fault;
};

/** Each callback starts with this. */
static struct walker *progress(struct walker *walker)
{
	walker->unfinished = 0;
	return walker;
}

static int find_place(const struct walker *walker, const char *key, size_t length)
{
	for (size_t i = 1; i < walker->schema->place_count; i++) {
		const struct clew_json_place *place = &walker->schema->places[i];
		if (place->parent == walker->container &&
		    (!place->key ||
		     (key && strlen(place->key) == length && strncasecmp(place->key, key, length) == 0)))
			return (int)i;
	}
	return NO_PLACE;
}

static int refuse(struct walker *walker)
{
	static const char *const faults[] = { "an object is expected", "a list is expected",
					      "text is expected", "a number is expected" };
	walker->fault = faults[walker->schema->places[walker->next].kind];
	return false;
}

static int visit(struct walker *walker, int place, const struct clew_json_value *value)
{
	walker->fault = walker->schema->visit(walker->context, place, value);
	return !walker->fault;
}

static int on_scalar(void *context, const char *text, size_t length)
{
	struct walker *walker = progress(context);
	if (walker->next == NO_PLACE)
		return true;
	struct clew_json_value value = { .text = { text, length } };
	enum clew_json_kind kind = walker->schema->places[walker->next].kind;
	struct clew_string digits = kind == CLEW_JSON_NUMBER ? clew_trim(value.text) : value.text;
	if (kind == CLEW_JSON_TEXT ||
	    (kind == CLEW_JSON_NUMBER && clew_parse_decimal(digits.text, digits.length, &value.number)))
		return visit(walker, walker->next, &value);
	return refuse(walker);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
	return on_scalar(context, (const char *)text, length);
}

static int on_boolean(void *context, int value CLEW_UNUSED)
{
	struct walker *walker = progress(context);
	return walker->next == NO_PLACE || refuse(walker);
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
	struct walker *walker = progress(context);
	if (!walker->skipped)
		walker->next = find_place(walker, (const char *)key, length);
	return true;
}

static int on_open(struct walker *walker, enum clew_json_kind kind)
{
	if (walker->next == NO_PLACE) {
		if (++walker->skipped > DEEPEST_NESTING)
			walker->fault = "it is nested more than 1000 deep";
		return !walker->fault;
	}
	if (walker->schema->places[walker->next].kind != kind)
		return refuse(walker);
	walker->container = walker->next;
	walker->next = kind == CLEW_JSON_ARRAY ? find_place(walker, NULL, 0) : NO_PLACE;
	return true;
}

static int on_object(void *context)
{
	return on_open(progress(context), CLEW_JSON_OBJECT);
}

static int on_array(void *context)
{
	return on_open(progress(context), CLEW_JSON_ARRAY);
}

static int on_close(void *context)
{
	struct walker *walker = progress(context);
	if (walker->skipped) {
		walker->skipped--;
		return true;
	}
	// In an array the next value has this place again; in an object a key comes first.
	walker->next = walker->container;
	walker->container = walker->schema->places[walker->next].parent;
	return visit(walker, walker->next, NULL);
}

static const yajl_callbacks callbacks = {
	.yajl_boolean = on_boolean,
	.yajl_number = on_scalar,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_key,
	.yajl_end_map = on_close,
	.yajl_start_array = on_array,
	.yajl_end_array = on_close,
};

static struct clew_error *describe_fault(yajl_handle parser, const struct walker *walker, uint64_t offset)
{
	if (walker->fault) {
		const struct clew_json_place *place = &walker->schema->places[CLEW_MAX(walker->next, 0)];
		const char *key = place->key ? place->key : walker->schema->places[place->parent].key;
		return clew_error_new("offset %" PRIu64 ", in \"%s\": %s", offset, key ? key : "",
				      walker->fault);
	}
	char *message = (char *)yajl_get_error(parser, false, NULL, 0);
	size_t length = strcspn(message, "\n");
	length -= length && message[length - 1] == '.';
	struct clew_error *error =
		clew_error_new("offset %" PRIu64 ": malformed JSON: %.*s", offset, (int)length, message);
	yajl_free_error(parser, (unsigned char *)message);
	return error;
}

struct clew_error *clew_json_read(struct clew_import *import, const struct clew_json_schema *schema,
				  void *context)
{
	struct walker walker = { .schema = schema, .context = context };
	yajl_handle parser = yajl_alloc(&callbacks, NULL, &walker);
	if (!parser)
		clew_out_of_memory();
	yajl_config(parser, yajl_dont_validate_strings, 1);
	yajl_config(parser, yajl_allow_comments, 1);
	struct clew_error *error = NULL;
	for (struct clew_bytes bytes;
	     !error && (bytes = clew_input_peek_part(import->input, &walker.unfinished)).size;) {
		if (yajl_parse(parser, bytes.data, bytes.size) != yajl_status_ok)
			error = describe_fault(parser, &walker,
					       import->input->offset + yajl_get_bytes_consumed(parser));
		clew_input_skip(import->input, bytes.size);
	}
	// A number at the very end may have lost digits.
	walker = (struct walker){ .schema = schema, .next = NO_PLACE };
	if (!error && yajl_complete_parse(parser) != yajl_status_ok)
		clew_import_warn_cut(import);
	yajl_free(parser);
	return error;
}

bool clew_json_head_has(struct clew_bytes head, const char *key)
{
	size_t start = clew_leading_space(head), length = strlen(key);
	if (start == head.size || (head.data[start] != '{' && head.data[start] != '/'))
		return false;
	for (size_t at = start; at + length + 2 <= head.size; at++) {
		const char *text = (const char *)head.data + at;
		if (*text == '"' && text[length + 1] == '"' && strncasecmp(text + 1, key, length) == 0)
			return true;
	}
	return false;
}
