#include "describe.h"
#include "support/text.h"

/** Writes up to @p end, or the whole text, so that roff shows it as it is. */
static void put_line(FILE *out, const char *text, char end)
{
	fputs("\\&", out);
	for (; *text && *text != end; text++) {
		const char *escape = *text == '\\'   ? "\\e"
				     : *text == '-'  ? "\\-"
				     : *text == '\'' ? "\\(aq"
						     : NULL;
		if (escape)
			fputs(escape, out);
		else
			fputc(*text, out);
	}
	fputc('\n', out);
}

static void put_head(FILE *out, const char *name, const char *summary)
{
	fprintf(out,
		".TH %s 1 \"\" \"stackclew " CLEW_VERSION
		"\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n",
		name, name, summary);
}

/** The text that ends a command's help, in which indented lines are commands or tables. */
static void put_notes(FILE *out, const char *notes)
{
	CLEW_AUTO(free) char *copy = clew_copy_text(notes);
	char *rest = copy;
	if (*notes && !clew_starts_with(notes, "Examples:"))
		fputs(".SH NOTES\n", out);
	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (strcmp(line, "Examples:") == 0) {
			fputs(".SH EXAMPLES\n", out);
		} else if (*line == ' ') {
			fputs(".EX\n", out);
			put_line(out, line, 0);
			fputs(".EE\n", out);
		} else if (*line) {
			put_line(out, line, 0);
		} else {
			fputs(".PP\n", out);
		}
	}
}

static void put_option(FILE *out, const struct option_text *option)
{
	CLEW_AUTO(vector) clew_buffer tag = { 0 };
	if (option->letter)
		clew_put_format(&tag, "-%c, ", option->letter);
	clew_put_format(&tag, "--%s%s%s", option->name, option->value ? "=" : "",
			option->value ? option->value : "");
	fputs(".TP\n.B\n", out);
	put_line(out, clew_buffer_text(&tag), 0);
	put_line(out, option->doc, 0);
}

void write_command_page(FILE *out, const struct description *command)
{
	CLEW_AUTO(free) char *name = clew_format("stackclew-%s", command->name);
	put_head(out, name, command->summary);
	for (const char *form = command->parser->args_doc ? command->parser->args_doc : ""; form;) {
		fprintf(out, ".B stackclew %s\n[OPTION...]\n", command->name);
		put_line(out, form, '\n');
		fputs(".br\n", out);
		form = strchr(form, '\n');
		form += form != NULL;
	}
	fputs(".SH DESCRIPTION\n", out);
	put_line(out, command->parser->doc, '\v');
	fputs(".SH OPTIONS\n", out);
	CLEW_EACH(option, &command->options) {
		if (option->name) {
			put_option(out, option);
		} else {
			fputs(".SS\n", out);
			put_line(out, option->doc, 0);
		}
	}
	const char *notes = strchr(command->parser->doc, '\v');
	put_notes(out, notes ? notes + 1 : "");
	fputs(".SH SEE ALSO\n.BR stackclew (1)\n", out);
}

void write_main_page(FILE *out, const descriptions *commands)
{
	put_head(out, "stackclew", CLEW_PURPOSE);
	fputs(".B stackclew\nCOMMAND [OPTION...]\n.SH COMMANDS\n", out);
	CLEW_EACH(command, commands) {
		fprintf(out, ".TP\n.BR stackclew\\-%s (1)\n", command->name);
		put_line(out, command->summary, 0);
	}
	put_notes(out, CLEW_FIRST_STEPS);
	fputs(".SH EXIT STATUS\n"
	      "0 on success, 2 for a mistake in the command line, and 1 for any other failure.\n"
	      ".B stackclew record\npasses on the status of the command that it ran.\n"
	      ".SH SEE ALSO\n"
	      "The manual, which starts at\n.I share/doc/stackclew/README.md\nunder /usr or /usr/local.\n",
	      out);
}
