#include "disasm/listing.h"

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <inttypes.h>

#include "disasm/instruction.h"
#include "support/memory.h"

#define CAPSTONE_FUNCTIONS(X) X(open) X(close) X(malloc) X(free) X(disasm_iter)
#define SONAME_OF(version) "libcapstone.so." #version
#define SONAME(version) SONAME_OF(version)

/** Loaded on request: its tables would cost every command megabytes of relocations. */
static struct {
#define DECLARE(name) __typeof__(cs_##name) *(name);
	CAPSTONE_FUNCTIONS(DECLARE)
} capstone;

struct clew_disassembler {
	const struct clew_isa *isa;
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	csh handle; /**< Capstone's, or 0 on x86. */
	cs_insn *instruction;
};

static struct clew_error *start_capstone(struct clew_disassembler *disassembler)
{
	void *library = dlopen(SONAME(CS_API_MAJOR), RTLD_NOW);
	if (!library)
		return clew_error_new("%s; install libcapstone%d", dlerror(), CS_API_MAJOR);
#define LOAD(name) capstone.name = dlsym(library, "cs_" #name);
	CAPSTONE_FUNCTIONS(LOAD)
	const struct clew_isa *isa = disassembler->isa;
	if (capstone.open(isa == &clew_isa_aarch64 ? CS_ARCH_ARM64 : CS_ARCH_ARM,
			  isa == &clew_isa_thumb ? CS_MODE_THUMB : CS_MODE_ARM, &disassembler->handle))
		return clew_error_new("%s was built without ARM", SONAME(CS_API_MAJOR));
	disassembler->instruction = capstone.malloc(disassembler->handle);
	if (!disassembler->instruction)
		clew_out_of_memory();
	return NULL;
}

static void start_zydis(struct clew_disassembler *disassembler)
{
	static const ZydisFormatterProperty paddings[] = { ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
							   ZYDIS_FORMATTER_PROP_DISP_PADDING,
							   ZYDIS_FORMATTER_PROP_IMM_PADDING };
	if (disassembler->isa == &clew_isa_x86_64)
		ZydisDecoderInit(&disassembler->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		ZydisDecoderInit(&disassembler->decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	ZydisFormatter *formatter = &disassembler->formatter;
	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	for (size_t i = 0; i < CLEW_COUNT(paddings); i++)
		ZydisFormatterSetProperty(formatter, paddings[i], ZYDIS_PADDING_DISABLED);
}

struct clew_error *clew_disassembler_create(const struct clew_arch *arch, bool is_thumb,
					    struct clew_disassembler **ret)
{
	CLEW_AUTO(disassembler) struct clew_disassembler *disassembler = CLEW_NEW(struct clew_disassembler);
	disassembler->isa = clew_isa_of(arch, is_thumb);
	struct clew_error *err = NULL;
	if (arch == &clew_arch_x86_64 || arch == &clew_arch_x86)
		start_zydis(disassembler);
	else
		err = start_capstone(disassembler);
	if (!err)
		*ret = CLEW_TAKE(disassembler);
	return err;
}

void clew_disassembler_destroy(struct clew_disassembler *disassembler)
{
	if (disassembler && disassembler->handle) {
		capstone.free(disassembler->instruction, 1);
		capstone.close(&disassembler->handle);
	}
	free(disassembler);
}

static size_t bytes_from(const struct clew_window *code, uint64_t address)
{
	return code->bytes.size - (size_t)(address - code->address);
}

static bool write_with_zydis(const struct clew_disassembler *disassembler, const struct clew_window *code,
			     uint64_t address, struct clew_listed_instruction *ret)
{
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&disassembler->decoder, clew_window_at(code, address),
					       bytes_from(code, address), &instruction, operands)))
		return false;
	ZydisFormatterFormatInstruction(&disassembler->formatter, &instruction, operands,
					instruction.operand_count_visible, ret->text, sizeof(ret->text),
					address, NULL);
	return true;
}

static bool write_with_capstone(const struct clew_disassembler *disassembler, const struct clew_window *code,
				uint64_t address, struct clew_listed_instruction *ret)
{
	const uint8_t *bytes = clew_window_at(code, address);
	cs_insn *instruction = disassembler->instruction;
	if (!capstone.disasm_iter(disassembler->handle, &bytes, &(size_t){ bytes_from(code, address) },
				  &address, instruction))
		return false;
	snprintf(ret->text, sizeof(ret->text), "%s%s%s", instruction->mnemonic,
		 *instruction->op_str ? " " : "", instruction->op_str);
	return true;
}

struct clew_listed_instruction clew_list_instruction(struct clew_disassembler *disassembler,
						     const struct clew_window *code, uint64_t address)
{
	const struct clew_isa *isa = disassembler->isa;
	struct clew_instruction decoded;
	if (!clew_decode(isa, code, address, &decoded))
		return clew_list_data(code, address, isa->alignment);
	struct clew_listed_instruction listed = { .size = decoded.size };
	if (!(disassembler->handle ? write_with_capstone : write_with_zydis)(disassembler, code, address,
									     &listed))
		listed = clew_list_data(code, address, decoded.size);
	if (decoded.flow == CLEW_FLOW_JUMP || decoded.flow == CLEW_FLOW_CALL)
		listed.target = decoded.target & isa->arch->code_mask;
	return listed;
}

struct clew_listed_instruction clew_list_data(const struct clew_window *code, uint64_t address, size_t size)
{
	static const char *const directives[] = { [1] = ".byte", [2] = ".short", [4] = ".word" };
	if (size >= CLEW_COUNT(directives) || !directives[size] || !clew_window_holds(code, address, size))
		size = 1;
	struct clew_listed_instruction listed = { .size = size };
	snprintf(listed.text, sizeof(listed.text), "%s 0x%0*" PRIx64, directives[size], (int)(2 * size),
		 clew_code_at(code, address, size));
	return listed;
}
