/*
 * What libstdc++'s personality routine has answered. Whether a call site catches an exception, and with
 * which clause, depends only on the site and on the type that is thrown, as long as neither can be unloaded.
 */
#ifndef CLEW_RUNTIME_DWARF_ANSWERS_H
#define CLEW_RUNTIME_DWARF_ANSWERS_H

#include "runtime/dwarf/abi.h"
#include "runtime/hash.h"
#include "unwind/sequence.h"

/** "GNUCC++\0". The class after it is that of an exception that std::rethrow_exception has thrown. */
#define CLEW_GNU_CXX_CLASS UINT64_C(0x474e5543432b2b00)

/** __cxa_exception of the Itanium C++ ABI, which the thrown object follows. */
struct clew_cxx_exception {
	uintptr_t type; /**< In the rethrown kind, the object instead. */
	uintptr_t destructor, unexpected_handler, terminate_handler, next;
	int handler_count;
	/* From here on, the personality routine fills it in when it finds a handler. */
	int selector;
	uintptr_t action, lsda, landing_pad, caught_object;
	struct _Unwind_Exception unwind;
};

struct clew_question {
	uintptr_t address, type;
	uintptr_t object;
};

struct clew_answer {
	enum clew_reason reason; /**< _URC_NO_REASON if the routine has to be asked each time. */
	int selector;
	int32_t action_offset; /**< From the LSDA. */

	int32_t base_offset; /**< From the object to the part of it that is caught. */
};

enum {
	CLEW_ANSWER_BITS = 8
};

struct clew_answer_place {
	uintptr_t address, type;
	struct clew_sequence sequence;
	struct clew_answer answer;
};

/** NULL until there has been a first question, which is thus spared the page faults. */
extern CLEW_INTERNAL _Atomic(struct clew_answer_place *) clew_answers;

CLEW_INLINE struct clew_cxx_exception *clew_cxx_header(const struct _Unwind_Exception *exception)
{
	return (struct clew_cxx_exception *)(exception + 1) - 1;
}

/** Returns false if this is not libstdc++'s exception. */
CLEW_INLINE bool clew_question_of(const struct _Unwind_Exception *exception, const struct clew_cursor *cursor,
				  struct clew_question *ret)
{
	if ((exception->class & ~UINT64_C(1)) != CLEW_GNU_CXX_CLASS)
		return false;
	ret->address = clew_cursor_address(cursor);
	ret->object = exception->class & 1 ? clew_cxx_header(exception)->type : (uintptr_t)(exception + 1);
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
	*ret = place->answer;
	return place->address == question->address && place->type == question->type &&
	       clew_sequence_end_read(&place->sequence, begun);
}

/** Leaves in the exception what the routine would have, on finding the handler. */
CLEW_INLINE void clew_answer_repeat(const struct clew_question *question, const struct clew_answer *answer,
				    const struct clew_plan *plan, struct _Unwind_Exception *exception)
{
	struct clew_cxx_exception *header = clew_cxx_header(exception);
	header->selector = answer->selector;
	header->action = clew_offset_by(plan->lsda, answer->action_offset);
	header->lsda = plan->lsda;
	header->landing_pad = plan->landing_pad;
	header->caught_object = clew_offset_by(question->object, answer->base_offset);
}

/** Notes that the routine of a permanent plan has just answered @p reason in phase 1. */
void clew_answer_learn(const struct clew_question *question, const struct clew_plan *plan,
		       const struct _Unwind_Exception *exception, enum clew_reason reason);

#endif
