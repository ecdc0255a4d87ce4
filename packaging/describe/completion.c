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

void write_bash(FILE *out, const descriptions *commands)
{
	fputs("_stackclew() {\n"
	      "\tlocal word=${COMP_WORDS[COMP_CWORD]} words\n"
	      "\tCOMPREPLY=()\n"
	      "\t[[ ' '${COMP_WORDS[*]:0:COMP_CWORD}' ' != *' -- '* ]] || return 0\n"
	      "\tcase $COMP_CWORD:${COMP_WORDS[1]}:$word in\n"
	      "\t1:*) words='--help --version",
	      out);
	CLEW_EACH(command, commands)
		fprintf(out, " %s", command->name);
	CLEW_EACH(command, commands) {
		fprintf(out, "' ;;\n\t*:%s:-*) words='", command->name);
		CLEW_EACH(option, &command->options) {
			if (option->name)
				fprintf(out, " --%s", option->name);
		}
	}
	fputs("' ;;\n"
	      "\t*) return 0 ;;\n"
	      "\tesac\n"
	      "\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
	      "}\n"
	      "complete -o default -F _stackclew stackclew\n",
	      out);
}

static void put_zsh_hint(FILE *out, const char *text)
{
	put_hint(out, text, "\\[]:", "'\\''");
}

static void put_zsh_option(FILE *out, const struct option_text *option)
{
	fprintf(out, " \\\n\t'*--%s%s[", option->name, option->value ? "=" : "");
	put_zsh_hint(out, option->doc);
	fputs(option->value ? "]:value:_files'" : "]'", out);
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
		fprintf(out, "%s) _arguments -S '*:file:_files'", command->name);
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

void write_fish(FILE *out, const descriptions *commands)
{
	CLEW_EACH(command, commands) {
		fprintf(out, "complete -c stackclew -n __fish_use_subcommand -f -a %s", command->name);
		put_fish_hint(out, command->summary);
		CLEW_EACH(option, &command->options) {
			if (!option->name)
				continue;
			fprintf(out, "complete -c stackclew -n '__fish_seen_subcommand_from %s' -l %s%s",
				command->name, option->name, option->value ? " -r" : "");
			if (option->letter)
				fprintf(out, " -s %c", option->letter);
			put_fish_hint(out, option->doc);
		}
	}
}
