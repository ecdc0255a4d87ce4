#include "disasm/jump_table.h"

enum {
	WORD = 4,
	LONGEST_TABLE = 1024 * WORD,
	FARTHEST_COMPARISON = 24,
	FARTHEST_CASE = 1 << 17,
};

/** Any bytes pass for entries of tbb and tbh, so the cmp with the last index must tell. Else there is one. */
static uint64_t count_cases(const struct clew_window *code, uint64_t table)
{
	uint32_t index = (uint32_t)clew_code_at(code, table - 2, 1) % 16;
	for (unsigned distance = 8; distance <= FARTHEST_COMPARISON; distance += 2) {
		uint32_t pair = (uint32_t)clew_code_at(code, table - distance, WORD);
		if (index < 8 && clew_matches(pair, 0xff00, 0x2800 | index << 8))
			return clew_field(pair, 0, 8) + 1;
		if (clew_matches(pair, 0xff00ffff, 0x0f00f1b0 | index))
			return clew_field(pair, 16, 8) + 1;
	}
	return 1;
}

struct clew_case_reader clew_cases_of(const struct clew_isa *isa, const struct clew_window *code,
				      const struct clew_instruction *jump)
{
	uint64_t table = jump->target, size = LONGEST_TABLE;
	if (jump->table == CLEW_TABLE_OF_BYTES || jump->table == CLEW_TABLE_OF_HALVES)
		size = count_cases(code, table) * (jump->table == CLEW_TABLE_OF_BYTES ? 1 : 2);
	return (struct clew_case_reader){ isa, code, jump->table, table, table, table + size };
}

static uint64_t take(struct clew_case_reader *reader, size_t size)
{
	reader->next += size;
	return clew_code_at(reader->code, reader->next - size, size);
}

static uint64_t take_jump(struct clew_case_reader *reader)
{
	struct clew_instruction jump;
	if (!clew_decode(reader->isa, reader->code, reader->next, &jump) || jump.flow != CLEW_FLOW_JUMP)
		return 0;
	reader->next += jump.size;
	return jump.target;
}

static uint64_t take_case(struct clew_case_reader *reader)
{
	switch (reader->kind) {
	case CLEW_TABLE_OF_BYTES:
		return reader->table + 2 * take(reader, 1);
	case CLEW_TABLE_OF_HALVES:
		return reader->table + 2 * take(reader, 2);
	case CLEW_TABLE_OF_OFFSETS:
		return (uint32_t)(reader->table + take(reader, WORD));
	case CLEW_TABLE_OF_ADDRESSES:
		return take(reader, WORD);
	case CLEW_TABLE_OF_JUMPS:
		return take_jump(reader);
	default:
		return 0;
	}
}

/* A table also ends where a case starts, or with an entry that leads nowhere near. */
uint64_t clew_next_case(struct clew_case_reader *reader)
{
	uint64_t address = reader->next < reader->end ? take_case(reader) & reader->isa->arch->code_mask : 0;
	bool is_near = address - reader->table + FARTHEST_CASE < 2 * FARTHEST_CASE;
	if (!address || !is_near || address % reader->isa->alignment ||
	    (address >= reader->table && address < reader->next))
		return 0;
	if (address > reader->table)
		reader->end = CLEW_MIN(reader->end, address);
	return address;
}
