/* What every cmocka test includes. */
#ifndef CLEW_TESTS_TESTING_H
#define CLEW_TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/macros.h"

#define TEST(name) static void name(void **state CLEW_UNUSED)

/** Fails with the message of a struct clew_error. */
#define assert_no_error(call)                              \
	do {                                               \
		struct clew_error *failure_ = (call);      \
		if (failure_)                              \
			fail_msg("%s", failure_->message); \
	} while (0)

/** The next number of a seeded sequence (SplitMix64), for property tests. */
static inline uint64_t next_random(uint64_t *seed)
{
	uint64_t mixed = *seed += UINT64_C(0x9e3779b97f4a7c15);
	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return mixed ^ mixed >> 31;
}

#endif
