/* Writers of the manual pages and shell completions, from the tables that the commands parse with. */
#ifndef CLEW_PACKAGING_DESCRIBE_H
#define CLEW_PACKAGING_DESCRIBE_H

#include "cli/command_list.h"

struct option_text {
	const char *name; /**< NULL for a heading. */
	char letter;
	const char *value, *doc;
};

struct description {
	const char *name, *summary;
	const struct argp *parser;
	CLEW_VECTOR(struct option_text) options;
};

typedef CLEW_VECTOR(struct description) descriptions;

void write_command_page(FILE *out, const struct description *command);
void write_main_page(FILE *out, const descriptions *commands);

void write_bash(FILE *out, const descriptions *commands);
void write_zsh(FILE *out, const descriptions *commands);
void write_fish(FILE *out, const descriptions *commands);

#endif
