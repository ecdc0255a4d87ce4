#include "symbols/plt.h"

#include <elf.h>

#include "support/text.h"

enum {
	ENDBR64 = 0x1e0ff3, /**< Its first three bytes, which endbr32 shares. */
	BND_PREFIX = 0xf2,
	MOV_R11D = 0xbb41,
	JMP_ABSOLUTE = 0x25ff, /**< In 64-bit code, relative to the next instruction. */
	JMP_RELATIVE = 0xe9,
	JMP_FROM_EBX = 0xa3ff,
	X86_STUB_ALIGNMENT = 8,
	ARM_STUB_ALIGNMENT = 4,
};

#define BTI_C UINT32_C(0xd503245f)
#define BRANCH_MASK UINT32_C(0xfc000000)
#define BRANCH UINT32_C(0x14000000)
#define ADRP_MASK UINT32_C(0x9f00001f)
#define ADRP_X16 UINT32_C(0x90000010)
#define LDR_MASK UINT32_C(0xffc003ff)
#define LDR_X17_FROM_X16 UINT32_C(0xf9400211)
#define ARM_MASK UINT32_C(0xfffff000)
#define ADD_IP_TO_PC UINT32_C(0xe28fc000)
#define ADD_IP_TO_IP UINT32_C(0xe28cc000)
#define LDR_PC_FROM_IP UINT32_C(0xe5bcf000)

bool clew_is_plt(const struct clew_elf_section *section)
{
	return section->bytes.size &&
	       (clew_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0);
}

/* Each of these gives the slot of the stub that starts where the reader stands, or 0 if none does. */

static void skip_if(struct clew_reader *r, uint32_t mask, uint32_t opcode, size_t size)
{
	struct clew_reader ahead = *r;
	if ((clew_read_u32(&ahead) & mask) == opcode)
		clew_read_bytes(r, size);
}

static uint64_t x86_slot(const struct clew_elf *elf, struct clew_reader r, uint64_t base)
{
	skip_if(&r, 0xffffff, ENDBR64, sizeof(uint32_t));
	skip_if(&r, UINT16_MAX, MOV_R11D, sizeof(uint16_t) + sizeof(uint32_t));
	skip_if(&r, UINT8_MAX, BND_PREFIX, 1);
	uint16_t opcode = clew_read_u16(&r);
	uint64_t operand = (uint64_t)(int32_t)clew_read_u32(&r);
	struct clew_elf_section got;
	if (opcode == JMP_ABSOLUTE)
		return elf->machine == EM_X86_64 ? base + r.pos + operand : (uint32_t)operand;
	if (opcode == JMP_FROM_EBX &&
	    (clew_elf_find_section(elf, ".got.plt", &got) || clew_elf_find_section(elf, ".got", &got)))
		return got.address + operand;
	return 0;
}

static uint64_t aarch64_slot(struct clew_reader r, uint64_t base)
{
	skip_if(&r, UINT32_MAX, BTI_C, sizeof(uint32_t));
	uint64_t page = (base + r.pos) >> 12;
	uint32_t adrp = clew_read_u32(&r);
	uint32_t ldr = clew_read_u32(&r);
	if ((adrp & ADRP_MASK) != ADRP_X16 || (ldr & LDR_MASK) != LDR_X17_FROM_X16)
		return 0;
	int32_t pages = (int32_t)((adrp >> 5 << 2 | (adrp >> 29 & 3)) << 11) >> 11;
	return ((page + (uint64_t)pages) << 12) + (ldr >> 10 & 0xfff) * sizeof(uint64_t);
}

static uint32_t arm_immediate(uint32_t instruction)
{
	uint32_t byte = instruction & 0xff, rotation = (instruction >> 8 & 0xf) * 2;
	return byte >> rotation | byte << (-rotation & 31);
}

static uint64_t arm_slot(struct clew_reader r, uint64_t base)
{
	uint32_t slot = (uint32_t)(base + r.pos) + 8; // The pc reads two instructions ahead.
	uint32_t instruction = clew_read_u32(&r);
	if ((instruction & ARM_MASK) != ADD_IP_TO_PC)
		return 0;
	do {
		slot += arm_immediate(instruction);
		instruction = clew_read_u32(&r);
	} while ((instruction & ARM_MASK) == ADD_IP_TO_IP);
	return (instruction & ARM_MASK) == LDR_PC_FROM_IP ? slot + (instruction & ~ARM_MASK) : 0;
}

static uint64_t slot_at(const struct clew_elf *elf, const struct clew_elf_section *plt, uint64_t offset)
{
	struct clew_reader r = clew_reader_at(plt->bytes, offset);
	switch (elf->machine) {
	case EM_386:
	case EM_X86_64:
		return x86_slot(elf, r, plt->address);
	case EM_AARCH64:
		return aarch64_slot(r, plt->address);
	case EM_ARM:
		return arm_slot(r, plt->address);
	default:
		return 0;
	}
}

/** A stub that starts with a landing pad seems to start again after it. */
static bool starts_stub(const struct clew_elf *elf, const struct clew_elf_section *plt, uint64_t offset,
			unsigned step)
{
	uint64_t slot = slot_at(elf, plt, offset);
	return slot && (!offset || slot != slot_at(elf, plt, offset - step));
}

/** Linkers differ in the sizes of stubs and seldom state them, so a stub runs until the next one. */
struct clew_plt_stub clew_plt_stub_at(const struct clew_elf *elf, const struct clew_elf_section *plt,
				      uint64_t address)
{
	unsigned step =
		elf->machine == EM_386 || elf->machine == EM_X86_64 ? X86_STUB_ALIGNMENT : ARM_STUB_ALIGNMENT;
	uint64_t start = (address - plt->address) / step * step, end = start + step;
	while (start && !starts_stub(elf, plt, start, step))
		start -= step;
	while (end < plt->bytes.size && !starts_stub(elf, plt, end, step))
		end += step;
	return (struct clew_plt_stub){ plt->address + start, CLEW_MIN(end, plt->bytes.size) - start,
				       slot_at(elf, plt, start) };
}

static struct clew_plt_target target_of(const struct clew_elf *elf,
					const struct clew_elf_section *relocations, const uint8_t *entry)
{
	unsigned size = elf->word_size;
	uint64_t info = clew_load_word(entry + size, size);
	uint64_t index = size == sizeof(uint64_t) ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
	if (!index && relocations->type == SHT_RELA)
		return (struct clew_plt_target){ .resolver = clew_load_word(entry + 2 * size, size) };
	if (!index) {
		struct clew_reader slot =
			clew_reader_at(clew_elf_bytes_at(elf, clew_load_word(entry, size)), 0);
		return (struct clew_plt_target){ .resolver = clew_read_word(&slot, size) };
	}
	struct clew_elf_section symbols = clew_elf_section(elf, relocations->link);
	struct clew_reader r = clew_reader_at(symbols.bytes, index * symbols.entry_size);
	struct clew_elf_symbol symbol;
	if (!clew_elf_next_symbol(&r, size, &symbol))
		return (struct clew_plt_target){ 0 };
	return (struct clew_plt_target){ .name = clew_elf_string(clew_elf_section(elf, symbols.link).bytes,
								 symbol.name) };
}

struct clew_plt_target clew_plt_target(const struct clew_elf *elf, uint64_t slot)
{
	// Backwards, since the many relative relocations come first.
	for (size_t i = elf->sections.count; slot && i--;) {
		struct clew_elf_section section = clew_elf_section(elf, i);
		if ((section.type != SHT_REL && section.type != SHT_RELA) || !(section.flags & SHF_ALLOC))
			continue;
		size_t entry_size = (section.type == SHT_RELA ? 3u : 2u) * elf->word_size;
		for (size_t left = section.bytes.size / entry_size; left--;) {
			const uint8_t *entry = section.bytes.data + left * entry_size;
			if (clew_load_word(entry, elf->word_size) == slot)
				return target_of(elf, &section, entry);
		}
	}
	return (struct clew_plt_target){ 0 };
}

uint64_t clew_thunk_target(const struct clew_elf *elf, uint64_t function, uint64_t size)
{
	struct clew_reader r = clew_reader_at(clew_bytes_slice(clew_elf_bytes_at(elf, function), 0, size), 0);
	if (elf->machine == EM_AARCH64) {
		skip_if(&r, UINT32_MAX, BTI_C, sizeof(uint32_t));
		uint64_t here = function + r.pos;
		uint32_t branch = clew_read_u32(&r);
		return (branch & BRANCH_MASK) == BRANCH ? here + (uint64_t)((int32_t)(branch << 6) >> 4) : 0;
	}
	skip_if(&r, 0xffffff, ENDBR64, sizeof(uint32_t));
	if (elf->machine != EM_X86_64 || clew_read_u8(&r) != JMP_RELATIVE)
		return 0;
	uint64_t distance = (uint64_t)(int32_t)clew_read_u32(&r);
	return r.failed ? 0 : function + r.pos + distance;
}
