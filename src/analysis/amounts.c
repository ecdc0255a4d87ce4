#include "analysis/amounts.h"

#include <stdio.h>

#include "base/units.h"

enum {
	BYTES_PER_KB = 1024,
	NOTABLE_CHANGE_PERCENT = 1,
	WARM_PERCENT = 5,
	HOT_PERCENT = 20,
};

static const double largest_spelled_out = 1e15;

static struct clew_amount join(const char *prefix, struct clew_amount number, const char *suffix)
{
	struct clew_amount amount;
	stpcpy(stpcpy(stpcpy(amount.text, prefix), number.text), suffix);
	return amount;
}

/** Spells @p size / 10 ^ @p decimals. A long table spends most of its time here if printf() does it. */
static struct clew_amount spell(uint64_t size, int decimals, bool is_negative)
{
	struct clew_amount amount;
	char *start = amount.text + sizeof(amount.text);
	*--start = '\0';
	for (int place = -decimals; size || place <= 0; place++, size /= 10) {
		if (place > -decimals && place % 3 == 0)
			*--start = place ? ',' : '.';
		*--start = (char)('0' + size % 10);
	}
	if (is_negative)
		*--start = '-';
	memmove(amount.text, start, strlen(start) + 1);
	return amount;
}

struct clew_amount clew_number(double number)
{
	double size = fabs(number);
	if (size < largest_spelled_out && (size >= 100 || size == floor(size)))
		return spell((uint64_t)llround(size), 0, number < 0);
	if (size >= 1 && size < 100) {
		int decimals = size < 10 ? 2 : 1;
		return spell((uint64_t)llround(size * pow(10, decimals)), decimals, number < 0);
	}
	struct clew_amount amount;
	snprintf(amount.text, sizeof(amount.text), "%.3g",
		 size < 1 ? round(number * 1e6) / 1e6 + 0.0 : number);
	return amount;
}

struct clew_amount clew_amount(double weight, enum clew_unit unit, bool is_change)
{
	static const char *const byte_units[] = { " B", " KB", " MB", " GB", " TB" };
	const char *suffix = unit == CLEW_UNIT_MILLISECONDS ? " ms" : "";
	for (size_t i = 0; unit == CLEW_UNIT_BYTES && !*suffix; i++) {
		if (fabs(weight) < BYTES_PER_KB || i + 1 == CLEW_COUNT(byte_units))
			suffix = byte_units[i];
		else
			weight /= BYTES_PER_KB;
	}
	return join(is_change && weight > 0 ? "+" : "", clew_number(weight), suffix);
}

struct clew_amount clew_percentage(double percent, bool is_change)
{
	if (isnan(percent))
		return (struct clew_amount){ "" };
	struct clew_amount number = fabs(percent) < 1000
					    ? spell((uint64_t)llround(fabs(percent) * 10), 1, percent < 0)
					    : clew_number(percent);
	return join(is_change && percent > 0 ? "+" : "", number, "%");
}

struct clew_amount clew_result_amount(const struct clew_result *result, double weight)
{
	return clew_amount(weight, result->source->unit, clew_source_is_diff(result->source));
}

struct clew_amount clew_result_share(const struct clew_result *result, double weight)
{
	return clew_percentage(clew_result_percent(result, weight), clew_source_is_diff(result->source));
}

enum clew_heat clew_result_heat(const struct clew_result *result, double weight, bool is_exclusive)
{
	double size = fabs(clew_result_percent(result, weight));
	if (clew_source_is_diff(result->source))
		return size < NOTABLE_CHANGE_PERCENT ? CLEW_HEAT_NONE
		       : weight > 0		     ? CLEW_HEAT_HOT
						     : CLEW_HEAT_COOLED;
	return !is_exclusive || size < WARM_PERCENT ? CLEW_HEAT_NONE
	       : size < HOT_PERCENT		    ? CLEW_HEAT_WARM
						    : CLEW_HEAT_HOT;
}

static size_t count_threads(const struct clew_result *result)
{
	CLEW_AUTO(free) bool *is_seen = CLEW_NEW_ARRAY(bool, result->source->lanes.count);
	size_t count = 0;
	CLEW_EACH(path, &result->paths.all) {
		uint32_t lane = result->source->origins.items[path->origin].lane;
		count += lane && !is_seen[lane];
		is_seen[lane] = true;
	}
	return count;
}

static void put_extent(clew_buffer *buffer, const struct clew_result *result)
{
	const struct clew_source *source = result->source;
	if (result->range_sums && result->start_ms > source->end_ms)
		clew_put_format(buffer, " from %s ms", clew_number(result->start_ms).text);
	else if (result->range_sums)
		clew_put_format(buffer, " from %s to %s ms", clew_number(result->start_ms).text,
				clew_number(result->end_ms).text);
	else if (source->has_times && source->end_ms > source->start_ms)
		clew_put_format(buffer, " over %s s",
				clew_number((source->end_ms - source->start_ms) / CLEW_MS_PER_SECOND).text);
	size_t threads = count_threads(result);
	if (threads)
		clew_put_format(buffer, ", %zu thread%s", threads, threads == 1 ? "" : "s");
}

void clew_put_result_summary(clew_buffer *buffer, const struct clew_result *result)
{
	const struct clew_source *source = result->source;
	const struct clew_part *part = &CLEW_LAST(&source->parts);
	if (part->metric->name)
		clew_put_format(buffer, "%s: ", clew_profile_text(part->profile, part->metric->name));
	double total = result->total.weight;
	if (clew_source_is_diff(source)) {
		clew_put_format(buffer, "%s before, %s after: %s (%s)",
				clew_amount(result->baseline, source->unit, false).text,
				clew_amount(result->baseline + total, source->unit, false).text,
				clew_result_amount(result, total).text,
				clew_result_share(result, total).text);
		return;
	}
	bool counts_stacks = part->metric->is_summed && part->metric->period <= 0;
	clew_put_format(buffer, "%s in %s %s%s", clew_result_amount(result, total).text,
			clew_number(result->total.count).text, counts_stacks ? "stack" : "sample",
			result->total.count == 1 ? "" : "s");
	put_extent(buffer, result);
}
