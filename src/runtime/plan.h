/* A plan is all that unwinding needs to know of one code address. */
#ifndef CLEW_RUNTIME_PLAN_H
#define CLEW_RUNTIME_PLAN_H

#include "runtime/cursor.h"
#include "runtime/finder.h"
#include "runtime/stack.h"
#include "unwind/step.h"

/** What an exception has to do in a frame, from most to least. */
enum clew_duty {
	CLEW_DUTY_UNKNOWN,
	CLEW_DUTY_ASK,	   /**< Only the personality routine can tell. */
	CLEW_DUTY_CLEANUP, /**< Whatever the exception, the routine would enter the landing pad in phase 2. */
	CLEW_DUTY_NONE,
};

enum clew_plan_source {
	CLEW_PLAN_FROM_TABLE,
	CLEW_PLAN_FROM_TRAMPOLINE, /**< The code is the return from a signal handler. */
	CLEW_PLAN_UNCOVERED,
};

enum clew_lifetime {
	CLEW_LIFETIME_PERMANENT,
	CLEW_LIFETIME_MODULE,	/**< Until its module is unloaded. */
	CLEW_LIFETIME_REGISTRY, /**< Until frames are registered or deregistered. */
	CLEW_LIFETIME_FLEETING,
};

enum {
	CLEW_SAVED_REACH = 128 * CLEW_WORD, /**< How far from the return address a stride reads. */
	CLEW_TWO_BITS = 3,		    /**< Shows the compiler that a value fits its field. */
};

enum clew_register_kind {
	CLEW_INTEGERS = 1,
	CLEW_DOUBLES = 2,
};

/** A row in its compact form, and the small facts about it. */
struct clew_stride {
	struct clew_step step;
	int8_t saved[CLEW_KEPT_COUNT]; /**< In words from the return address; 0 if a register is not saved. */
	uint8_t shortcut;    /**< 1 more than the duty if the plan is permanent and compact, else 0. */
	uint8_t saved_kinds; /**< Of enum clew_register_kind. */
	uint8_t duty : 2, source : 2, lifetime : 2;
	uint8_t has_indirect_personality : 1;
	uint8_t has_inline_entry : 1; /**< On ARM. */
};

/** Shows whether the table that a plan was read from is still there. */
struct clew_witness {
	uint32_t entry, stamp; /**< The entry's number in the index, and a hash of what it says. */
	int32_t table_offset;  /**< From the plan's address. */
#ifdef __arm__
	uint32_t table_size;  /**< As clew_refind_image() gives it. */
	uint32_t second_word; /**< Of the index entry. */
	uint16_t word_count;  /**< Of the table entry that this points to, or 0. */
	bool is_last;
#else
	int32_t fde_offset; /**< The same. A permanent plan has it too. 0 if it is out of reach. */
#endif
};

struct clew_plan {
	struct clew_stride stride;
	uint32_t arguments_size; /**< What a landing pad expects to be off the stack. */
	uintptr_t personality, start;
	uintptr_t lsda;	       /**< On ARM, the function's table entry. */
	uintptr_t landing_pad; /**< Set with the duty, if the routine is a plain one. */
	uintptr_t text_base, data_base;
	struct clew_witness witness;
};

/** What one walk carries from frame to frame. */
struct clew_trail {
	const struct clew_memo *memo; /**< The last one used. */
	struct clew_image image;      /**< The last one seen to be loaded. */
	bool may_lock;
};

/** Makes the trail's image that of @p address. */
CLEW_INLINE bool clew_trail_reach(struct clew_trail *trail, uintptr_t address)
{
	return clew_image_holds(&trail->image, address) ||
	       clew_refind_image(address, trail->may_lock, &trail->image);
}

/** Gives CLEW_OK, CLEW_NOT_COVERED, CLEW_UNMAPPED or CLEW_MALFORMED, and a plan in any case. */
enum clew_outcome clew_plan_find(struct clew_trail *trail, uintptr_t address, struct clew_plan *ret);

/** The same, and the plan's duty is not unknown. */
enum clew_outcome clew_plan_find_with_duty(struct clew_trail *trail, uintptr_t address,
					   struct clew_plan *ret);

static inline bool clew_plan_is_root(const struct clew_plan *plan)
{
	return plan->stride.step.kind == CLEW_STEP_ROOT;
}

#endif
