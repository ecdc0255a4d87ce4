#include <Zydis/Zydis.h>

#include "disasm/instruction.h"

enum {
	R11 = 11
};

struct decoded {
	const struct clew_arch *arch;
	const struct clew_window *code;
	uint64_t address;
	ZydisDecodedInstruction is;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/** The slot of a register of a word's size. */
static unsigned slot_of(const struct decoded *d, ZydisRegister name)
{
	static const uint8_t slots_64[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	if (d->arch->word_size == 8)
		return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
			       ? slots_64[name - ZYDIS_REGISTER_RAX]
			       : CLEW_NO_SLOT;
	return name >= ZYDIS_REGISTER_EAX && name <= ZYDIS_REGISTER_EDI ? name - ZYDIS_REGISTER_EAX
									: CLEW_NO_SLOT;
}

static unsigned register_slot(const struct decoded *d, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? slot_of(d, operand->reg.value) : CLEW_NO_SLOT;
}

/** The base of an operand that is a register plus a displacement. */
static unsigned base_slot(const struct decoded *d, const ZydisDecodedOperand *operand)
{
	bool is_plain = operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.index &&
			operand->mem.segment != ZYDIS_REGISTER_FS &&
			operand->mem.segment != ZYDIS_REGISTER_GS;
	return is_plain ? slot_of(d, operand->mem.base) : CLEW_NO_SLOT;
}

static uint64_t bytes_before(const struct decoded *d, unsigned distance, size_t size)
{
	return clew_code_at(d->code, d->address - distance, size);
}

static void clobber_outputs(const struct decoded *d, struct clew_instruction *ret)
{
	for (const ZydisDecodedOperand *operand = d->operands; operand < d->operands + d->is.operand_count;
	     operand++) {
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) ||
		    operand->reg.value > ZYDIS_REGISTER_R15)
			continue;
		ZydisRegister whole =
			ZydisRegisterGetLargestEnclosing(d->is.machine_mode, operand->reg.value);
		ret->clobbered |= clew_slot_bit(slot_of(d, whole));
	}
}

static void move_stack(const struct decoded *d, int64_t distance, struct clew_instruction *ret)
{
	clew_add_effect(ret, CLEW_EFFECT_COPY, d->arch->sp, d->arch->sp, distance);
}

static void pop(const struct decoded *d, unsigned slot, struct clew_instruction *ret)
{
	if (slot != CLEW_NO_SLOT)
		clew_add_effect(ret, CLEW_EFFECT_LOAD, slot, d->arch->sp, 0);
	if (slot != d->arch->sp)
		move_stack(d, d->arch->word_size, ret);
}

static void push(const struct decoded *d, unsigned slot, struct clew_instruction *ret)
{
	if (slot != CLEW_NO_SLOT)
		clew_add_effect(ret, CLEW_EFFECT_STORE, slot, d->arch->sp, -d->arch->word_size);
	move_stack(d, -d->arch->word_size, ret);
}

/** Returns false unless it moves a word between registers and memory, or adds a constant to one. */
static bool describe_move(const struct decoded *d, struct clew_instruction *ret)
{
	const ZydisDecodedOperand *to = &d->operands[0], *from = &d->operands[1];
	unsigned slot = register_slot(d, to), source = register_slot(d, from), base = base_slot(d, from);
	ZydisMnemonic name = d->is.mnemonic;
	if (name == ZYDIS_MNEMONIC_MOV && source != CLEW_NO_SLOT && base_slot(d, to) != CLEW_NO_SLOT)
		clew_add_effect(ret, CLEW_EFFECT_STORE, source, base_slot(d, to), to->mem.disp.value);
	else if (slot == CLEW_NO_SLOT)
		return false;
	else if (name == ZYDIS_MNEMONIC_MOV && source != CLEW_NO_SLOT)
		clew_add_effect(ret, CLEW_EFFECT_COPY, slot, source, 0);
	else if (name == ZYDIS_MNEMONIC_MOV && base != CLEW_NO_SLOT)
		clew_add_effect(ret, CLEW_EFFECT_LOAD, slot, base, from->mem.disp.value);
	else if (name == ZYDIS_MNEMONIC_LEA && base != CLEW_NO_SLOT)
		clew_add_effect(ret, CLEW_EFFECT_COPY, slot, base, from->mem.disp.value);
	else if (name != ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		clew_add_effect(ret, CLEW_EFFECT_COPY, slot, slot,
				name == ZYDIS_MNEMONIC_ADD ? from->imm.value.s : -from->imm.value.s);
	return ret->effect_count;
}

static uint64_t direct_target(const struct decoded *d)
{
	if (d->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return 0;
	return clew_wrap(d->address + d->is.length + d->operands[0].imm.value.u, d->arch->word_size);
}

static void describe_call(const struct decoded *d, struct clew_instruction *ret)
{
	ret->target = direct_target(d);
	// 32-bit code calls the next instruction to learn its own address.
	if (d->arch->word_size == 4 && ret->target == d->address + d->is.length)
		push(d, CLEW_NO_SLOT, ret);
	else
		ret->flow = CLEW_FLOW_CALL;
}

static void describe_computed_jump(const struct decoded *d, struct clew_instruction *ret)
{
	enum {
		PUSH_GLOBAL = 0x35ff,
		PUSH_FROM_EBX = 0xb3ff,
		PUSH_SIZE = 6,
		ADD_REGISTERS = 0xc00148,
		ADD_REGISTERS_MASK = 0xc0fffa,
	};
	const ZydisDecodedOperand *to = &d->operands[0];
	bool is_memory = to->type == ZYDIS_OPERAND_TYPE_MEMORY;
	bool is_global =
		is_memory && !to->mem.index &&
		(!to->mem.base || to->mem.base == ZYDIS_REGISTER_RIP || to->mem.base == ZYDIS_REGISTER_EBX);
	bool is_table = (d->is.attributes & ZYDIS_ATTRIB_HAS_NOTRACK) ||
			(is_memory ? to->mem.index && !to->mem.base
				   : (bytes_before(d, 3, 3) & ADD_REGISTERS_MASK) == ADD_REGISTERS);
	ret->flow = is_global ? CLEW_FLOW_TAIL_CALL : is_table ? CLEW_FLOW_SWITCH : CLEW_FLOW_COMPUTED;
	ret->target = d->address + d->is.length;
	// The head of a PLT hands the resolver two words, which that pops.
	uint64_t before = bytes_before(d, PUSH_SIZE, 2);
	if (is_global && (before == PUSH_GLOBAL || before == PUSH_FROM_EBX))
		move_stack(d, 2 * d->arch->word_size, ret);
}

static void describe_branch(const struct decoded *d, struct clew_instruction *ret)
{
	enum {
		COMPARE_RSP_WITH_R11 = 0xdc394c
	};
	ret->flow = CLEW_FLOW_JUMP;
	ret->target = direct_target(d);
	ret->condition = d->is.mnemonic == ZYDIS_MNEMONIC_JZ	? CLEW_IF_ZERO
			 : d->is.mnemonic == ZYDIS_MNEMONIC_JNZ ? CLEW_IF_NOT_ZERO
								: CLEW_IF_OTHER;
	// A loop that probes a large frame page by page ends when the stack pointer has come to r11.
	if (ret->condition == CLEW_IF_NOT_ZERO && ret->target < d->address && d->arch->word_size == 8 &&
	    bytes_before(d, 3, 3) == COMPARE_RSP_WITH_R11) {
		*ret = (struct clew_instruction){ .size = ret->size };
		clew_add_effect(ret, CLEW_EFFECT_COPY, d->arch->sp, R11, 0);
	}
}

static void describe(const struct decoded *d, struct clew_instruction *ret)
{
	switch (d->is.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (!describe_move(d, ret))
			clobber_outputs(d, ret);
		break;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
		push(d, d->is.operand_count_visible ? register_slot(d, d->operands) : CLEW_NO_SLOT, ret);
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFD:
	case ZYDIS_MNEMONIC_POPFQ:
		pop(d, d->is.operand_count_visible ? register_slot(d, d->operands) : CLEW_NO_SLOT, ret);
		break;
	case ZYDIS_MNEMONIC_ENTER:
		push(d, d->arch->fp, ret);
		clew_add_effect(ret, CLEW_EFFECT_COPY, d->arch->fp, d->arch->sp, 0);
		move_stack(d, -d->operands[0].imm.value.s, ret);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		clew_add_effect(ret, CLEW_EFFECT_COPY, d->arch->sp, d->arch->fp, 0);
		pop(d, d->arch->fp, ret);
		break;
	case ZYDIS_MNEMONIC_RET:
		ret->flow = CLEW_FLOW_RETURN;
		pop(d, d->arch->pc, ret);
		break;
	case ZYDIS_MNEMONIC_CALL:
		describe_call(d, ret);
		break;
	case ZYDIS_MNEMONIC_JMP:
		ret->flow = CLEW_FLOW_JUMP;
		ret->target = direct_target(d);
		if (!ret->target)
			describe_computed_jump(d, ret);
		break;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		ret->flow = CLEW_FLOW_STOP;
		break;
	case ZYDIS_MNEMONIC_NOP:
		ret->is_padding = true;
		break;
	default:
		if (d->is.meta.category == ZYDIS_CATEGORY_COND_BR && d->is.operand_count_visible)
			describe_branch(d, ret);
		else
			clobber_outputs(d, ret);
	}
}

static bool decode(const struct clew_arch *arch, const struct clew_window *code, uint64_t address,
		   struct clew_instruction *ret)
{
	bool is_64 = arch->word_size == 8;
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, is_64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	struct decoded d; // Not zeroed: most of it is operands.
	d.arch = arch;
	d.code = code;
	d.address = address;
	ZydisDecoderContext context;
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, clew_window_at(code, address),
						      code->bytes.size - (size_t)(address - code->address),
						      &d.is)) ||
	    ZYAN_FAILED(
		    ZydisDecoderDecodeOperands(&decoder, &context, &d.is, d.operands, d.is.operand_count)))
		return false;
	ret->size = d.is.length;
	describe(&d, ret);
	return true;
}

static bool decode_64(const struct clew_window *code, uint64_t address, struct clew_instruction *ret)
{
	return decode(&clew_arch_x86_64, code, address, ret);
}

static bool decode_32(const struct clew_window *code, uint64_t address, struct clew_instruction *ret)
{
	return decode(&clew_arch_x86, code, address, ret);
}

/** Bytes at a distance before an address. */
struct mark {
	uint8_t distance, size;
	uint64_t bytes;
};

static bool has_mark(const struct clew_window *code, uint64_t address, const struct mark *marks, size_t count)
{
	for (const struct mark *mark = marks; mark < marks + count; mark++) {
		if (clew_code_at(code, address - mark->distance, mark->size) == mark->bytes)
			return true;
	}
	return false;
}

static bool may_start_function(const struct clew_window *code, uint64_t address)
{
	enum {
		USUAL_ALIGNMENT = 16
	};
	// ret, int3, ud2, jmp (four forms), call
	static const struct mark ends[] = { { 1, 1, 0xc3 },   { 1, 1, 0xcc }, { 2, 2, 0x0b0f },
					    { 2, 1, 0xeb },   { 5, 1, 0xe9 }, { 2, 2, 0xe0ff },
					    { 6, 2, 0x25ff }, { 5, 1, 0xe8 } };
	// The nops of each length, without their prefixes.
	static const struct mark nops[] = { { 1, 1, 0x90 },	{ 3, 3, 0x001f0f }, { 4, 3, 0x401f0f },
					    { 5, 3, 0x441f0f }, { 7, 3, 0x801f0f }, { 8, 3, 0x841f0f } };
	// push of rbx, rbp or r12 to r15, sub from rsp, endbr64
	static const struct mark openings[] = {
		{ 0, 1, 0x53 },	    { 0, 1, 0x55 },	{ 0, 2, 0x5441 },
		{ 0, 2, 0x5541 },   { 0, 2, 0x5641 },	{ 0, 2, 0x5741 },
		{ 0, 3, 0xec8348 }, { 0, 3, 0xec8148 }, { 0, 4, 0xfa1e0ff3 }
	};
	if (address % USUAL_ALIGNMENT == 0)
		return address == code->address || has_mark(code, address, nops, CLEW_COUNT(nops)) ||
		       has_mark(code, address, ends, CLEW_COUNT(ends));
	return has_mark(code, address, openings, CLEW_COUNT(openings)) &&
	       has_mark(code, address, ends, CLEW_COUNT(ends));
}

static bool follows_numbered_call(const struct clew_window *code, uint64_t address, uint8_t clone_number)
{
	enum {
		MOV_EAX = 0xb8,
		MOV_AL = 0xb0,
		CLONE3 = 435,
		FARTHEST = 64
	};
	const struct mark numbers[] = { { 0, 5, (uint64_t)clone_number << 8 | MOV_EAX },
					{ 0, 5, CLONE3 << 8 | MOV_EAX },
					{ 0, 2, (uint64_t)clone_number << 8 | MOV_AL } };
	for (unsigned distance = 4; distance < FARTHEST; distance++) {
		if (has_mark(code, address - distance, numbers, CLEW_COUNT(numbers)))
			return true;
	}
	return false;
}

static bool follows_clone_64(const struct clew_window *code, uint64_t address)
{
	enum {
		CLONE = 56
	};
	return follows_numbered_call(code, address, CLONE);
}

static bool follows_clone_32(const struct clew_window *code, uint64_t address)
{
	enum {
		CLONE = 120
	};
	return follows_numbered_call(code, address, CLONE);
}

const struct clew_isa clew_isa_x86_64 = {
	.arch = &clew_arch_x86_64,
	.preserved = 0xf048, // rbx, rbp, r12 to r15
	.link = CLEW_X86_64_RIP,
	.probe_end = R11,
	.alignment = 1,
	.call_size = 5,
	.call_alignment = 16,
	.system_call = 0x050f, // syscall
	.system_call_size = 2,
	.decode = decode_64,
	.may_start_function = may_start_function,
	.follows_clone = follows_clone_64,
};

const struct clew_isa clew_isa_x86 = {
	.arch = &clew_arch_x86,
	.preserved = 0xe8, // ebx, ebp, esi, edi
	.link = CLEW_X86_EIP,
	.probe_end = CLEW_NO_SLOT,
	.alignment = 1,
	.call_size = 5,
	.call_alignment = 16,
	.system_call = 0x80cd, // int $0x80
	.system_call_size = 2,
	.decode = decode_32,
	.may_start_function = may_start_function,
	.follows_clone = follows_clone_32,
};
