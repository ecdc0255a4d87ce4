/*
 * Learns a command's options from the command itself. The linker's --wrap sends two of its calls here, and
 * neither returns, so the command never gets as far as its work.
 */
#include "describe.h"

#include <err.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/text.h"

enum {
	CHOICES_SIZE = 4096
};

static jmp_buf parser_is_found;
static struct description described;
static char *choices_of_child;

void take_parser(const struct argp *parser, int argc, char **argv, unsigned flags,
		 void *input) __asm__("__wrap_clew_parse_options");
int take_choices(struct argp_state *state, const char *option, const char *text,
		 const char *const *choices) __asm__("__wrap_clew_option_choice");

int take_choices(struct argp_state *state CLEW_UNUSED, const char *option CLEW_UNUSED,
		 const char *text CLEW_UNUSED, const char *const *choices)
{
	clew_buffer list = { 0 };
	for (const char *const *choice = choices; *choice; choice++)
		clew_put_format(&list, "%s%s", list.count ? " " : "", *choice);
	snprintf(choices_of_child, CHOICES_SIZE, "%s", clew_buffer_text(&list));
	_exit(EXIT_SUCCESS);
}

/** Parses the option alone, in a child because a refused value exits. NULL if it has no list of choices. */
static const char *find_choices(const char *option, void *input)
{
	choices_of_child =
		mmap(NULL, CHOICES_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = choices_of_child == MAP_FAILED ? -1 : fork();
	if (child == 0) {
		close(STDERR_FILENO);
		char *argv[] = { "stackclew", clew_format("--%s=?", option), NULL };
		argp_parse(described.parser, 2, argv, 0, NULL, input);
		_exit(EXIT_SUCCESS);
	}
	if (child < 0 || waitpid(child, NULL, 0) < 0)
		err(EXIT_FAILURE, "trying --%s", option);
	return *choices_of_child ? choices_of_child : NULL;
}

static enum value_kind kind_of(const struct option_text *option)
{
	static const struct {
		const char *value;
		enum value_kind kind;
	} kinds[] = { { "FILE", VALUE_FILE },  { "OUT", VALUE_FILE },	 { "CORE", VALUE_FILE },
		      { "DIR", VALUE_FOLDER }, { "PATH", VALUE_FOLDER }, { "PID", VALUE_PID } };
	if (!option->value)
		return VALUE_NONE;
	for (size_t i = 0; i < CLEW_COUNT(kinds); i++) {
		if (strcmp(option->value, kinds[i].value) == 0)
			return kinds[i].kind;
	}
	return option->choices ? VALUE_CHOICE : VALUE_TEXT;
}

static void add_option(const struct argp_option *option, void *input)
{
	struct option_text text = { option->name, clew_option_letter(option), option->arg,
				    .doc = option->doc };
	if (option->flags & OPTION_ALIAS && described.options.count) {
		text.value = CLEW_LAST(&described.options).value;
		text.doc = CLEW_LAST(&described.options).doc;
	}
	if (!text.doc || (!text.name && text.letter) || option->flags & (OPTION_HIDDEN | OPTION_DOC))
		return;
	text.choices = text.value ? find_choices(text.name, input) : NULL;
	if (text.choices && clew_ends_with(text.doc, ":")) // The help's filter would add them.
		text.doc = clew_format("%s %s", text.doc, text.choices);
	text.kind = kind_of(&text);
	CLEW_PUSH(&described.options, text);
}

void take_parser(const struct argp *parser, int argc CLEW_UNUSED, char **argv CLEW_UNUSED, unsigned flags,
		 void *input)
{
	described.parser = parser;
	described.starts_a_command = flags & ARGP_IN_ORDER;
	clew_option_list options = { 0 };
	clew_list_options(parser, &options);
	CLEW_EACH(option, &options)
		add_option(*option, input);
	add_option(&(struct argp_option){ CLEW_HELP_OPTION }, input);
	longjmp(parser_is_found, 1);
}

struct description describe(const struct clew_named_command *entry)
{
	described = (struct description){ entry->name, .summary = entry->command->summary };
	if (setjmp(parser_is_found))
		return described;
	int status;
	clew_error_destroy(entry->command->run(1, (char *[]){ "stackclew", NULL }, &status));
	errx(EXIT_FAILURE, "'%s' parses no options", entry->name);
}
