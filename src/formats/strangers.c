#include "formats/strangers.h"

#include <elf.h>

#include "base/reader.h"
#include "io/lines.h"

#define DEVTOOLS_TRACE \
	"it is a DevTools trace, not a .cpuprofile; speedscope opens it, and exports what stackclew reads"

static const struct stranger {
	const char *start;
	const char *mark; /**< Anywhere in the head. */
	const char *advice;
} strangers[] = {
	{ "BZh", "", "it is packed by bzip2; unpack it with bunzip2" },
	{ "FLR", "",
	  "it is a Java flight recording; convert it to folded stacks with async-profiler's jfrconv" },
	{ "heap profile:", "@ heap",
	  "it is a heap profile without names; convert it with 'pprof -proto PROGRAM FILE'" },
	{ "<", "<html", "it is a page; open it in a browser" },
	{ "<", "<svg", "it is a picture; open it in a browser" },
	{ "{", "\"preprocessedProfileVersion\":",
	  "it is for the Firefox Profiler; open it at profiler.firefox.com" },
	{ "{", "\"traceEvents\":", DEVTOOLS_TRACE },
	{ "[", "\"ph\":", DEVTOOLS_TRACE },
	{ "{\"head\"", "\"selfSize\"",
	  "it is a V8 heap profile; speedscope opens it, and exports what stackclew reads" },
};

static const char *advice_for_elf(struct clew_bytes head)
{
	struct clew_reader r = clew_reader_at(head, offsetof(Elf64_Ehdr, e_type));
	return clew_read_u16(&r) == ET_CORE
		       ? "it is a core dump; 'stackclew stack --core FILE' shows its stacks"
		       : "it is a program or a library; 'stackclew record -- PROGRAM' makes a profile";
}

const char *clew_stranger_advice(struct clew_bytes head)
{
	if (clew_bytes_start_with(head, ELFMAG))
		return advice_for_elf(head);
	for (const struct stranger *known = strangers; known < strangers + CLEW_COUNT(strangers); known++) {
		if (clew_bytes_start_with(head, known->start) &&
		    memmem(head.data, head.size, known->mark, strlen(known->mark)))
			return known->advice;
	}
	bool is_one_line = !memchr(head.data, '\n', head.size) && !memchr(head.data, '\0', head.size);
	return is_one_line && memchr(head.data, '\r', head.size) && *head.data != '{' ? CLEW_CR_ALONE : NULL;
}
