/* The rows of an ELF file: .eh_frame, .debug_frame, EHABI and Go's tables, each applied to a stack. */
#include "fuzz.h"
#include "trace/binary.h"

void fuzz(struct clew_bytes input)
{
	struct clew_binary *binary =
		clew_binary_create("/program", input, (struct clew_bytes){ 0 }, fuzz_root(), NULL);
	CLEW_AUTO(vector) fuzz_addresses addresses = { 0 };
	if (binary->arch)
		addresses = fuzz_code_addresses(&binary->elf);
	CLEW_EACH(address, &addresses) {
		struct clew_code code = { 0 };
		struct clew_location location = { 0 };
		struct clew_row row;
		struct fuzz_thread thread = fuzz_thread(binary->arch, input);
		struct clew_registers caller;
		if (clew_binary_find_row(binary, (struct clew_place){ .pc = *address }, &code, &location,
					 &row) == CLEW_OK)
			clew_row_apply(&row, binary->arch, &thread.registers, &thread.memory, &caller);
	}
	clew_binary_destroy(binary);
}
