#include "trace/hotspot.h"

#include "support/text.h"
#include "trace/procfs.h"

enum {
	LARGEST_FRAME = 1 << 20
};

/* In words. */
enum {
	/* The interpreter's code is in a StubQueue. */
	QUEUE_BUFFER = 1,
	QUEUE_BUFFER_SIZE = 2,
	/** Below the frame record, which does not tell it: the interpreter extends its caller's frame. */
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
	ret->frame_pointers = CLEW_FRAME_POINTERS_UNKNOWN;
	if (!libjvm || !pid)
		return true;
	uint64_t flag_at = clew_symbols_address_of(libjvm, "PreserveFramePointer");
	uint64_t queue_at = clew_symbols_address_of(libjvm, "_ZN19AbstractInterpreter5_codeE");
	uint64_t queue = 0;
	if (!flag_at || !queue_at || !clew_read_process(pid, bias + queue_at, &queue, word_size))
		return true;
	if (!queue)
		return false;
	*ret = (struct clew_hotspot){
		.frame_pointers = read_number(pid, bias + flag_at, sizeof(bool))
					  ? CLEW_FRAME_POINTERS_KEPT
					  : CLEW_FRAME_POINTERS_OMITTED,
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

/** A method that calls others starts by probing the stack. Returns what it then subtracts from sp, or 0. */
static uint32_t frame_size_at(struct clew_reader r)
{
	static const uint8_t probe[] = { 0x89, 0x84, 0x24 };	   // mov %eax, OFFSET(%rsp)
	static const uint8_t small[] = { 0x55, 0x48, 0x83, 0xec }; // push %rbp; sub $BYTE, %rsp
	static const uint8_t large[] = { 0x55, 0x48, 0x81, 0xec };
	const uint8_t *first = clew_read_bytes(&r, sizeof(probe));
	int32_t offset = (int32_t)clew_read_u32(&r);
	const uint8_t *rest = clew_read_bytes(&r, sizeof(small));
	if (!rest || offset >= 0 || memcmp(first, probe, sizeof(probe)) != 0)
		return 0;
	if (memcmp(rest, small, sizeof(small)) == 0)
		return clew_read_u8(&r);
	return memcmp(rest, large, sizeof(large)) == 0 ? clew_read_u32(&r) : 0;
}

bool clew_hotspot_row_by_prologue(const struct clew_arch *arch, struct clew_bytes before,
				  struct clew_row *ret)
{
	uint32_t size = 0;
	for (size_t at = before.size; arch == &clew_arch_x86_64 && !size && at--;)
		size = frame_size_at(clew_reader_at(before, at));
	if (!size || size > LARGEST_FRAME)
		return false;
	// The frame is as if it had a record, which the frame pointer does not name.
	clew_row_from_frame_pointer(arch, ret);
	ret->source = CLEW_ROW_INSTRUCTIONS;
	ret->cfa_slot = arch->sp;
	ret->cfa_offset += (int32_t)size;
	return true;
}
