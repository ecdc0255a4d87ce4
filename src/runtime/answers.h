/*
 * What libstdc++'s personality routine has answered. Whether a call site catches an exception, and with
 * which clause, depends only on the site and on the type that is thrown, as long as neither can be unloaded.
 */
#ifndef CLEW_RUNTIME_ANSWERS_H
#define CLEW_RUNTIME_ANSWERS_H

#include "runtime/hash.h"
#include "runtime/racy.h"
#include "unwind/sequence.h"
#ifdef __arm__
#include "runtime/ehabi/cxx.h"
#else
#include "runtime/dwarf/cxx.h"
#endif

/** "GNUCC++\0". The class after it is that of an exception that std::rethrow_exception has thrown. */
#define CLEW_GNU_CXX_CLASS UINT64_C(0x474e5543432b2b00)

struct clew_question {
	uintptr_t address, type;
	uintptr_t object;
};

struct clew_answer {
	enum clew_reason reason;       /**< CLEW_NO_ANSWER if the routine has to be asked each time. */
	struct clew_findings findings; /**< What is caught counts from the start of the object. */
};

enum {
	CLEW_NO_ANSWER = 0,
	CLEW_ANSWER_BITS = 8,
};

struct clew_answer_place {
	uintptr_t address, type;
	struct clew_sequence sequence;
	enum clew_reason reason; /**< An answer's two fields, which thus fit in a cache line. */
	struct clew_findings findings;
};

/** NULL until the second question, so that the first is spared the page faults. */
extern CLEW_INTERNAL _Atomic(struct clew_answer_place *) clew_answers;

/** Returns false unless the exception is libstdc++'s and the site a permanent one of the plain routine. */
CLEW_INLINE bool clew_question_of(const clew_exception *exception, const struct clew_cursor *cursor,
				  const struct clew_plan *plan, struct clew_question *ret)
{
	uint64_t is_rethrown = clew_exception_class(exception) - CLEW_GNU_CXX_CLASS;
	if (is_rethrown > 1 || plan->stride.lifetime != CLEW_LIFETIME_PERMANENT || !plan->landing_pad)
		return false;
	ret->address = clew_cursor_address(cursor);
	ret->object = is_rethrown ? clew_cxx_header(exception)->type : (uintptr_t)(exception + 1);
	ret->type = ((const struct clew_cxx_exception *)ret->object - 1)->type;
	return true;
}

CLEW_INLINE size_t clew_answer_index(const struct clew_question *question)
{
	return clew_scatter(question->address ^ question->type, CLEW_ANSWER_BITS);
}

CLEW_INLINE bool clew_answer_find(const struct clew_question *question, struct clew_answer *ret)
{
	const struct clew_answer_place *place = atomic_load_explicit(&clew_answers, memory_order_relaxed);
	if (!place)
		return false;
	place += clew_answer_index(question);
	unsigned begun = clew_sequence_begin_read(&place->sequence);
	ret->reason = CLEW_RACY(place->reason);
	ret->findings = CLEW_RACY(place->findings);
	return CLEW_RACY(place->address == question->address && place->type == question->type) &&
	       clew_sequence_end_read(&place->sequence, begun);
}

/** Does phase 1 in a frame as its routine has done it before, or gives CLEW_NO_ANSWER. */
CLEW_INLINE enum clew_reason clew_answer_repeat(clew_exception *exception, const struct clew_cursor *cursor,
						const struct clew_plan *plan)
{
	struct clew_question question;
	struct clew_answer answer;
	if (plan->stride.duty == CLEW_DUTY_CLEANUP)
		return _URC_CONTINUE_UNWIND;
	if (!clew_question_of(exception, cursor, plan, &question) || !clew_answer_find(&question, &answer))
		return (enum clew_reason)CLEW_NO_ANSWER;
	answer.findings.caught += question.object;
	if (answer.reason == _URC_HANDLER_FOUND)
		clew_findings_put(exception, cursor, &answer.findings);
	return answer.reason;
}

/** In phase 2 in the handler's frame: the selector for its landing pad, or 0 if the routine must say. */
CLEW_INLINE int clew_answer_selector(const clew_exception *exception, const struct clew_cursor *cursor,
				     const struct clew_plan *plan)
{
	struct clew_question question;
	struct clew_answer answer;
	return clew_question_of(exception, cursor, plan, &question) && clew_answer_find(&question, &answer)
		       ? answer.findings.selector
		       : 0;
}

/** Notes that the routine has just answered @p reason in phase 1. */
void clew_answer_learn(const struct clew_question *question, const struct clew_plan *plan,
		       const clew_exception *exception, enum clew_reason reason);

#endif
