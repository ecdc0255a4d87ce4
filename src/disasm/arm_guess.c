/*
 * Each word around the address speaks for one instruction set. A weight is about the logarithm, in bits, of
 * how much more common such words are in ARM code than in Thumb code, as counted in Debian's libraries.
 */
#include "disasm/arm_guess.h"

#include "disasm/arm.h"

enum {
	WORD = 4,
	REACH = 32 * WORD,
	/* The most that all words beyond one can say, since the set may change there. */
	MOST_WITHIN_FUNCTION = 24,
	MOST_PAST_LITERAL = 6,
	MOST_PAST_END = 2,

	END_WEIGHT = 16,
	TYPICAL_ARM_WEIGHT = 8,
	TYPICAL_THUMB_WEIGHT = 4,
	SURE = 10,
};

/** bx pc and its padding, which lead into a PLT entry or a veneer. */
static bool leaves_thumb(uint32_t pair)
{
	return pair == 0xe7fd4778 || pair == 0x46c04778;
}

/** That, bx lr, or a pop of the pc in one of its three forms. */
static bool ends_thumb(uint32_t pair)
{
	uint32_t first = pair & UINT16_MAX;
	return first == 0x4770 || first >> 8 == 0xbd || clew_matches(pair, 0xe000ffff, 0x8000e8bd) ||
	       pair == 0xfb04f85d || leaves_thumb(pair);
}

/** bx lr, mov pc, lr, a pop of the pc in either form, or the jump that ends a PLT entry or a veneer. */
static bool ends_arm(uint32_t word)
{
	return word == 0xe12fff1e || word == 0xe1a0f00e || clew_matches(word, 0xffffe000, 0xe8bd8000) ||
	       word == 0xe49df004 || clew_matches(word, 0xfffff000, 0xe5bcf000) || word == 0xe08cf00f;
}

/** The top byte of an ARM instruction has its condition, and its kind. */
static int weigh_top_byte(uint32_t byte)
{
	switch (byte) {
	case 0xe1 ... 0xe3: // Arithmetic, loads and stores. In Thumb code, these are far jumps.
	case 0xe5:
		return TYPICAL_ARM_WEIGHT;
	case 0xe0:
	case 0xe4:
	case 0xe6:
		return 3;
	case 0xe7 ... 0xe9: // Common in both.
	case 0xeb ... 0xed:
		return 0;
	case 0xea:	    // b
	case 0xf2 ... 0xf4: // NEON
		return 1;
	default: // With a condition, only branches and the simplest arithmetic are common.
		return byte >= 0xf0 ? -6 : byte % 16 == 0xa ? 1 : byte % 16 - 1 < 5 ? -2 : -5;
	}
}

/** pld, a push of lr, or a near b or bl backwards. */
static bool is_typical_arm(uint32_t word)
{
	return clew_matches(word, 0xfd70f000, 0xf550f000) || clew_matches(word, 0xffffe000, 0xe92d4000) ||
	       clew_matches(word, 0xfef00000, 0xeaf00000);
}

/** Whether it is the first half of a wide Thumb instruction, or a mov, add or it. */
static bool is_typical_thumb(uint32_t half)
{
	uint32_t byte = half >> 8;
	return (byte >= 0xe7 && byte <= 0xfb) || byte == 0x44 || byte == 0x46 || byte == 0xbf;
}

struct evidence {
	int weight;
	int most_from_beyond; /**< Of the words on one side of its end, about those on the other. */
};

static struct evidence weigh(const struct clew_window *code, uint64_t address)
{
	uint32_t word = (uint32_t)clew_code_at(code, address, WORD);
	int top = weigh_top_byte(word >> 24);
	bool is_thumb_end = ends_thumb((uint32_t)clew_code_at(code, address + WORD / 2, WORD)) ||
			    (ends_thumb(word) && top <= 0);
	if (is_thumb_end || ends_arm(word))
		return (struct evidence){ END_WEIGHT * (ends_arm(word) - is_thumb_end), MOST_PAST_END };
	if (is_typical_arm(word))
		return (struct evidence){ TYPICAL_ARM_WEIGHT, MOST_WITHIN_FUNCTION };
	int low = is_typical_thumb(word & UINT16_MAX) ? -TYPICAL_THUMB_WEIGHT : 0;
	if (clew_arm_looks_like_literal(word))
		return (struct evidence){ low, MOST_PAST_LITERAL };
	return (struct evidence){ top + low, MOST_WITHIN_FUNCTION };
}

static int bounded(int weight, int most)
{
	return CLEW_MAX(-most, CLEW_MIN(weight, most));
}

enum clew_arm_guess clew_guess_arm_mode(const struct clew_window *code, uint64_t address)
{
	if (address % WORD)
		return CLEW_SURELY_THUMB;
	if (leaves_thumb((uint32_t)clew_code_at(code, address - WORD, WORD)))
		return CLEW_SURELY_ARM;
	int before = 0, onwards = 0;
	for (uint64_t distance = REACH; distance; distance -= WORD) {
		struct evidence earlier = weigh(code, address - distance),
				later = weigh(code, address + distance - WORD);
		before = bounded(before + earlier.weight, earlier.most_from_beyond);
		onwards = bounded(onwards, later.most_from_beyond) + later.weight;
	}
	int total = before + onwards;
	if (total > 0)
		return total >= SURE ? CLEW_SURELY_ARM : CLEW_LIKELY_ARM;
	return total <= -SURE ? CLEW_SURELY_THUMB : CLEW_LIKELY_THUMB;
}
