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

/** Gives what the process still has of @p size bytes at @p address. The caller frees them. */
static struct clew_window read_code(const struct clew_generated *generated, uint64_t address, size_t size)
{
	uint8_t *bytes = clew_reallocate(NULL, size, 1);
	uint32_t pid = generated->live_pid;
	return (struct clew_window){ address,
				     { bytes, pid ? clew_read_process(pid, address, bytes, size) : 0 } };
}

static struct clew_window read_around(const struct clew_generated *generated, uint64_t pc, uint64_t lowest)
{
	return read_code(generated, pc - CLEW_MIN(pc - lowest, (uint64_t)CODE_AROUND), 2 * CODE_AROUND);
}

static void clew_code_cleanup(struct clew_function_code *function)
{
	free((void *)function->code.bytes.data);
}

static bool derive(const struct clew_arch *arch, const struct clew_function_code *function,
		   struct clew_place place, struct clew_row *ret)
{
	if (!clew_window_holds(&function->code, place.pc, 1))
		return false;
	struct clew_deriver *deriver = clew_deriver_create(arch);
	enum clew_outcome outcome = clew_derive_row(deriver, function, place, ret);
	clew_deriver_destroy(deriver);
	// A row's expressions went with the deriver.
	return outcome == CLEW_OK && !ret->expressions.size;
}

/** Finds only the rows for which the frame pointer would not do. */
static bool derive_exception(const struct clew_generated *generated, const struct clew_arch *arch,
			     struct clew_place place, struct clew_row *ret)
{
	CLEW_AUTO(code)
	struct clew_function_code function = { read_code(generated, place.pc, CODE_AHEAD),
					       .is_generated = true };
	return derive(arch, &function, place, ret);
}

static bool derive_in_hotspot(const struct clew_generated *generated, const struct clew_arch *arch,
			      struct clew_place place, uint64_t lowest, struct clew_row *ret)
{
	if (clew_hotspot_interprets(&generated->hotspot, place.pc)) {
		if (place.is_return || !derive_exception(generated, arch, place, ret))
			clew_hotspot_interpreter_row(arch, ret);
		return true;
	}
	CLEW_AUTO(code)
	struct clew_function_code function = { read_around(generated, place.pc, lowest), .is_generated = true,
					       .has_no_records = true };
	struct clew_bytes before = clew_bytes_slice(function.code.bytes, 0, place.pc - function.code.address);
	return derive(arch, &function, place, ret) ||
	       (place.is_return && clew_hotspot_row_by_prologue(arch, before, ret));
}

enum clew_outcome clew_generated_derive_row(const struct clew_generated *generated,
					    const struct clew_arch *arch, struct clew_place place,
					    uint64_t lowest, struct clew_row *ret)
{
	enum clew_frame_pointers frame_pointers = generated->hotspot.frame_pointers;
	if (frame_pointers == CLEW_FRAME_POINTERS_OMITTED)
		return derive_in_hotspot(generated, arch, place, lowest, ret) ? CLEW_OK
									      : CLEW_UNKNOWN_REGISTER;
	if (derive_exception(generated, arch, place, ret))
		return CLEW_OK;
	if (frame_pointers == CLEW_FRAME_POINTERS_KEPT || !arch->has_frame_records)
		return CLEW_NOT_COVERED;
	clew_row_from_frame_pointer(arch, ret);
	ret->may_skip_frames = true;
	return CLEW_OK;
}

enum clew_outcome clew_generated_analyse(const struct clew_generated *generated, const struct clew_arch *arch,
					 struct clew_place place, uint64_t lowest, struct clew_row *ret)
{
	CLEW_AUTO(code)
	struct clew_function_code function = { .code = read_around(generated, place.pc, lowest) };
	return derive(arch, &function, place, ret) ? CLEW_OK : CLEW_NOT_COVERED;
}
