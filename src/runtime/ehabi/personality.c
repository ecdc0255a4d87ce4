/* The personality routines that an unwinder supplies: the three of the compact model, and GCC's for C. */
#include "runtime/ehabi/abi.h"
#include "runtime/ehabi/machine.h"
#include "runtime/lsda.h"

enum match {
	MATCH_FAILED,
	MATCH_SUCCEEDED,
	MATCH_THROUGH_POINTER, /**< The result is the pointer itself, adjusted to a base class. */
};

/* A C program has none of these, and no descriptors either. */
extern CLEW_EXPORT void __cxa_call_unexpected(struct _Unwind_Control_Block *block) __attribute__((weak));
extern CLEW_EXPORT enum match __cxa_type_match(struct _Unwind_Control_Block *block, const void *type,
					       bool is_reference, void **object) __attribute__((weak));

#define ANY_TYPE UINT32_MAX
#define NO_THROW (UINT32_MAX - 1)
#define TOP_BIT (UINT32_C(1) << 31)

enum descriptor_kind {
	CLEANUP,
	CATCH,
	SPECIFICATION,
};

/* The barrier's pattern, as __cxa_begin_catch and __cxa_call_unexpected read it. */
enum {
	OBJECT,
	DESCRIPTOR,
	ADJUSTED_POINTER,
	TYPE_COUNT = 1,
	TYPE_BASE,
	TYPE_STRIDE,
	TYPES,
};

struct visit {
	struct _Unwind_Control_Block *block;
	struct _Unwind_Context *context;
	bool is_search, is_forced;
	bool calls_unexpected; /**< From the caller, once this frame is unwound. */
};

struct descriptor {
	enum descriptor_kind kind;
	bool covers_pc;
	const uint32_t *body, *end;
};

static struct descriptor read_descriptor(const struct visit *visit, const uint32_t *words, bool is_wide)
{
	uint32_t length = is_wide ? words[0] : (uint16_t)words[0],
		 offset = is_wide ? words[1] : words[0] >> 16;
	struct descriptor descriptor = {
		.kind = (offset & 1) << 1 | (length & 1),
		.covers_pc = visit->context->r[CLEW_PC] - visit->block->function.start - (offset & ~1U) <
			     (length & ~1U),
		.body = words + 1 + is_wide,
	};
	uint32_t first = descriptor.body[0];
	uint32_t more = descriptor.kind == SPECIFICATION ? (first & ~TOP_BIT) + (first >= TOP_BIT)
							 : descriptor.kind == CATCH;
	descriptor.end = descriptor.body + 1 + more;
	return descriptor;
}

static enum clew_reason land(const struct visit *visit, uint32_t landing_pad)
{
	visit->context->r[CLEW_EXCEPTION_SLOT] = (uint32_t)visit->block;
	visit->context->r[CLEW_PC] = landing_pad;
	return _URC_INSTALL_CONTEXT;
}

static enum clew_reason land_at(const struct visit *visit, const uint32_t *offset)
{
	return land(visit, clew_ehabi_prel31(*offset, (uint32_t)offset));
}

/** On Linux, @p type is the offset to a pointer to the type's description. */
static enum match match_type(const struct visit *visit, const uint32_t *type, bool is_reference,
			     void **object)
{
	const void *description = *type ? (const void *)clew_peek((uint32_t)type + *type) : NULL;
	*object = visit->block + 1;
	return __cxa_type_match(visit->block, description, is_reference, object);
}

static enum clew_reason raise_barrier(const struct visit *visit, const struct descriptor *descriptor,
				      const void *object)
{
	visit->block->barrier.sp = visit->context->r[CLEW_SP];
	visit->block->barrier.pattern[OBJECT] = (uint32_t)object;
	visit->block->barrier.pattern[DESCRIPTOR] = (uint32_t)descriptor->body;
	return _URC_HANDLER_FOUND;
}

static enum clew_reason search_catch(const struct visit *visit, const struct descriptor *descriptor)
{
	const uint32_t *type = &descriptor->body[1];
	if (*type == NO_THROW)
		return _URC_FAILURE;
	void *object = visit->block + 1;
	enum match match = *type == ANY_TYPE
				   ? MATCH_SUCCEEDED
				   : match_type(visit, type, descriptor->body[0] >= TOP_BIT, &object);
	if (match == MATCH_THROUGH_POINTER) {
		visit->block->barrier.pattern[ADJUSTED_POINTER] = (uint32_t)object;
		object = &visit->block->barrier.pattern[ADJUSTED_POINTER];
	}
	return match == MATCH_FAILED ? _URC_CONTINUE_UNWIND : raise_barrier(visit, descriptor, object);
}

static enum clew_reason search_specification(const struct visit *visit, const struct descriptor *descriptor)
{
	void *object = visit->block + 1;
	for (uint32_t i = 1; i <= (descriptor->body[0] & ~TOP_BIT); i++) {
		if (match_type(visit, &descriptor->body[i], false, &object) != MATCH_FAILED)
			return _URC_CONTINUE_UNWIND;
	}
	return raise_barrier(visit, descriptor, object);
}

static enum clew_reason enforce_specification(struct visit *visit, const struct descriptor *descriptor)
{
	uint32_t *pattern = visit->block->barrier.pattern;
	pattern[TYPE_COUNT] = descriptor->body[0] & ~TOP_BIT;
	pattern[TYPE_BASE] = 0;
	pattern[TYPE_STRIDE] = sizeof(uint32_t);
	pattern[TYPES] = (uint32_t)&descriptor->body[1];
	if (descriptor->body[0] >= TOP_BIT)
		return land_at(visit, descriptor->end - 1);
	visit->calls_unexpected = true;
	return _URC_CONTINUE_UNWIND;
}

static enum clew_reason obey(struct visit *visit, const struct descriptor *descriptor)
{
	struct _Unwind_Control_Block *block = visit->block;
	if (descriptor->kind > SPECIFICATION)
		return _URC_FAILURE;
	if (descriptor->kind == CLEANUP) {
		if (visit->is_search || !descriptor->covers_pc)
			return _URC_CONTINUE_UNWIND;
		block->cleanup_pattern[0] = (uint32_t)descriptor->end;
		return __cxa_begin_cleanup(block) ? land_at(visit, descriptor->body) : _URC_FAILURE;
	}
	if (visit->is_forced)
		return _URC_CONTINUE_UNWIND;
	if (visit->is_search) {
		if (!descriptor->covers_pc)
			return _URC_CONTINUE_UNWIND;
		return descriptor->kind == CATCH ? search_catch(visit, descriptor)
						 : search_specification(visit, descriptor);
	}
	if (block->barrier.sp != visit->context->r[CLEW_SP] ||
	    block->barrier.pattern[DESCRIPTOR] != (uint32_t)descriptor->body)
		return _URC_CONTINUE_UNWIND;
	return descriptor->kind == CATCH ? land_at(visit, descriptor->body)
					 : enforce_specification(visit, descriptor);
}

static enum clew_reason unwind_frame(const struct visit *visit)
{
	if (__gnu_unwind_frame(visit->block, visit->context) != _URC_OK)
		return _URC_FAILURE;
	if (!visit->calls_unexpected)
		return _URC_CONTINUE_UNWIND;
	visit->context->r[CLEW_LINK] = visit->context->r[CLEW_PC];
	return land(visit, (uint32_t)__cxa_call_unexpected);
}

/* The entry says which of the three routines it is for. They differ only in the sizes of their fields. */
static enum clew_reason compact_personality(int state, struct _Unwind_Control_Block *block,
					    struct _Unwind_Context *context)
{
	int action = state & _US_ACTION_MASK;
	struct visit visit = { block, context, action == _US_VIRTUAL_UNWIND_FRAME, state & _US_FORCE_UNWIND,
			       false };
	struct clew_ehabi_entry entry;
	if (!clew_ehabi_read_words(&clew_all_memory, block->function.entry, &entry))
		return _URC_FAILURE;
	const uint32_t *words =
		(const uint32_t *)(action == _US_UNWIND_FRAME_RESUME ? block->cleanup_pattern[0]
								     : entry.data);
	while (!(block->function.is_inline & 1) && *words) {
		struct descriptor descriptor = read_descriptor(&visit, words, entry.model == CLEW_EHABI_PR2);
		enum clew_reason reason = obey(&visit, &descriptor);
		if (reason != _URC_CONTINUE_UNWIND)
			return reason;
		words = descriptor.end;
	}
	return unwind_frame(&visit);
}

clew_personality __aeabi_unwind_cpp_pr0 __attribute__((alias("compact_personality")));
clew_personality __aeabi_unwind_cpp_pr1 __attribute__((alias("compact_personality")));
clew_personality __aeabi_unwind_cpp_pr2 __attribute__((alias("compact_personality")));

/* C has cleanups, and nothing that catches. */
enum clew_reason __gcc_personality_v0(int state, struct _Unwind_Control_Block *block,
				      struct _Unwind_Context *context)
{
	struct visit visit = { .block = block, .context = context };
	uint32_t pc = context->r[CLEW_PC], address = clew_code_address(pc) - 1;
	struct clew_ehabi_entry entry;
	struct clew_call_site site;
	if ((state & _US_ACTION_MASK) != _US_UNWIND_FRAME_STARTING ||
	    !clew_ehabi_read_words(&clew_all_memory, block->function.entry, &entry) ||
	    !clew_lsda_find(entry.data, block->function.start, address, &site) || !site.landing_pad)
		return unwind_frame(&visit);
	context->r[CLEW_SELECTOR_SLOT] = 0;
	return land(&visit, site.landing_pad | (pc & 1)); // In the function's own instruction set.
}
