#include "runtime/answers.h"

static _Alignas(64) struct clew_answer_place places[1 << CLEW_ANSWER_BITS];

CLEW_EARLY _Atomic(struct clew_answer_place *) clew_answers;

/** What catches a pointer, a pointer to a member or nullptr gets its value, converted. */
static bool is_pointer_type(uintptr_t type)
{
	const struct {
		const void *methods;
		const char *name;
	} *info = (const void *)type;
	const char *name = info->name + (info->name[0] == '*'); // The star marks a type that is local.
	return name[0] == 'P' || name[0] == 'M' || (name[0] == 'D' && name[1] == 'n');
}

static struct clew_answer answer_from(const struct clew_question *question, const struct clew_plan *plan,
				      const clew_exception *exception, enum clew_reason reason)
{
	const struct clew_answer none = { (enum clew_reason)CLEW_NO_ANSWER, { 0 } };
	struct clew_loaded module;
	if (!clew_modules_find_permanent(question->type, &module) || is_pointer_type(question->type))
		return none;
	if (reason != _URC_HANDLER_FOUND)
		return reason == _URC_CONTINUE_UNWIND ? (struct clew_answer){ .reason = reason } : none;
	struct clew_findings findings = clew_findings_get(exception);
	findings.caught -= question->object;
	// Only a catch clause qualifies. A broken exception specification and std::terminate take other ways.
	bool is_clause = findings.selector > 0 && findings.landing_pad == plan->landing_pad;
	return is_clause ? (struct clew_answer){ reason, findings } : none;
}

void clew_answer_learn(const struct clew_question *question, const struct clew_plan *plan,
		       const clew_exception *exception, enum clew_reason reason)
{
	static CLEW_EARLY atomic_bool has_been_asked;
	if (!has_been_asked) {
		has_been_asked = true;
		return;
	}
	struct clew_answer known;
	if (clew_answer_find(question, &known))
		return;
	struct clew_answer answer = answer_from(question, plan, exception, reason);
	struct clew_answer_place *place = &places[clew_answer_index(question)];
	if (!clew_sequence_begin_write(&place->sequence))
		return;
	place->address = question->address;
	place->type = question->type;
	place->reason = answer.reason;
	place->findings = answer.findings;
	clew_sequence_end_write(&place->sequence);
	if (!clew_answers)
		clew_answers = places;
}
