#include "describe.h"

/** Writes a text's first clause, with a backslash before each of @p special, and @p quote for a quote. */
static void put_hint(FILE *out, const char *text, const char *special, const char *quote)
{
	for (; *text && *text != ';' && *text != '\n'; text++) {
		if (*text == '\'')
			fputs(quote, out);
		else
			fprintf(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
	}
}

static void put_bash_value(FILE *out, const struct description *command, const struct option_text *option)
{
	static const char *const actions[] = {
		[VALUE_TEXT] = "",
		[VALUE_FILE] = "_filedir",
		[VALUE_FOLDER] = "_filedir -d",
		[VALUE_PID] = "_pids",
	};
	fprintf(out, "\t%s:--%s:*", command->name, option->name);
	if (option->letter)
		fprintf(out, " | %s:-%c:*", command->name, option->letter);
	if (option->kind == VALUE_CHOICE)
		fprintf(out, ") _stackclew_offer %s ;;\n", option->choices);
	else
		fprintf(out, ") %s ;;\n", actions[option->kind]);
}

static void put_bash_command(FILE *out, const struct description *command)
{
	CLEW_EACH(option, &command->options) {
		if (option->kind != VALUE_NONE)
			put_bash_value(out, command, option);
	}
	fprintf(out, "\t%s:*:-*) _stackclew_offer", command->name);
	CLEW_EACH(option, &command->options) {
		if (option->name)
			fprintf(out, " --%s", option->name);
	}
	fputs(" ;;\n", out);
}

/** For bash-completion, which loads the file and has the functions that it calls. */
void write_bash(FILE *out, const descriptions *commands)
{
	fputs("_stackclew_offer() {\n"
	      "\tmapfile -t COMPREPLY < <(compgen -W \"$*\" -- \"$cur\")\n"
	      "}\n"
	      "_stackclew() {\n"
	      "\tlocal cur prev words cword split i\n"
	      "\t_init_completion -s || return\n"
	      "\tfor ((i = 2; i < COMP_CWORD; i++)); do\n"
	      "\t\t[[ ${COMP_WORDS[i]} != -- ]] || { _command_offset $((i + 1)); return; }\n"
	      "\tdone\n"
	      "\tif ((cword == 1)) || [[ $prev == help ]]; then\n"
	      "\t\t_stackclew_offer --help --version",
	      out);
	CLEW_EACH(command, commands)
		fprintf(out, " %s", command->name);
	fputs("\n\t\treturn\n\tfi\n\tcase ${words[1]}:$prev:$cur in\n", out);
	CLEW_EACH(command, commands)
		put_bash_command(out, command);
	fputs("\t*) _filedir ;;\n\tesac\n}\ncomplete -F _stackclew stackclew\n", out);
}

static void put_zsh_hint(FILE *out, const char *text)
{
	put_hint(out, text, "\\[]:", "'\\''");
}

static void put_zsh_option(FILE *out, const struct option_text *option)
{
	static const char *const actions[] = {
		[VALUE_TEXT] = " ",
		[VALUE_FILE] = "_files",
		[VALUE_FOLDER] = "_files -/",
		[VALUE_PID] = "_pids",
	};
	fprintf(out, " \\\n\t'*'%s--%s%s", option->letter ? "{" : "", option->name, option->value ? "=" : "");
	if (option->letter)
		fprintf(out, ",-%c%s}", option->letter, option->value ? "+" : "");
	fputs("'[", out);
	put_zsh_hint(out, option->doc);
	if (option->kind == VALUE_NONE)
		fputs("]'", out);
	else if (option->kind == VALUE_CHOICE)
		fprintf(out, "]:%s:(%s)'", option->value, option->choices);
	else
		fprintf(out, "]:%s:%s'", option->value, actions[option->kind]);
}

void write_zsh(FILE *out, const descriptions *commands)
{
	fputs("#compdef stackclew\nif ((CURRENT == 2)); then\n\tlocal -a choices=(", out);
	CLEW_EACH(command, commands) {
		fprintf(out, "\n\t\t'%s:", command->name);
		put_zsh_hint(out, command->summary);
		fputc('\'', out);
	}
	fputs(")\n\t_describe command choices\n\treturn\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n",
	      out);
	CLEW_EACH(command, commands) {
		fprintf(out, "%s) _arguments -S %s", command->name,
			command->starts_a_command ? "'(-)1:command:_command_names -e' '*::argument:_normal'"
						  : "'*:file:_files'");
		CLEW_EACH(option, &command->options) {
			if (option->name)
				put_zsh_option(out, option);
		}
		fputs(" ;;\n", out);
	}
	fputs("esac\n", out);
}

static void put_fish_hint(FILE *out, const char *text)
{
	fputs(" -d '", out);
	put_hint(out, text, "\\", "\\'");
	fputs("'\n", out);
}

static void put_fish_option(FILE *out, const struct description *command, const struct option_text *option)
{
	static const char *const actions[] = {
		[VALUE_NONE] = "",
		[VALUE_TEXT] = " -x",
		[VALUE_FILE] = " -rF",
		[VALUE_FOLDER] = " -xa '(__fish_complete_directories)'",
		[VALUE_PID] = " -xa '(__fish_complete_pids)'",
	};
	fprintf(out, "complete -c stackclew -n '__stackclew_is %s' -l %s", command->name, option->name);
	if (option->letter)
		fprintf(out, " -s %c", option->letter);
	if (option->kind == VALUE_CHOICE)
		fprintf(out, " -xa '%s'", option->choices);
	else
		fputs(actions[option->kind], out);
	put_fish_hint(out, option->doc);
}

void write_fish(FILE *out, const descriptions *commands)
{
	fputs("function __stackclew_is\n"
	      "\tset -l words (commandline -opc)\n"
	      "\ttest \"$words[2]\" = $argv[1]\n"
	      "end\n"
	      "function __stackclew_other_command\n"
	      "\tset -l words (commandline -opc | string escape) (commandline -ct)\n"
	      "\tset -l dashes (contains -i -- -- $words[..-2]); or return\n"
	      "\tset -e words[1..$dashes]\n"
	      "\tcomplete -C \"$words\"\n"
	      "end\n"
	      "complete -c stackclew -a '(__stackclew_other_command)'\n",
	      out);
	CLEW_EACH(command, commands) {
		fprintf(out, "complete -c stackclew -n __fish_use_subcommand -f -a %s", command->name);
		put_fish_hint(out, command->summary);
		CLEW_EACH(option, &command->options) {
			if (option->name)
				put_fish_option(out, command, option);
		}
	}
}
