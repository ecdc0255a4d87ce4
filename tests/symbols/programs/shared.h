/* Inlined into both C files, so that dwz and LTO have something to share. */
extern volatile unsigned sink;

struct totals {
	unsigned first_of_many_members, second_of_many_members, third_of_many_members;
};

static inline __attribute__((always_inline)) void innermost(unsigned value)
{
	sink += value * value;
}

static inline __attribute__((always_inline)) void middle(const struct totals *totals, unsigned value)
{
	for (unsigned i = 0; i < value; i++)
		innermost(i ^ totals->first_of_many_members);
}

unsigned from_other_file(unsigned value);
