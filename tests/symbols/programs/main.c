#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shared.h"

volatile unsigned sink;

static __attribute__((noinline)) void outer(unsigned value)
{
	struct totals totals = { sink, 0, 0 };
	middle(&totals, value);
	if (__builtin_expect(sink == 1, 0)) {
		middle(&totals, 3);
		abort();
	}
}

int main(int argc, char **argv)
{
	outer(argc > 1 ? (unsigned)atoi(argv[1]) : 2);
	return (int)from_other_file((unsigned)strlen(argv[0])) == 1 && puts(argv[0]);
}
