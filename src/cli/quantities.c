#include "cli/quantities.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

struct unit {
	const char *name;
	double size;
};

/** The list of units ends with one that has no name. */
static double parse_quantity(const char *text, const struct unit *units)
{
	char *end;
	double number = strtod(text, &end);
	for (; end != text && units->name; units++) {
		if (strcasecmp(end + (*end == ' '), units->name) == 0)
			return number * units->size;
	}
	return NAN;
}

double clew_parse_time_ms(const char *text, double bare_ms)
{
	const struct unit units[] = {
		{ "", bare_ms }, { "us", 1e-3 },  { "ms", 1 },	    { "s", 1e3 }, { "m", 60e3 },
		{ "min", 60e3 }, { "h", 3600e3 }, { "d", 86400e3 }, { 0 },
	};
	return parse_quantity(text, units);
}

double clew_parse_size(const char *text)
{
	static const struct unit units[] = {
		{ "", 1 },	   { "B", 1 },	  { "K", 1e3 },	     { "KB", 1e3 },	{ "KiB", 0x1p10 },
		{ "M", 1e6 },	   { "MB", 1e6 }, { "MiB", 0x1p20 }, { "G", 1e9 },	{ "GB", 1e9 },
		{ "GiB", 0x1p30 }, { "T", 1e12 }, { "TB", 1e12 },    { "TiB", 0x1p40 }, { 0 },
	};
	return parse_quantity(text, units);
}
