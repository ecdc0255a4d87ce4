#include "trace/generated.h"

#include "disasm/derive.h"
#include "trace/procfs.h"
#include "unwind/cfi_table.h"

enum {
	CODE_AHEAD = 512
};

enum clew_outcome clew_generated_find_row(struct clew_generated *generated, const struct clew_arch *arch,
					  struct clew_place place, uint64_t time_ns, struct clew_row *ret)
{
	uint64_t address = clew_place_address(place);
	struct clew_jit_unwind unwind;
	if (!clew_jit_find_unwind(generated->jit, address, time_ns, &unwind))
		return CLEW_NOT_COVERED;
	struct clew_cfi_table table = { .section = { arch, unwind.eh_frame, unwind.address } };
	struct clew_fde fde;
	return clew_cfi_table_row(&table, address, &fde, ret) == CLEW_OK ? CLEW_OK : CLEW_NOT_COVERED;
}

enum clew_outcome clew_generated_derive_row(const struct clew_generated *generated,
					    const struct clew_arch *arch, struct clew_place place,
					    struct clew_row *ret)
{
	uint8_t bytes[CODE_AHEAD];
	size_t size = generated->live_pid
			      ? clew_read_process(generated->live_pid, place.pc, bytes, sizeof(bytes))
			      : 0;
	if (!size)
		return CLEW_NOT_COVERED;
	struct clew_function_code function = { .code = { place.pc, { bytes, size } }, .is_generated = true };
	struct clew_deriver *deriver = clew_deriver_create(arch);
	enum clew_outcome outcome = clew_derive_row(deriver, &function, place, ret);
	clew_deriver_destroy(deriver);
	return outcome == CLEW_OK ? CLEW_OK : CLEW_NOT_COVERED;
}
