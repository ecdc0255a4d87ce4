/* What personality routines call. The context may be libgcc's. */
#include "runtime/ehabi/abi.h"
#include "runtime/ehabi/machine.h"

enum {
	VFP_COUNT = 32,
	VFPX_COUNT = 16,
	WMMX_DATA_COUNT = 16,
	WMMX_CONTROL_COUNT = 4,
	RANGE_SHIFT = 16, /**< A range of registers is the first one's number above their count. */
};

static struct clew_machine machine_of(struct _Unwind_Context *context)
{
	return (struct clew_machine){ .r = context->r,
				      .loads_vfp = !(context->flags & CLEW_CONTEXT_KEEPS_VFP) };
}

/** How many registers the class has in that form; 0 if the two do not go together. */
static uint32_t register_count(enum clew_register_class class, enum clew_representation form)
{
	switch (class) {
	case _UVRSC_CORE:
		return form == _UVRSD_UINT32 ? CLEW_INTEGER_COUNT : 0;
	case _UVRSC_VFP:
		return form == _UVRSD_DOUBLE ? VFP_COUNT : form == _UVRSD_VFPX ? VFPX_COUNT : 0;
	case _UVRSC_WMMXD:
		return form == _UVRSD_UINT64 ? WMMX_DATA_COUNT : 0;
	case _UVRSC_WMMXC:
		return form == _UVRSD_UINT32 ? WMMX_CONTROL_COUNT : 0;
	default:
		return 0;
	}
}

CLEW_INLINE enum clew_vrs_result check_access(const struct _Unwind_Context *context,
					      enum clew_register_class class, uint32_t number,
					      enum clew_representation form)
{
	if (number >= register_count(class, form))
		return _UVRSR_FAILED;
	bool is_at_hand =
		class == _UVRSC_CORE || (class == _UVRSC_VFP && !(context->flags & CLEW_CONTEXT_KEEPS_VFP));
	return is_at_hand ? _UVRSR_OK : _UVRSR_NOT_IMPLEMENTED;
}

enum clew_vrs_result _Unwind_VRS_Get(struct _Unwind_Context *context, enum clew_register_class class,
				     uint32_t number, enum clew_representation form, void *value)
{
	enum clew_vrs_result result = check_access(context, class, number, form);
	if (result == _UVRSR_OK && class == _UVRSC_CORE)
		*(uint32_t *)value = context->r[number];
	else if (result == _UVRSR_OK)
		clew_vfp_get(number, value);
	return result;
}

enum clew_vrs_result _Unwind_VRS_Set(struct _Unwind_Context *context, enum clew_register_class class,
				     uint32_t number, enum clew_representation form, void *value)
{
	enum clew_vrs_result result = check_access(context, class, number, form);
	if (result == _UVRSR_OK && class == _UVRSC_CORE)
		context->r[number] = *(const uint32_t *)value;
	else if (result == _UVRSR_OK)
		clew_vfp_set(number, value);
	return result;
}

enum clew_vrs_result _Unwind_VRS_Pop(struct _Unwind_Context *context, enum clew_register_class class,
				     uint32_t which, enum clew_representation form)
{
	static const enum clew_ehabi_action actions[] = {
		[_UVRSC_CORE] = CLEW_EHABI_POP_CORE,
		[_UVRSC_VFP] = CLEW_EHABI_POP_VFP,
		[_UVRSC_WMMXD] = CLEW_EHABI_POP_WMMX_DATA,
		[_UVRSC_WMMXC] = CLEW_EHABI_POP_WMMX_CONTROL,
	};
	uint32_t limit = register_count(class, form), first = which >> RANGE_SHIFT, count = (uint16_t)which;
	bool is_mask = class == _UVRSC_CORE || class == _UVRSC_WMMXC;
	if (!limit || (is_mask ? which >> limit : first + count > limit))
		return _UVRSR_FAILED;
	uint32_t registers = is_mask ? which : (uint32_t)(((UINT64_C(1) << count) - 1) << first);
	struct clew_machine machine = machine_of(context);
	clew_machine_perform(&machine, clew_ehabi_pop(actions[class], registers, form == _UVRSD_VFPX));
	return _UVRSR_OK;
}

enum clew_reason _Unwind_VRS_Interpret(struct _Unwind_Context *context, const uint8_t *words, size_t pos,
				       size_t end)
{
	struct clew_machine machine = machine_of(context);
	return clew_machine_run(&machine, (struct clew_ehabi_opcodes){ words, pos, end })
		       ? _URC_CONTINUE_UNWIND
		       : _URC_FAILURE;
}

enum clew_reason __gnu_unwind_frame(struct _Unwind_Control_Block *block, struct _Unwind_Context *context)
{
	struct clew_ehabi_entry entry;
	struct clew_machine machine = machine_of(context);
	return clew_ehabi_read_words(&clew_all_memory, block->function.entry, &entry) &&
			       clew_machine_run(&machine, entry.opcodes)
		       ? _URC_OK
		       : _URC_FAILURE;
}

static const struct _Unwind_Control_Block *block_of(const struct _Unwind_Context *context)
{
	return (const struct _Unwind_Control_Block *)context->r[CLEW_BLOCK_SLOT];
}

uintptr_t _Unwind_GetLanguageSpecificData(struct _Unwind_Context *context)
{
	struct clew_ehabi_entry entry;
	uint32_t address = block_of(context)->function.entry;
	return address && clew_ehabi_read_words(&clew_all_memory, address, &entry) ? entry.data : 0;
}

uintptr_t _Unwind_GetRegionStart(struct _Unwind_Context *context)
{
	return block_of(context)->function.start;
}

uintptr_t _Unwind_GetCFA(struct _Unwind_Context *context)
{
	return context->cfa;
}

/* No encoding that ARM uses is relative to these bases. */
uintptr_t _Unwind_GetDataRelBase(struct _Unwind_Context *context CLEW_UNUSED)
{
	return 0;
}

uintptr_t _Unwind_GetTextRelBase(struct _Unwind_Context *context CLEW_UNUSED)
{
	return 0;
}

/* An unwind keeps nothing outside its control block. */
void _Unwind_Complete(struct _Unwind_Control_Block *block CLEW_UNUSED)
{
}

void _Unwind_DeleteException(struct _Unwind_Control_Block *block)
{
	if (block->cleanup)
		block->cleanup(_URC_FOREIGN_EXCEPTION_CAUGHT, block);
}
