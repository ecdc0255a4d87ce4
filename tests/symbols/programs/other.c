#include "shared.h"

/* With --gc-sections its lines and ranges stay behind, moved to address 0. */
void never_called(const struct totals *totals)
{
#pragma GCC unroll 400
	for (unsigned i = 0; i < 400; i++)
		innermost(i + totals->second_of_many_members);
}

unsigned from_other_file(unsigned value)
{
	struct totals totals = { value, 0, 0 };
	middle(&totals, value);
	return sink;
}
