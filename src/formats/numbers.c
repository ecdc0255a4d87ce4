#include "formats/numbers.h"

#include <math.h>

enum {
	EXACT_DIGITS = 15, /**< A double holds any whole number of so many digits. */
	LONGEST_NUMBER = 400,
	SHORT_DECIMALS = 6,
};

static const double powers_of_ten[EXACT_DIGITS + 1] = { 1e0, 1e1, 1e2,	1e3,  1e4,  1e5,  1e6,	1e7,
							1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15 };

static bool parse_any(const char *text, size_t length, double *ret)
{
	char copy[LONGEST_NUMBER + 1], *end;
	if (!length || length > LONGEST_NUMBER)
		return false;
	memcpy(copy, text, length);
	copy[length] = '\0';
	if (strspn(copy, "0123456789+-.eE") != length)
		return false;
	*ret = strtod(copy, &end);
	return end == copy + length && clew_is_sane(*ret);
}

bool clew_parse_decimal(const char *text, size_t length, double *ret)
{
	if (!length || length > EXACT_DIGITS)
		return parse_any(text, length, ret);
	int64_t digits = 0;
	size_t decimals = 0;
	for (size_t i = 0; i < length; i++) {
		if (text[i] >= '0' && text[i] <= '9')
			digits = digits * 10 + (text[i] - '0');
		else if (text[i] == '.' && !decimals && i + 1 < length)
			decimals = length - i - 1;
		else
			return parse_any(text, length, ret);
	}
	*ret = decimals ? (double)digits / powers_of_ten[decimals] : (double)digits;
	return true;
}

double clew_round_keeping_total(double number, double *carry)
{
	double rounded = number == trunc(number) ? number : floor(number + *carry + 0.5);
	*carry += number - rounded;
	return rounded;
}

static void put_fixed(clew_buffer *buffer, bool is_negative, uint64_t digits, int decimals)
{
	for (; decimals && digits % 10 == 0; decimals--)
		digits /= 10;
	char text[2 * EXACT_DIGITS], *end = text + sizeof(text), *start = end;
	for (; digits || decimals >= 0; digits /= 10) {
		*--start = (char)('0' + digits % 10);
		if (--decimals == 0)
			*--start = '.';
	}
	if (is_negative)
		*--start = '-';
	clew_put(buffer, start, (size_t)(end - start));
}

void clew_put_decimal(clew_buffer *buffer, double number)
{
	double size = fabs(number);
	if (size < 0x1p62 && size == (double)(int64_t)size) {
		put_fixed(buffer, number < 0, (uint64_t)size, 0);
		return;
	}
	double scale = powers_of_ten[SHORT_DECIMALS];
	int64_t scaled = size * scale < powers_of_ten[EXACT_DIGITS] ? (int64_t)(size * scale + 0.5) : 0;
	if ((double)scaled / scale == size)
		put_fixed(buffer, number < 0, (uint64_t)scaled, SHORT_DECIMALS);
	else
		clew_put_format(buffer, "%.17g", number);
}
