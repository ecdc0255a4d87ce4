/* JSON into a buffer, with any text made printable first. */
#ifndef CLEW_FORMATS_JSON_WRITER_H
#define CLEW_FORMATS_JSON_WRITER_H

#include "support/buffer.h"
#include "support/strings.h"

struct clew_json;

struct clew_json *clew_json_create(clew_buffer *out);
void clew_json_destroy(struct clew_json *json);
CLEW_DEFINE_CLEANUP(json)

void clew_json_open_object(struct clew_json *json);
void clew_json_close_object(struct clew_json *json);
void clew_json_open_array(struct clew_json *json);
void clew_json_close_array(struct clew_json *json);

/** A key or a value. */
void clew_json_text(struct clew_json *json, const char *text);
void clew_json_number(struct clew_json *json, double number);
void clew_json_bool(struct clew_json *json, bool value);
void clew_json_null(struct clew_json *json);
/** A value that is JSON already. */
void clew_json_raw(struct clew_json *json, const char *text, size_t length);

/** Each of these printable texts as JSON, under the same id, for clew_json_raw(). */
struct clew_strings clew_json_quote_all(const struct clew_strings *texts);

void clew_json_member_text(struct clew_json *json, const char *key, const char *text);
void clew_json_member_number(struct clew_json *json, const char *key, double number);
void clew_json_member_bool(struct clew_json *json, const char *key, bool value);
void clew_json_member_object(struct clew_json *json, const char *key);
void clew_json_member_array(struct clew_json *json, const char *key);

#endif
