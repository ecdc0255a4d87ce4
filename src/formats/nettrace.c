#include "formats/nettrace/readers.h"
#include "formats/nettrace_writer.h"

static struct clew_error *read_trace(struct clew_import *import)
{
	CLEW_AUTO(stream) struct clew_stream stream = { .input = import->input };
	CLEW_TRY(clew_stream_start(&stream));
	import->profile->provenance.start_unix_ns = stream.start_unix_ns;
	import->profile->provenance.cpu_count = stream.cpu_count;
	if (clew_stream_next(&stream)) {
		const struct clew_event_type *first = stream.event.type;
		if (strcmp(first->provider, OWN_PROVIDER) == 0 && first->id == OWN_FORMAT)
			clew_read_own_trace(import, &stream);
		else
			clew_read_foreign_trace(import, &stream);
	}
	if (stream.is_cut)
		clew_import_warn_cut(import);
	return CLEW_TAKE(stream.error);
}

static struct clew_error *write_trace(const struct clew_export *export)
{
	CLEW_AUTO(nettrace_writer)
	struct clew_nettrace_writer *writer = clew_nettrace_writer_create(export->profile, export->output);
	return clew_nettrace_writer_finish(writer);
}

const struct clew_format clew_format_nettrace = {
	"nettrace",	   clew_stream_recognise,     read_trace, write_trace, ".nettrace",
	.is_binary = true, .holds_all_metrics = true,
};
