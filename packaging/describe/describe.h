/* Writers of the manual pages and shell completions, from the tables that the commands parse with. */
#ifndef CLEW_PACKAGING_DESCRIBE_H
#define CLEW_PACKAGING_DESCRIBE_H

#include "cli/command_list.h"

/** What a shell can offer for an option's value. */
enum value_kind {
	VALUE_NONE,
	VALUE_TEXT,
	VALUE_CHOICE,
	VALUE_FILE,
	VALUE_FOLDER,
	VALUE_PID,
};

struct option_text {
	const char *name; /**< NULL for a heading. */
	char letter;
	const char *value, *doc;
	enum value_kind kind;
	const char *choices; /**< With spaces between them. */
};

struct description {
	const char *name, *summary;
	const struct argp *parser;
	bool starts_a_command; /**< Its arguments are another program's command line, and not files. */
	CLEW_VECTOR(struct option_text) options;
};

typedef CLEW_VECTOR(struct description) descriptions;

struct description describe(const struct clew_named_command *entry);

void write_command_page(FILE *out, const struct description *command);
void write_main_page(FILE *out, const descriptions *commands);

void write_bash(FILE *out, const descriptions *commands);
void write_zsh(FILE *out, const descriptions *commands);
void write_fish(FILE *out, const descriptions *commands);

#endif
