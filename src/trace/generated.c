#include "trace/generated.h"

#include "disasm/derive.h"
#include "trace/procfs.h"
#include "unwind/cfi_table.h"

enum {
	CODE_AHEAD = 4096,
	CODE_AROUND = 16 << 10,
};

enum clew_outcome clew_generated_find_row(struct clew_generated *generated, const struct clew_arch *arch,
					  struct clew_place place, uint64_t time_ns, struct clew_row *ret)
{
	uint64_t address = clew_place_address(place);
	struct clew_jit_unwind unwind;
	if (!clew_jit_find_unwind(generated->jit, address, time_ns, &unwind)) {
		struct clew_inheritance inherited = generated->inherited;
		return inherited.code && !clew_jit_find(generated->jit, address, time_ns,
							&(struct clew_symbol){ 0 })
			       ? clew_generated_find_row(inherited.code, arch, place, inherited.fork_ns, ret)
			       : CLEW_NOT_COVERED;
	}
	struct clew_cfi_table table = { .section = { arch, unwind.eh_frame, .address = unwind.address } };
	struct clew_fde fde;
	return clew_cfi_table_row(&table, address, &fde, ret) == CLEW_OK ? CLEW_OK : CLEW_NOT_COVERED;
}

/** @param function Has the address and size of the code to read. */
static enum clew_outcome derive_from_process(const struct clew_generated *generated,
					     const struct clew_arch *arch, struct clew_function_code function,
					     struct clew_place place, struct clew_row *ret)
{
	struct clew_bytes *code = &function.code.bytes;
	CLEW_AUTO(free) uint8_t *bytes = clew_reallocate(NULL, code->size, 1);
	*code = (struct clew_bytes){ bytes, generated->live_pid ? clew_read_process(generated->live_pid,
										    function.code.address,
										    bytes, code->size)
								: 0 };
	if (!clew_window_holds(&function.code, place.pc, 1))
		return CLEW_NOT_COVERED;
	struct clew_deriver *deriver = clew_deriver_create(arch);
	enum clew_outcome outcome = clew_derive_row(deriver, &function, place, ret);
	clew_deriver_destroy(deriver);
	// A row's expressions went with the deriver.
	return outcome == CLEW_OK && !ret->expressions.size ? CLEW_OK : CLEW_NOT_COVERED;
}

static struct clew_function_code code_around(struct clew_place place, uint64_t lowest)
{
	uint64_t start = place.pc - CLEW_MIN(place.pc - lowest, (uint64_t)CODE_AROUND);
	return (struct clew_function_code){ .code = { start, { .size = 2 * CODE_AROUND } } };
}

static enum clew_outcome derive_without_records(const struct clew_generated *generated,
						const struct clew_arch *arch, struct clew_place place,
						uint64_t lowest, struct clew_row *ret)
{
	struct clew_function_code function = code_around(place, lowest);
	function.is_generated = function.has_no_records = true;
	return derive_from_process(generated, arch, function, place, ret) == CLEW_OK ? CLEW_OK
										     : CLEW_UNKNOWN_REGISTER;
}

enum clew_outcome clew_generated_derive_row(const struct clew_generated *generated,
					    const struct clew_arch *arch, struct clew_place place,
					    uint64_t lowest, struct clew_row *ret)
{
	const struct clew_hotspot *hotspot = &generated->hotspot;
	if (hotspot->omits_frame_pointers && !clew_hotspot_interprets(hotspot, place.pc))
		return derive_without_records(generated, arch, place, lowest, ret);
	struct clew_function_code function = { .code = { place.pc, { .size = CODE_AHEAD } },
					       .is_generated = true };
	if (!hotspot->omits_frame_pointers)
		return derive_from_process(generated, arch, function, place, ret);
	if (place.is_return || derive_from_process(generated, arch, function, place, ret) != CLEW_OK)
		clew_hotspot_interpreter_row(arch, ret);
	return CLEW_OK;
}

enum clew_outcome clew_generated_analyse(const struct clew_generated *generated, const struct clew_arch *arch,
					 struct clew_place place, uint64_t lowest, struct clew_row *ret)
{
	return derive_from_process(generated, arch, code_around(place, lowest), place, ret);
}
