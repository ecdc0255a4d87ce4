/* Writes the manual pages to man1/, and the completions beside it, in the present folder. */
#include <err.h>
#include <setjmp.h>
#include <unistd.h>

#include "describe.h"

static jmp_buf parser_is_found;
static const struct argp *found_parser;

/* The linker sends the commands' calls of argp_parse() here, so no command gets further. */
error_t take_parser(const struct argp *parser) __asm__("__wrap_argp_parse");
error_t take_parser(const struct argp *parser)
{
	found_parser = parser;
	longjmp(parser_is_found, 1);
}

static const struct argp *find_parser(const struct clew_named_command *entry)
{
	if (setjmp(parser_is_found))
		return found_parser;
	int status;
	clew_error_destroy(entry->command->run(1, (char *[]){ "stackclew", NULL }, &status));
	errx(EXIT_FAILURE, "'%s' parses no options", entry->name);
}

static struct description describe(const struct clew_named_command *entry)
{
	struct description command = { entry->name, entry->command->summary, .parser = find_parser(entry) };
	CLEW_AUTO(vector) clew_option_list options = { 0 };
	clew_list_options(command.parser, &options);
	CLEW_EACH(each, &options) {
		const struct argp_option *option = *each;
		struct option_text text = { option->name, clew_option_letter(option), option->arg,
					    option->doc };
		if (option->flags & OPTION_ALIAS && command.options.count) {
			text.value = CLEW_LAST(&command.options).value;
			text.doc = CLEW_LAST(&command.options).doc;
		}
		if (text.doc && (text.name || !text.letter) &&
		    !(option->flags & (OPTION_HIDDEN | OPTION_DOC)))
			CLEW_PUSH(&command.options, text);
	}
	CLEW_PUSH(&command.options, (struct option_text){ "help", .doc = "List the options" });
	return command;
}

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
