#include "disasm/listing.h"

#include <Zydis/Zydis.h>
#include <elf.h>

bool clew_can_list(uint16_t machine)
{
	return machine == EM_X86_64 || machine == EM_386;
}

static void init_formatter(ZydisFormatter *formatter)
{
	static const ZydisFormatterProperty paddings[] = { ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
							   ZYDIS_FORMATTER_PROP_DISP_PADDING,
							   ZYDIS_FORMATTER_PROP_IMM_PADDING };
	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	for (size_t i = 0; i < CLEW_COUNT(paddings); i++)
		ZydisFormatterSetProperty(formatter, paddings[i], ZYDIS_PADDING_DISABLED);
}

struct clew_listed_instruction clew_list_instruction(uint16_t machine, struct clew_bytes code,
						     uint64_t address)
{
	ZydisDecoder decoder;
	if (machine == EM_X86_64)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &instruction, operands)))
		return (struct clew_listed_instruction){ .text = "(bad)", .size = 1 };

	struct clew_listed_instruction listed = { .size = instruction.length };
	ZydisFormatter formatter;
	init_formatter(&formatter);
	ZydisFormatterFormatInstruction(&formatter, &instruction, operands, instruction.operand_count_visible,
					listed.text, sizeof(listed.text), address, NULL);
	if (instruction.operand_count && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	    operands[0].imm.is_relative)
		ZydisCalcAbsoluteAddress(&instruction, &operands[0], address, &listed.target);
	return listed;
}
