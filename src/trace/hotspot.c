#include "trace/hotspot.h"

#include "support/text.h"
#include "trace/procfs.h"

/* In words. */
enum {
	/* The interpreter's code is in a StubQueue. */
	QUEUE_BUFFER = 1,
	QUEUE_BUFFER_SIZE = 2,
	/** Below its frame record. The interpreter extends its caller's frame, so the record does not tell.
	 */
	SENDER_SP = 1,
};

bool clew_is_hotspot(const char *path)
{
	return strcmp(clew_base_name(path), "libjvm.so") == 0;
}

/** Returns 0 if it cannot be read. */
static uint64_t read_number(uint32_t pid, uint64_t address, size_t size)
{
	uint64_t number = 0;
	return clew_read_process(pid, address, &number, size) == size ? number : 0;
}

bool clew_hotspot_examine(struct clew_symbols *libjvm, uint64_t bias, uint32_t pid, unsigned word_size,
			  struct clew_hotspot *ret)
{
	uint64_t flag_at = clew_symbols_address_of(libjvm, "PreserveFramePointer");
	uint64_t queue_at = clew_symbols_address_of(libjvm, "_ZN19AbstractInterpreter5_codeE");
	uint64_t queue = 0;
	if (!flag_at || !queue_at || !clew_read_process(pid, bias + queue_at, &queue, word_size))
		return true;
	if (!queue)
		return false;
	*ret = (struct clew_hotspot){
		.omits_frame_pointers = !read_number(pid, bias + flag_at, sizeof(bool)),
		.interpreter = read_number(pid, queue + QUEUE_BUFFER * word_size, word_size),
		.interpreter_size = read_number(pid, queue + QUEUE_BUFFER_SIZE * word_size, sizeof(int32_t)),
	};
	return true;
}

void clew_hotspot_interpreter_row(const struct clew_arch *arch, struct clew_row *ret)
{
	clew_row_from_frame_pointer(arch, ret);
	ret->source = CLEW_ROW_INSTRUCTIONS;
	clew_row_set(ret, arch->sp, CLEW_RULE_SAVED, -ret->cfa_offset - SENDER_SP * arch->word_size);
}
