/* parse load|yajl|expat|decompress PATH: our reader, or a bare library, on a file. */
#include <expat.h>
#include <stdio.h>
#include <yajl/yajl_parse.h>

#include "formats/formats.h"

/* A library that has no callbacks skips the work of delivering what it reads. */

static int on_number(void *context CLEW_UNUSED, const char *text CLEW_UNUSED, size_t length CLEW_UNUSED)
{
	return true;
}

static int on_string(void *context CLEW_UNUSED, const unsigned char *text CLEW_UNUSED,
		     size_t length CLEW_UNUSED)
{
	return true;
}

static void on_element(void *context CLEW_UNUSED, const char *name CLEW_UNUSED,
		       const char **attributes CLEW_UNUSED)
{
}

static struct clew_error *parse(const char *library, const char *path)
{
	static const yajl_callbacks callbacks = { .yajl_number = on_number,
						  .yajl_string = on_string,
						  .yajl_map_key = on_string };
	CLEW_AUTO(input) struct clew_input *input = NULL;
	CLEW_TRY(clew_input_open(path, &input));
	yajl_handle json = yajl_alloc(&callbacks, NULL, NULL);
	yajl_config(json, yajl_dont_validate_strings, 1);
	XML_Parser xml = XML_ParserCreate("UTF-8");
	XML_SetStartElementHandler(xml, on_element);
	bool is_good = true;
	for (struct clew_bytes bytes; is_good && (bytes = clew_input_peek(input, 1)).size;
	     clew_input_skip(input, bytes.size)) {
		if (strcmp(library, "yajl") == 0)
			is_good = yajl_parse(json, bytes.data, bytes.size) == yajl_status_ok;
		else if (strcmp(library, "expat") == 0)
			is_good = XML_Parse(xml, (const char *)bytes.data, (int)bytes.size, false) ==
				  XML_STATUS_OK;
	}
	yajl_free(json);
	XML_ParserFree(xml);
	return is_good ? CLEW_TAKE(input->error) : clew_error_new("%s refuses %s", library, path);
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("usage: parse load|yajl|expat|decompress PATH\n", stderr);
		return 2;
	}
	CLEW_AUTO(profile) struct clew_profile *profile = clew_profile_create();
	CLEW_AUTO(error)
	struct clew_error *error =
		strcmp(argv[1], "load") == 0 ? clew_profile_load(profile, argv[2]) : parse(argv[1], argv[2]);
	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error != NULL;
}
