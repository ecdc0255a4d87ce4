/* A test program is a table of cases, and runs the one that its argument names. */
#ifndef CLEW_TESTS_RUNTIME_CHECK_H
#define CLEW_TESTS_RUNTIME_CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __clang__
#define NOINLINE __attribute__((noinline, disable_tail_calls))
#else
#define NOINLINE __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define REQUIRE(condition) \
	((condition) ? (void)0 : (dprintf(2, "line %d: not true: %s\n", __LINE__, #condition), _exit(1)))

#define CASE(name)          \
	{                   \
#name, name \
	}
#define MAIN(...)                                                      \
	int main(int argc, char **argv)                                \
	{                                                              \
		static const struct {                                  \
			const char *name;                              \
			void (*run)(void);                             \
		} cases[] = { __VA_ARGS__ };                           \
		for (size_t i = 0; i < COUNT(cases); i++) {            \
			if (argc == 1)                                 \
				puts(cases[i].name);                   \
			else if (strcmp(argv[1], cases[i].name) == 0)  \
				return cases[i].run(), puts("ok") < 0; \
		}                                                      \
		return argc > 1;                                       \
	}

/** Without the bit that selects Thumb. */
static inline uintptr_t code_address(const void *pc)
{
#ifdef __arm__
	return (uintptr_t)pc & ~(uintptr_t)1;
#else
	return (uintptr_t)pc;
#endif
}

static inline int has_frame(void *const *frames, size_t count, const void *pc)
{
	while (count && code_address(frames[count - 1]) != code_address(pc))
		count--;
	return count > 0;
}

#endif
