/* Decimal numbers in text formats. The usual ones take a short cut that gives what libc gives. */
#ifndef CLEW_FORMATS_NUMBERS_H
#define CLEW_FORMATS_NUMBERS_H

#include "support/buffer.h"

/** No weight or time is larger, so that no sum of them overflows. */
#define CLEW_LARGEST_NUMBER 1e30

static inline bool clew_is_sane(double number)
{
	return number >= -CLEW_LARGEST_NUMBER && number <= CLEW_LARGEST_NUMBER;
}

/** The nearest value in range, less any fraction. */
static inline uint32_t clew_to_u32(double number)
{
	return number > 0 ? number < UINT32_MAX ? (uint32_t)number : UINT32_MAX : 0;
}

/** Rounds a series of numbers so that each makes up for those before it. @p carry starts as 0. */
double clew_round_keeping_total(double number, double *carry);

/** Whether all of @p text is a decimal number that clew_is_sane(). */
bool clew_parse_decimal(const char *text, size_t length, double *ret);

/** Appends text that reads back as exactly @p number. */
void clew_put_decimal(clew_buffer *buffer, double number);

#endif
