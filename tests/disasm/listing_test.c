#include "disasm/listing.h"

#include <string.h>

#include "support/buffer.h"
#include "testing.h"

#define BYTES(text)                                       \
	{                                                 \
		(const uint8_t *)(text), sizeof(text) - 1 \
	}

TEST(each_instruction_set_is_listed_with_its_targets)
{
	static const struct {
		const struct clew_arch *arch;
		bool is_thumb;
		struct clew_bytes code;
		const char *text;
	} cases[] = {
		{ &clew_arch_x86_64, false, BYTES("\x53\xe8\x10\0\0\0\x06"),
		  "push rbx; call 0x1016 >1016; .byte 0x06; " },
		{ &clew_arch_aarch64, false, BYTES("\xfd\x7b\xbf\xa9\x04\0\0\x94\xff\xff\xff\xff\x01"),
		  "stp x29, x30, [sp, #-0x10]!; bl #0x1014 >1014; .word 0xffffffff; .byte 0x01; " },
		{ &clew_arch_arm, false, BYTES("\x10\x40\x2d\xe9\x02\0\0\xfb"),
		  "push {r4, lr}; blx #0x1016 >1016; " },
		{ &clew_arch_arm, true, BYTES("\x08\xbf\x10\xbd\x00\xf0\x04\xf8"),
		  "it eq; popeq {r4, pc}; bl #0x1010 >1010; " },
	};
	for (size_t i = 0; i < CLEW_COUNT(cases); i++) {
		CLEW_AUTO(disassembler) struct clew_disassembler *disassembler = NULL;
		assert_null(clew_disassembler_create(cases[i].arch, cases[i].is_thumb, &disassembler));
		struct clew_window code = { 0x1000, cases[i].code };
		CLEW_AUTO(vector) clew_buffer text = { 0 };
		for (uint64_t address = code.address; clew_window_holds(&code, address, 1);) {
			struct clew_listed_instruction listed =
				clew_list_instruction(disassembler, &code, address);
			clew_put_text(&text, listed.text);
			if (listed.target)
				clew_put_format(&text, " >%x", (unsigned)listed.target);
			clew_put_text(&text, "; ");
			address += listed.size;
		}
		assert_string_equal(clew_buffer_text(&text), cases[i].text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		each_instruction_set_is_listed_with_its_targets) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
