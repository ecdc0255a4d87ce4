#include "cli/pictures.h"

#include "io/output.h"

struct clew_error *clew_write_picture(clew_picture_maker *make, const struct clew_page *page,
				      const char *path)
{
	CLEW_AUTO(output) struct clew_output *output = NULL;
	CLEW_TRY(clew_output_create(path, 0, &output));
	CLEW_TRY(make(clew_output_buffer(output), page));
	return clew_output_finish(output);
}
