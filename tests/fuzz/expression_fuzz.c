/* DWARF expressions. */
#include "fuzz.h"
#include "unwind/expression.h"

void fuzz(struct clew_bytes input)
{
	const struct clew_arch *arch = fuzz_arch(&input);
	struct fuzz_thread thread = fuzz_thread(arch, input);
	struct clew_expression_input machine = { arch, &thread.registers, .memory = &thread.memory };
	uint64_t value;
	clew_expression_run(clew_reader_at(input, 0), &machine, thread.registers.values, &value);
}
