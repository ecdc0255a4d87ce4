#include <elf.h>
#include <errno.h>

#include "stackclew/stackclew.h"
#include "testing.h"

enum {
	RBP = 6,
	RSP = 7,
	RIP = 16,
	STACK = 0x70000000,
	CODE = 0x100000
};

static struct clew_unwinder *create(void)
{
	return clew_unwinder_create(&(struct clew_unwinder_options){
		.size = sizeof(struct clew_unwinder_options), .machine = EM_X86_64 });
}

static int add(struct clew_unwinder *unwinder, uint64_t start, uint64_t end, uint32_t tag)
{
	return clew_unwinder_add(unwinder, &(struct clew_mapped_module){ sizeof(struct clew_mapped_module),
									 start, end, .tag = tag });
}

/** Walks three frame records, the last of which leads out of the copy. */
static enum clew_verdict walk(struct clew_unwinder *unwinder, struct clew_unwound_frame *frames,
			      size_t capacity, size_t *count)
{
	static const uint64_t stack[] = { STACK + 16, CODE + 0x1010, STACK + 32, CODE + 0x120 };
	struct clew_snapshot snapshot = {
		.size = sizeof(snapshot),
		.registers = { [RBP] = STACK, [RSP] = STACK, [RIP] = CODE },
		.known_registers = 1 << RBP | 1 << RSP | 1 << RIP,
		.stack = stack,
		.stack_address = STACK,
		.stack_size = sizeof(stack),
	};
	return clew_unwinder_walk(unwinder, &snapshot, frames, capacity, count);
}

TEST(frames_carry_the_tag_of_the_module_now_in_force)
{
	struct clew_unwinder *unwinder = create();
	struct clew_unwound_frame frames[8];
	size_t count;
	assert_int_equal(add(unwinder, CODE + 0x1000, CODE + 0x2000, 2), 0);
	assert_int_equal(add(unwinder, CODE, CODE + 0x1000, 1), 0);
	assert_int_equal(walk(unwinder, frames, 8, &count), CLEW_VERDICT_STACK_CUT);
	assert_int_equal(count, 3);
	assert_true(frames[0].tag == 1 && !frames[0].is_return);
	assert_true(frames[1].tag == 2 && frames[1].is_return && frames[1].pc == CODE + 0x1010);

	assert_int_equal(add(unwinder, CODE + 0x1000, CODE + 0x1800, 3), 0);
	walk(unwinder, frames, 2, &count);
	assert_int_equal(count, 2);
	assert_int_equal(frames[1].tag, 3);

	clew_unwinder_remove(unwinder, CODE, CODE + 1);
	assert_int_equal(walk(unwinder, frames, 8, &count), CLEW_VERDICT_UNKNOWN_CODE);
	clew_unwinder_destroy(unwinder);
}

/** A file that is all code, with a call before both return addresses of walk(), and no tables. */
TEST(a_files_frame_pointers_are_followed_only_if_it_keeps_them)
{
	enum {
		CALL = 0xe8,
		CALL_SIZE = 5
	};
	static union {
		struct {
			Elf32_Ehdr header;
			Elf32_Phdr code;
		};
		uint8_t bytes[0x2000];
	} file = { .header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB },
			       .e_machine = EM_X86_64,
			       .e_phoff = sizeof(Elf32_Ehdr),
			       .e_phentsize = sizeof(Elf32_Phdr),
			       .e_phnum = 1 },
		   .code = { .p_type = PT_LOAD, .p_filesz = sizeof(file), .p_flags = PF_X } };
	file.bytes[0x1010 - CALL_SIZE] = file.bytes[0x120 - CALL_SIZE] = CALL;
	struct clew_mapped_module module = { sizeof(module), CODE, CODE + sizeof(file), .image = &file,
					     .image_size = sizeof(file) };
	struct clew_unwinder *unwinder = create();
	struct clew_unwound_frame frames[8];
	size_t count;
	assert_int_equal(clew_unwinder_add(unwinder, &module), 0);
	assert_int_equal(walk(unwinder, frames, 8, &count), CLEW_VERDICT_NO_UNWIND_INFO);
	assert_int_equal(count, 1);

	module.keeps_frame_pointers = true;
	assert_int_equal(clew_unwinder_add(unwinder, &module), 0);
	assert_int_equal(walk(unwinder, frames, 8, &count), CLEW_VERDICT_STACK_CUT);
	assert_int_equal(count, 3);
	clew_unwinder_destroy(unwinder);
}

TEST(bad_arguments_are_refused)
{
	assert_null(clew_unwinder_create(
		&(struct clew_unwinder_options){ sizeof(struct clew_unwinder_options), EM_MIPS, 0 }));
	assert_int_equal(errno, EINVAL);
	assert_null(clew_unwinder_create(
		&(struct clew_unwinder_options){ sizeof(struct clew_unwinder_options), EM_ARM, 3 }));
	struct clew_unwinder *unwinder = create();
	assert_int_equal(add(unwinder, CODE, CODE, 1), -EINVAL);
	struct clew_mapped_module text = { sizeof(text), CODE, CODE + 1, .image = "no ELF", .image_size = 6 };
	assert_int_equal(clew_unwinder_add(unwinder, &text), -ENOEXEC);
	clew_unwinder_destroy(unwinder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_carry_the_tag_of_the_module_now_in_force),
		cmocka_unit_test(a_files_frame_pointers_are_followed_only_if_it_keeps_them),
		cmocka_unit_test(bad_arguments_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
