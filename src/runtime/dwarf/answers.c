#include "runtime/dwarf/answers.h"

#include "runtime/dwarf/personality.h"

static struct clew_answer_place places[1 << CLEW_ANSWER_BITS];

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

static bool difference(uintptr_t to, uintptr_t from, int32_t *ret)
{
	return !__builtin_sub_overflow(to, from, ret);
}

/* Only a catch clause qualifies. A broken exception specification and std::terminate take other ways. */
static bool read_handler(const struct clew_question *question, const struct clew_plan *plan,
			 const struct clew_cxx_exception *header, struct clew_answer *ret)
{
	ret->selector = header->selector;
	return header->selector > 0 && header->lsda == plan->lsda &&
	       header->landing_pad == plan->landing_pad &&
	       difference(header->action, plan->lsda, &ret->action_offset) &&

	       difference(header->caught_object, question->object, &ret->base_offset);
}

void clew_answer_learn(const struct clew_question *question, const struct clew_plan *plan,
		       const struct _Unwind_Exception *exception, enum clew_reason reason)
{
	if (!clew_answers) {
		clew_answers = places;
		return;
	}
	struct clew_loaded module;
	struct clew_answer answer = { .reason = reason };
	if (!clew_personality_is_plain(plan->personality) ||
	    !clew_modules_find_permanent(question->type, &module) || is_pointer_type(question->type) ||
	    (reason == _URC_HANDLER_FOUND &&
	     !read_handler(question, plan, clew_cxx_header(exception), &answer)))
		answer.reason = _URC_NO_REASON;
	struct clew_answer_place *place = &places[clew_answer_index(question)];
	if (!clew_sequence_begin_write(&place->sequence))
		return;
	place->address = question->address;
	place->type = question->type;
	place->answer = answer;
	clew_sequence_end_write(&place->sequence);
}
