/* Writes the manual pages to man1/, and the completions beside it, in the present folder. */
#include <err.h>
#include <unistd.h>

#include "describe.h"

static FILE *create(const char *path)
{
	FILE *file = fopen(path, "w");
	if (!file)
		err(EXIT_FAILURE, "%s", path);
	return file;
}

static void finish(FILE *file)
{
	if (ferror(file) || fclose(file) != 0)
		err(EXIT_FAILURE, "writing");
}

int main(void)
{
	static const struct {
		const char *path;
		void (*write)(FILE *out, const descriptions *commands);
	} overviews[] = { { "man1/stackclew.1", write_main_page },
			  { "stackclew.bash", write_bash },
			  { "_stackclew", write_zsh },
			  { "stackclew.fish", write_fish } };
	descriptions commands = { 0 };
	for (const struct clew_named_command *entry = clew_commands; entry->name; entry++) {
		CLEW_PUSH(&commands, describe(entry));
		CLEW_AUTO(free) char *path = clew_format("man1/stackclew-%s.1", entry->name);
		FILE *page = create(path);
		write_command_page(page, &CLEW_LAST(&commands));
		finish(page);
	}
	for (size_t i = 0; i < CLEW_COUNT(overviews); i++) {
		FILE *file = create(overviews[i].path);
		overviews[i].write(file, &commands);
		finish(file);
	}
	_exit(EXIT_SUCCESS); // The commands were left midway, so a check for leaks would fail.
}
