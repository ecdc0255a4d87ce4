/* Numbers as people read them. */
#ifndef CLEW_ANALYSIS_AMOUNTS_H
#define CLEW_ANALYSIS_AMOUNTS_H

#include "analysis/query.h"

/** Returned by value, so that it can be an argument of printf(): clew_amount(...).text */
struct clew_amount {
	char text[32];
};

/** "1,234", "7.50" or "0.004". */
struct clew_amount clew_number(double number);

/** "1,234 ms", "1.5 MB" or "1,234". With @p is_change it has a sign. */
struct clew_amount clew_amount(double weight, enum clew_unit unit, bool is_change);

/** "12.3%", or "" for NaN. */
struct clew_amount clew_percentage(double percent, bool is_change);

/** Of a result's weight: its amount, and its share. */
struct clew_amount clew_result_amount(const struct clew_result *result, double weight);
struct clew_amount clew_result_share(const struct clew_result *result, double weight);

enum clew_heat {
	CLEW_HEAT_NONE,
	CLEW_HEAT_WARM,
	CLEW_HEAT_HOT,	  /**< In a diff, growth. */
	CLEW_HEAT_COOLED, /**< In a diff, a fall. */
};

/** How much attention a weight deserves. Outside a diff, only an exclusive one gets any. */
enum clew_heat clew_result_heat(const struct clew_result *result, double weight, bool is_exclusive);

/** Appends what a result holds: "cpu: 1,000 ms in 1,000 samples over 1.0 s, 2 threads". Not escaped. */
void clew_put_result_summary(clew_buffer *buffer, const struct clew_result *result);

#endif
