#include "analysis/labels.h"

#include "analysis/lanes.h"
#include "analysis/shorten.h"
#include "support/text.h"

enum {
	SHORTEST_THREAD_LABEL = sizeof("Thread (1)")
};

size_t clew_module_length(const char *name)
{
	size_t length = strcspn(name, "! <(");
	return name[length] == '!' && name[length + 1] && name[length + 1] != '=' ? length : 0;
}

const char *clew_function_part(const char *name)
{
	size_t module_length = clew_module_length(name);
	return name + module_length + (module_length > 0);
}

void clew_put_label(clew_buffer *out, const struct clew_source *source, uint32_t id, size_t columns)
{
	const char *name = clew_source_name(source, id), *function = clew_function_part(name);
	const char *own_name = clew_source_thread_name(source, id);
	if (*own_name) {
		columns -= clew_put_shortened(out, own_name, columns);
		if (columns <= SHORTEST_THREAD_LABEL)
			return;
		clew_put_byte(out, ' ');
		columns--;
	}
	bool is_unnamed = strcmp(function, "?") == 0 || clew_starts_with(function, "0x");
	clew_put_shortened(out, is_unnamed ? name : function, columns);
}
