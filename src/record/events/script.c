#include "record/events/script.h"

#include "record/events/script_tokens.h"
#include "support/strings.h"
#include "support/text.h"

enum {
	MOST_ARGUMENTS = 16,
	DEEPEST_NESTING = 32,
};

/** As the letters of a signature. */
enum kind {
	NOTHING = '-',
	TEXT = 't',
	NUMBER = 'n',
	TRUTH = 'b',
	EVENT = 'e',
	DOTNET_EVENT = 'd',
	PROVIDER_FLAGS = 'f',
	SCENARIO = 's',
};

struct value {
	enum kind kind; /**< 0 for a variable that was never set. */
	const char *text;
	uint64_t number;
};

struct run {
	struct clew_script *script;
	struct clew_script_tokens tokens;
	struct clew_strings texts;
	CLEW_VECTOR(struct value) variables; /**< By their names' ids among the texts. */
	unsigned failed_line;		     /**< Of a call that failed, whose end may be lines later. */
};

struct call {
	const char *name;
	unsigned line;
	struct value arguments[MOST_ARGUMENTS];
	char signature[MOST_ARGUMENTS + 1];
	struct value result;
};

static const char *keep(struct run *run, const char *text)
{
	return clew_strings_get(&run->texts, clew_strings_add_text(&run->texts, text)).text;
}

static void name_tracepoint(struct run *run, struct call *call)
{
	CLEW_AUTO(free) char *text = clew_format("%s:%s", call->arguments[0].text, call->arguments[1].text);
	call->result.text = keep(run, text);
}

static void name_uprobe(struct run *run, struct call *call)
{
	CLEW_AUTO(free)
	char *text = clew_format("uprobe:%s:%s", call->arguments[2].text, call->arguments[3].text);
	call->result.text = keep(run, text);
}

static void record_event(struct run *run, struct call *call)
{
	CLEW_PUSH(&run->script->events, { clew_copy_text(call->arguments[0].text), call->line });
}

static void sample_event(struct run *run, struct call *call)
{
	const struct value *given = call->arguments;
	CLEW_PUSH(&run->script->events,
		  { clew_format("%s,%s=%s", given[0].text, given[2].text, given[1].text), call->line });
}

static void set_ring_size(struct run *run, struct call *call)
{
	run->script->ring_size = call->arguments[0].number;
}

static void ask_for_dotnet(struct run *run, CLEW_UNUSED struct call *call)
{
	run->script->asks_for_dotnet_events = true;
}

/** A method is a function with its object first. */
static const struct function {
	const char *names;     /**< With a space before and after each. */
	const char *signature; /**< A '+' repeats the last argument. */
	enum kind result;
	void (*act)(struct run *run, struct call *call);
} functions[] = {
	{ " event_from_tracefs ", "tt", EVENT, name_tracepoint },
	{ " event_from_uprobe ", "ttttt", EVENT, name_uprobe },
	{ " record_event ", "e", NOTHING, record_event },
	{ " sample_event ", "ettb", NOTHING, sample_event },
	{ " without_callstacks ", "e", NOTHING, NULL },
	{ " with_per_cpu_buffer_bytes ", "n", NOTHING, set_ring_size },
	{ " event_from_dotnet ", "tnnnt", DOTNET_EVENT, NULL },
	{ " append_field ", "dttn", NOTHING, NULL },
	{ " without_callstacks ", "d", NOTHING, NULL },
	{ " record_event ", "d", NOTHING, ask_for_dotnet },
	{ " sample_event ", "dttb", NOTHING, ask_for_dotnet },
	{ " new_dotnet_provider_flags ", "", PROVIDER_FLAGS, NULL },
	{ " with_callstacks ", "f", NOTHING, NULL },
	{ " record_dotnet_provider ", "tnnf", NOTHING, ask_for_dotnet },
	{ " set_dotnet_filter_args ", "tt+", NOTHING, NULL },
	{ " new_dotnet_scenario ", "", SCENARIO, NULL },
	{ " with_records with_callstacks with_exceptions with_contentions with_gc_allocs with_gc_times"
	  " with_gc_stats with_gc_segments with_gc_concurrent_threads with_gc_finalizers with_gc_suspends"
	  " with_gc_restarts with_tp_worker_threads with_tp_worker_thread_adjustments with_tp_io_threads"
	  " with_arm_threads with_arm_allocs ",
	  "s", NOTHING, NULL },
	{ " use_dotnet_scenario ", "s", NOTHING, ask_for_dotnet },
};

static bool fits(const char *signature, const char *given)
{
	size_t fixed = strcspn(signature, "+");
	if (strncmp(signature, given, fixed) != 0)
		return false;
	for (given += fixed; signature[fixed] && *given == signature[fixed - 1];)
		given++;
	return !*given;
}

/** With no @p signature, any function of that name. */
static const struct function *find_function(const char *name, const char *signature)
{
	CLEW_AUTO(free) char *spaced = clew_format(" %s ", name);
	for (const struct function *function = functions; function < functions + CLEW_COUNT(functions);
	     function++) {
		if (strstr(function->names, spaced) && (!signature || fits(function->signature, signature)))
			return function;
	}
	return NULL;
}

static bool is_at(const struct run *run, const char *spelling)
{
	return run->tokens.kind != CLEW_TOKEN_TEXT && strcmp(run->tokens.spelling.items, spelling) == 0;
}

static struct clew_error *refuse(const char *what)
{
	return clew_error_new(
		"'%s' is not supported; a script may only set variables and call the functions that choose events",
		what);
}

static struct clew_error *refuse_token(const struct run *run)
{
	return run->tokens.kind == CLEW_TOKEN_END
		       ? clew_error_new("the script ends in the middle of a statement")
		       : refuse(run->tokens.spelling.items);
}

static struct clew_error *pass(struct run *run, const char *spelling)
{
	if (is_at(run, spelling))
		return clew_script_next_token(&run->tokens);
	return run->tokens.kind == CLEW_TOKEN_WORD
		       ? clew_error_new("'%s' is missing before '%s'", spelling, run->tokens.spelling.items)
		       : refuse_token(run);
}

static struct clew_error *read_word(struct run *run, const char **ret)
{
	if (run->tokens.kind != CLEW_TOKEN_WORD)
		return refuse_token(run);
	*ret = keep(run, run->tokens.spelling.items);
	return clew_script_next_token(&run->tokens);
}

static struct value *variable(struct run *run, const char *name)
{
	return CLEW_AT(&run->variables, clew_strings_add_text(&run->texts, name));
}

static struct clew_error *evaluate(struct run *run, unsigned depth, struct value *ret);

/** @param[in,out] value The method's object, if it has a kind, and then the result. */
static struct clew_error *make_call(struct run *run, const char *name, unsigned depth, struct value *value)
{
	if (!find_function(name, NULL))
		return refuse(name);
	struct call call = { name, run->tokens.line, { *value }, .signature = { (char)value->kind } };
	CLEW_TRY(pass(run, "("));
	for (size_t count = value->kind ? 1 : 0; !is_at(run, ")"); count++) {
		if (count == MOST_ARGUMENTS)
			return clew_error_new("'%s' has too many arguments", name);
		CLEW_TRY(evaluate(run, depth + 1, &call.arguments[count]));
		call.signature[count] = (char)call.arguments[count].kind;
		if (!is_at(run, ")"))
			CLEW_TRY(pass(run, ","));
	}
	const struct function *function = find_function(name, call.signature);
	if (!function) {
		run->failed_line = call.line;
		return clew_error_new("'%s' does not take these arguments", name);
	}
	call.result.kind = function->result;
	if (function->act)
		function->act(run, &call);
	*value = call.result;
	return pass(run, ")");
}

static struct clew_error *evaluate_operand(struct run *run, unsigned depth, struct value *ret)
{
	struct clew_script_tokens *tokens = &run->tokens;
	if (tokens->kind == CLEW_TOKEN_TEXT || tokens->kind == CLEW_TOKEN_NUMBER) {
		*ret = (struct value){ tokens->kind == CLEW_TOKEN_TEXT ? TEXT : NUMBER,
				       keep(run, tokens->spelling.items), tokens->number };
		return clew_script_next_token(tokens);
	}
	unsigned line = tokens->line;
	const char *name = NULL;
	CLEW_TRY(read_word(run, &name));
	*ret = (struct value){ 0 };
	if (is_at(run, "("))
		return make_call(run, name, depth, ret);
	*ret = *variable(run, name);
	if (ret->kind)
		return NULL;
	run->failed_line = line;
	return clew_error_new("'%s' is no variable, and is not supported as anything else", name);
}

static struct clew_error *evaluate(struct run *run, unsigned depth, struct value *ret)
{
	if (depth > DEEPEST_NESTING)
		return clew_error_new("calls are nested more than %d deep", DEEPEST_NESTING);
	CLEW_TRY(evaluate_operand(run, depth, ret));
	while (is_at(run, ".")) {
		const char *name = NULL;
		CLEW_TRY(pass(run, "."));
		CLEW_TRY(read_word(run, &name));
		CLEW_TRY(make_call(run, name, depth, ret));
	}
	return NULL;
}

static struct clew_error *run_statement(struct run *run)
{
	const char *name = NULL;
	if (is_at(run, "let") || is_at(run, "const")) {
		CLEW_TRY(clew_script_next_token(&run->tokens));
		CLEW_TRY(read_word(run, &name));
		CLEW_TRY(pass(run, "="));
	}
	struct value value = { 0 };
	if (name || !is_at(run, ";"))
		CLEW_TRY(evaluate(run, 0, &value));
	if (name)
		*variable(run, name) = value;
	return run->tokens.kind == CLEW_TOKEN_END ? NULL : pass(run, ";");
}

struct clew_error *clew_script_run(const char *text, struct clew_script *ret)
{
	struct run run = { ret, .tokens = { .rest = text, .line = 1 } };
	variable(&run, "true")->kind = TRUTH;
	variable(&run, "false")->kind = TRUTH;
	struct clew_error *error = clew_script_next_token(&run.tokens);
	while (!error && run.tokens.kind != CLEW_TOKEN_END)
		error = run_statement(&run);
	CLEW_RELEASE(&run.tokens.spelling);
	CLEW_RELEASE(&run.variables);
	clew_strings_cleanup(&run.texts);
	return clew_error_wrap(error, "line %u", run.failed_line ? run.failed_line : run.tokens.line);
}

void clew_script_cleanup(struct clew_script *script)
{
	CLEW_EACH(event, &script->events)
		free(event->text);
	CLEW_RELEASE(&script->events);
}
