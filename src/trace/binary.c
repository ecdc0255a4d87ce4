#include "trace/binary.h"

#include <stdio.h>

#include "disasm/derive.h"

struct clew_binary *clew_binary_create(const char *path, struct clew_bytes image, struct clew_bytes build_id,
				       int root_fd, const struct clew_symbol_search *search)
{
	struct clew_binary *binary = CLEW_NEW(struct clew_binary);
	binary->path = clew_copy_text(path);
	binary->arm_page = clew_arm_page_named(path);
	if (binary->arm_page)
		binary->arch = &clew_arch_arm;
	else if (clew_elf_open(image, &binary->elf))
		binary->arch = clew_arch_find(binary->elf.machine);
	else
		binary->elf.file = image;
	if (binary->arch) {
		binary->symbols = clew_symbols_create(image, binary->path, root_fd, search);
		build_id = binary->id_in_file = clew_elf_build_id(&binary->elf);
		binary->id_hash = clew_hash(build_id.data, build_id.size);
		if (!clew_pclntab_open(&binary->elf, &binary->go))
			binary->go.count = 0;
		clew_ehabi_table_from_elf(&binary->elf, &binary->ehabi);
	}
	for (size_t i = 0; i < build_id.size && build_id.size <= CLEW_LONGEST_BUILD_ID; i++)
		snprintf(binary->build_id + 2 * i, 3, "%02x", build_id.data[i]);
	return binary;
}

void clew_binary_destroy(struct clew_binary *binary)
{
	free((void *)binary->eh_frame.index);
	free((void *)binary->debug_frame.index);
	clew_deriver_destroy(binary->deriver);
	clew_symbols_destroy(binary->symbols);
	clew_table_cleanup(&binary->notes);
	free(binary->path);
	free(binary);
}

bool clew_binary_is_intact(struct clew_binary *binary)
{
	struct clew_bytes id = binary->id_in_file;
	if (id.size && clew_hash(id.data, id.size) != binary->id_hash)
		binary->was_rewritten = true;
	return !binary->was_rewritten;
}

struct clew_window clew_binary_code(const struct clew_binary *binary, uint64_t address)
{
	return binary->arch ? clew_segment_window(&binary->elf, address) : (struct clew_window){ 0 };
}

static const struct clew_cfi_table *eh_frame(struct clew_binary *binary)
{
	if (!binary->has_read_eh_frame) {
		binary->has_read_eh_frame = true;
		clew_cfi_table_from_eh_frame(&binary->elf, binary->arch, &binary->eh_frame);
		clew_make_searchable(&binary->eh_frame, clew_allocate);
	}
	return &binary->eh_frame;
}

static const struct clew_cfi_table *debug_frame(struct clew_binary *binary)
{
	if (!binary->has_read_debug_frame) {
		binary->has_read_debug_frame = true;
		clew_cfi_table_from_debug_frame(clew_symbols_debug_frame(binary->symbols), binary->arch,
						&binary->debug_frame);
		clew_make_searchable(&binary->debug_frame, clew_allocate);
	}
	return &binary->debug_frame;
}

bool clew_binary_find_go(const struct clew_binary *binary, struct clew_place place, struct clew_go_place *ret)
{
	*ret = (struct clew_go_place){ .table = &binary->go, .arch = binary->arch, .place = place };
	return binary->go.count && clew_pclntab_find(&binary->go, clew_place_address(place), &ret->function);
}

/** glibc's table for AArch64's lazy resolver forgets what the PLT pushed, so it points above the frame. */
static bool saves_return_outside_frame(const struct clew_row *row, const struct clew_arch *arch)
{
	struct clew_rule link = clew_row_rule(row, row->return_slot);
	return link.kind == CLEW_RULE_SAVED && link.value >= 0 && row->cfa_slot == arch->sp &&
	       !row->cfa_expression && !row->is_signal_frame && !(row->changed & clew_slot_bit(arch->sp));
}

static enum clew_outcome dwarf_row(struct clew_binary *binary, uint64_t address, struct clew_fde *fde,
				   struct clew_row *ret)
{
	enum clew_outcome outcome = clew_cfi_table_row(eh_frame(binary), address, fde, ret);
	if (outcome == CLEW_OK && saves_return_outside_frame(ret, binary->arch))
		return CLEW_NOT_COVERED;
	return outcome == CLEW_NOT_COVERED ? clew_cfi_table_row(debug_frame(binary), address, fde, ret)
					   : outcome;
}

/** Most trampolines' FDEs start a byte early, for those who look a return address up. Not all do. */
static bool starts_signal_fde(struct clew_binary *binary, uint64_t pc, struct clew_fde *fde,
			      struct clew_row *ret)
{
	return clew_cfi_table_row(eh_frame(binary), pc, fde, ret) == CLEW_OK && ret->is_signal_frame;
}

static struct clew_deriver *deriver(struct clew_binary *binary)
{
	if (!binary->deriver)
		binary->deriver = clew_deriver_create(binary->arch);
	return binary->deriver;
}

static const char *name_at(void *symbols, uint64_t address)
{
	struct clew_symbol symbol;
	return clew_symbols_find(symbols, address, &symbol) && symbol.start == address ? symbol.name : NULL;
}

/** A return address says whether it is Thumb code. For a sample's pc, symbols may. */
static struct clew_function_code code_to_analyse(struct clew_binary *binary, struct clew_place *place)
{
	bool lacks_mode = binary->arch == &clew_arch_arm && !place->is_return && !place->is_thumb;
	enum clew_arm_mode mode =
		lacks_mode ? clew_symbols_arm_mode(binary->symbols, place->pc) : CLEW_MODE_UNKNOWN;
	place->is_thumb |= mode == CLEW_MODE_THUMB;
	return (struct clew_function_code){ .code = clew_binary_code(binary, clew_place_address(*place)),
					    .entry = binary->elf.entry,
					    .is_arm = mode == CLEW_MODE_ARM,
					    .name_at = name_at,
					    .context = binary->symbols };
}

static void correct_row(struct clew_binary *binary, const struct clew_fde *fde, struct clew_place place,
			struct clew_row *row)
{
	struct clew_function_code function = code_to_analyse(binary, &place);
	function.start = fde->start;
	function.size = fde->size;
	clew_correct_row(deriver(binary), &function, place, row);
}

static enum clew_outcome native_row(struct clew_binary *binary, struct clew_place place,
				    struct clew_code *code, struct clew_location *location,
				    struct clew_row *ret)
{
	struct clew_fde fde;
	enum clew_outcome outcome = dwarf_row(binary, clew_place_address(place), &fde, ret);
	if (outcome == CLEW_NOT_COVERED && place.is_return && starts_signal_fde(binary, place.pc, &fde, ret))
		outcome = CLEW_OK;
	// A planted address is a function's first byte, so the byte before it ends a function or is in none.
	// On ARM, glibc's DWARF describes the trampolines as if they were leaves.
	bool may_be_planted = outcome != CLEW_OK || binary->arch == &clew_arch_arm ||
			      (place.is_return && place.pc == fde.start + fde.size);
	struct clew_window window =
		may_be_planted ? clew_binary_code(binary, place.pc) : (struct clew_window){ 0 };
	if (clew_planted_row(binary->arch, &window, place, ret)) {
		location->address = place.pc;
		code->needs_no_call = true;
		return CLEW_OK;
	}
	if (outcome != CLEW_OK)
		return outcome == CLEW_NOT_COVERED && place.is_return
			       ? clew_ehabi_row_at(&binary->ehabi, place, ret)
			       : outcome;
	location->function_start = fde.start;
	location->function_size = fde.size;
	if (ret->is_signal_frame)
		location->address = place.pc; // The trampoline's symbol starts here.
	if (!place.is_return && (binary->arch == &clew_arch_arm || binary->arch == &clew_arch_aarch64))
		correct_row(binary, &fde, place, ret);
	return CLEW_OK;
}

enum clew_outcome clew_binary_find_row(struct clew_binary *binary, struct clew_place place,
				       struct clew_code *code, struct clew_location *location,
				       struct clew_row *ret)
{
	uint64_t address = clew_place_address(place);
	location->address = address;
	if (!binary->arch) {
		code->needs_no_call = true; // There is no code to look at.
		return CLEW_NOT_COVERED;
	}
	if (binary->arm_page) {
		clew_arm_page_row(binary->arm_page, ret);
		return CLEW_OK;
	}
	struct clew_go_place go;
	if (!clew_binary_find_go(binary, place, &go))
		return native_row(binary, place, code, location, ret);
	// A return to the next function's first byte is a return to Go's signal trampoline.
	if (place.is_return && place.pc == go.function.start + go.function.size)
		location->address = place.pc;
	return location->address == address ? clew_go_row(&go, ret) : CLEW_NOT_COVERED;
}

enum clew_outcome clew_binary_derive_row(struct clew_binary *binary, struct clew_place place,
					 struct clew_row *ret)
{
	if (!binary->arch)
		return CLEW_NOT_COVERED;
	struct clew_go_place go;
	if (clew_binary_find_go(binary, place, &go))
		return CLEW_UNKNOWN_REGISTER;
	uint64_t address = clew_place_address(place);
	struct clew_function_code function = code_to_analyse(binary, &place);
	struct clew_symbol symbol;
	if (clew_symbols_find(binary->symbols, address, &symbol) && !symbol.may_overrun) {
		function.start = symbol.start;
		function.size = symbol.size;
	}
	enum clew_outcome outcome = clew_derive_row(deriver(binary), &function, place, ret);
	return outcome != CLEW_OK && clew_ehabi_row_at(&binary->ehabi, place, ret) == CLEW_OK ? CLEW_OK
											      : outcome;
}
