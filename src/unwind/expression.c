#include "unwind/expression.h"

enum {
	STACK_SIZE = 64,
	MOST_OPERATIONS = 10000
};

enum {
	OP_ADDR = 0x03,
	OP_DEREF = 0x06,
	OP_CONST1U = 0x08, // To CONST8S: sizes 1, 2, 4 and 8, each unsigned and then signed.
	OP_CONST8S = 0x0f,
	OP_CONSTU,
	OP_CONSTS,
	OP_DUP,
	OP_DROP,
	OP_OVER,
	OP_PICK,
	OP_SWAP,
	OP_ROT,
	OP_ABS = 0x19,
	OP_AND,
	OP_DIV,
	OP_MINUS,
	OP_MOD,
	OP_MUL,
	OP_NEG,
	OP_NOT,
	OP_OR,
	OP_PLUS,
	OP_PLUS_UCONST,
	OP_SHL,
	OP_SHR,
	OP_SHRA,
	OP_XOR,
	OP_BRA,
	OP_EQ,
	OP_GE,
	OP_GT,
	OP_LE,
	OP_LT,
	OP_NE,
	OP_SKIP,
	OP_LIT0 = 0x30,
	OP_LIT31 = 0x4f,
	OP_REG0,
	OP_REG31 = 0x6f,
	OP_BREG0,
	OP_BREG31 = 0x8f,
	OP_REGX,
	OP_BREGX = 0x92,
	OP_DEREF_SIZE = 0x94,
	OP_NOP = 0x96,
};

/** Like the reader, it keeps its first failure, and operations after that do no harm. */
struct machine {
	struct clew_reader code;
	const struct clew_expression_input *input;
	enum clew_outcome outcome;
	size_t depth;
	uint64_t stack[STACK_SIZE];
};

static uint64_t fail(struct machine *m, enum clew_outcome outcome)
{
	if (m->outcome == CLEW_OK)
		m->outcome = outcome;
	return 0;
}

static void push(struct machine *m, uint64_t value)
{
	if (m->depth == STACK_SIZE)
		fail(m, CLEW_MALFORMED);
	else
		m->stack[m->depth++] = clew_wrap(value, m->input->arch->word_size);
}

static uint64_t pop(struct machine *m)
{
	return m->depth ? m->stack[--m->depth] : fail(m, CLEW_MALFORMED);
}

static uint64_t peek(struct machine *m, size_t below)
{
	return below < m->depth ? m->stack[m->depth - 1 - below] : fail(m, CLEW_MALFORMED);
}

static int64_t sign_extend(uint64_t value, unsigned size)
{
	return (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static uint64_t read_constant(struct machine *m, unsigned form)
{
	unsigned size = 1U << form / 2;
	uint64_t value = size == 1   ? clew_read_u8(&m->code)
			 : size == 2 ? clew_read_u16(&m->code)
				     : clew_read_word(&m->code, size);
	return form % 2 ? (uint64_t)sign_extend(value, size) : value;
}

static uint64_t read_register(struct machine *m, uint64_t dwarf_number)
{
	uint8_t slot = clew_arch_slot(m->input->arch, dwarf_number);
	const struct clew_registers *registers = m->input->registers;
	return clew_register_is_known(registers, slot) ? registers->values[slot]
						       : fail(m, CLEW_UNKNOWN_REGISTER);
}

static void push_register_plus_offset(struct machine *m, uint64_t dwarf_number)
{
	push(m, read_register(m, dwarf_number) + (uint64_t)clew_read_sleb(&m->code));
}

static void dereference(struct machine *m, unsigned size)
{
	uint64_t address = pop(m), value = 0;
	if (!size || size > m->input->arch->word_size)
		fail(m, CLEW_MALFORMED);
	if (m->outcome == CLEW_OK)
		m->outcome = clew_memory_read(m->input->memory, address, size, &value);
	push(m, value);
}

/** Moves the top entry below the next @p count - 1. */
static void rotate(struct machine *m, size_t count)
{
	uint64_t top = peek(m, 0);
	peek(m, count - 1);
	if (m->outcome != CLEW_OK)
		return;
	for (size_t i = 1; i < count; i++)
		m->stack[m->depth - i] = m->stack[m->depth - i - 1];
	m->stack[m->depth - count] = top;
}

static void branch(struct machine *m, bool taken)
{
	size_t distance = (size_t)(int16_t)clew_read_u16(&m->code);
	if (taken && m->code.pos + distance > m->code.size)
		fail(m, CLEW_MALFORMED);
	else if (taken)
		m->code.pos += distance;
}

/* Bit by bit, because 32-bit targets would need a division routine from libgcc. */
static uint64_t divide(struct machine *m, uint64_t dividend, uint64_t divisor, bool wants_remainder)
{
	uint64_t quotient = 0;
	for (int bit = 63; bit >= 0; bit--) {
		if (dividend >> bit >= divisor) {
			dividend -= divisor << bit;
			quotient |= UINT64_C(1) << bit;
		}
	}
	return !divisor ? fail(m, CLEW_MALFORMED) : wants_remainder ? dividend : quotient;
}

static uint64_t negate_if(uint64_t value, bool condition)
{
	return condition ? -value : value;
}

static uint64_t combine(struct machine *m, uint8_t operation)
{
	uint64_t b = pop(m), a = pop(m);
	int64_t signed_a = sign_extend(a, m->input->arch->word_size),
		signed_b = sign_extend(b, m->input->arch->word_size);
	switch (operation) {
	case OP_AND:
		return a & b;
	case OP_OR:
		return a | b;
	case OP_XOR:
		return a ^ b;
	case OP_PLUS:
		return a + b;
	case OP_MINUS:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_DIV:
		a = divide(m, negate_if((uint64_t)signed_a, signed_a < 0),
			   negate_if((uint64_t)signed_b, signed_b < 0), false);
		return negate_if(a, (signed_a < 0) != (signed_b < 0));
	case OP_MOD:
		return divide(m, a, b, true);
	case OP_SHL:
		return b < 64 ? a << b : 0;
	case OP_SHR:
		return b < 64 ? a >> b : 0;
	case OP_SHRA:
		return (uint64_t)(signed_a >> CLEW_MIN(b, 63));
	case OP_EQ:
		return a == b;
	case OP_NE:
		return a != b;
	case OP_GE:
		return signed_a >= signed_b;
	case OP_GT:
		return signed_a > signed_b;
	case OP_LE:
		return signed_a <= signed_b;
	case OP_LT:
		return signed_a < signed_b;
	default:
		return fail(m, CLEW_MALFORMED);
	}
}

static void operate(struct machine *m, uint8_t operation)
{
	unsigned word_size = m->input->arch->word_size;
	uint64_t value;
	switch (operation) {
	case OP_ADDR:
		push(m, clew_read_word(&m->code, word_size) + m->input->bias);
		break;
	case OP_CONST1U ... OP_CONST8S:
		push(m, read_constant(m, operation - (unsigned)OP_CONST1U));
		break;
	case OP_CONSTU:
		push(m, clew_read_uleb(&m->code));
		break;
	case OP_CONSTS:
		push(m, (uint64_t)clew_read_sleb(&m->code));
		break;
	case OP_LIT0 ... OP_LIT31:
		push(m, operation - (unsigned)OP_LIT0);
		break;
	case OP_REG0 ... OP_REG31:
		push(m, read_register(m, operation - (unsigned)OP_REG0));
		break;
	case OP_REGX:
		push(m, read_register(m, clew_read_uleb(&m->code)));
		break;
	case OP_BREG0 ... OP_BREG31:
		push_register_plus_offset(m, operation - (unsigned)OP_BREG0);
		break;
	case OP_BREGX:
		push_register_plus_offset(m, clew_read_uleb(&m->code));
		break;
	case OP_DEREF:
		dereference(m, word_size);
		break;
	case OP_DEREF_SIZE:
		dereference(m, clew_read_u8(&m->code));
		break;
	case OP_DUP:
	case OP_OVER:
		push(m, peek(m, operation == OP_OVER));
		break;
	case OP_PICK:
		push(m, peek(m, clew_read_u8(&m->code)));
		break;
	case OP_DROP:
		pop(m);
		break;
	case OP_SWAP:
	case OP_ROT:
		rotate(m, operation == OP_SWAP ? 2 : 3);
		break;
	case OP_ABS:
	case OP_NEG:
		value = pop(m);
		push(m, negate_if(value, operation == OP_NEG || sign_extend(value, word_size) < 0));
		break;
	case OP_NOT:
		push(m, ~pop(m));
		break;
	case OP_PLUS_UCONST:
		push(m, pop(m) + clew_read_uleb(&m->code));
		break;
	case OP_SKIP:
	case OP_BRA:
		branch(m, operation == OP_SKIP || pop(m));
		break;
	case OP_NOP:
		break;
	default:
		push(m, combine(m, operation));
	}
}

enum clew_outcome clew_expression_run(struct clew_reader block, const struct clew_expression_input *input,
				      const uint64_t *first, uint64_t *ret)
{
	struct machine m; // Not zeroed: most of it is stack.
	m.code = clew_read_part(&block, clew_read_uleb(&block));
	m.input = input;
	m.outcome = CLEW_OK;
	m.depth = 0;
	if (first)
		push(&m, *first);
	for (int budget = MOST_OPERATIONS; clew_reader_left(&m.code) && m.outcome == CLEW_OK; budget--) {
		if (!budget)
			return CLEW_MALFORMED;
		operate(&m, clew_read_u8(&m.code));
	}
	*ret = pop(&m);
	return m.code.failed ? CLEW_MALFORMED : m.outcome;
}
