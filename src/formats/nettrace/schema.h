/* The events that we write, and the encodings that their writer and their readers share. */
#ifndef CLEW_FORMATS_NETTRACE_SCHEMA_H
#define CLEW_FORMATS_NETTRACE_SCHEMA_H

#include "base/reader.h"
#include "formats/nettrace/layout.h"
#include "profile/profile.h"

#define OWN_TICKS_PER_MS 1e6

struct clew_event_schema {
	const char *provider;
	unsigned id;
	const char *name;
	const char *fields; /**< "Name:t ...", where t is one of the letters in schema.c. */
};

struct clew_schema_field {
	struct clew_string name;
	enum nettrace_type code;
	bool is_array; /**< Of elements with that code. */
};

/** Consumes the first of the fields at @p rest. */
bool clew_next_schema_field(const char **rest, uint32_t address_size, struct clew_schema_field *ret);

static inline bool clew_is_array_type(enum nettrace_type code)
{
	return code == TYPE_ARRAY || code == TYPE_FIXED_ARRAY || code == TYPE_RELATIVE_ARRAY ||
	       code == TYPE_LOCATED_ARRAY;
}

/** Indexed by event id. */
extern const struct clew_event_schema clew_system_events[SYSTEM_MAPPING_METADATA + 1];
extern const struct clew_event_schema clew_own_events[OWN_WARNING + 1];

/** The metrics that are events of Universal.Events. The list ends with zeros. */
extern const struct clew_universal_metric {
	const char *metric, *event;
	enum clew_unit unit;
} clew_universal_metrics[];

/** A sample's Value, which is a whole number above 0. */
static inline uint64_t clew_sample_value(double weight, bool in_ticks)
{
	double value = in_ticks ? weight * OWN_TICKS_PER_MS : weight;
	return value >= 1 && value < 0x1p52 ? (uint64_t)(int64_t)(value + 0.5) : 1;
}

/** The weight of a sample that has nothing after its Value. */
static inline double clew_sample_weight(uint64_t value, bool in_ticks, double period)
{
	if (in_ticks)
		return (double)value / OWN_TICKS_PER_MS;
	return period > 0 && value == clew_sample_value(period, false) ? period : (double)value;
}

/** TraceEvent takes a name that ends in ']' for .NET code, so those get one more space at their end. */
static inline bool clew_symbol_is_padded(struct clew_string name)
{
	while (name.length && name.text[name.length - 1] == ' ')
		name.length--;
	return name.length && name.text[name.length - 1] == ']';
}

static inline void clew_put_zigzag(clew_buffer *buffer, uint64_t difference)
{
	clew_put_uleb(buffer, difference << 1 ^ -(difference >> 63));
}

static inline uint64_t clew_read_zigzag(struct clew_reader *r)
{
	uint64_t coded = clew_read_uleb(r);
	return coded >> 1 ^ -(coded & 1);
}

static inline double clew_read_double(struct clew_reader *r)
{
	uint64_t bits = clew_read_u64(r);
	double value;
	memcpy(&value, &bits, sizeof(value));
	return value;
}

static inline struct clew_string clew_read_text(struct clew_reader *r, uint64_t length)
{
	const uint8_t *text = clew_read_bytes(r, length);
	return text ? (struct clew_string){ (const char *)text, (size_t)length }
		    : (struct clew_string){ "", 0 };
}

/** The text of payloads. */
static inline struct clew_string clew_read_text16(struct clew_reader *r)
{
	return clew_read_text(r, clew_read_u16(r));
}

/** The text of the container. */
static inline struct clew_string clew_read_varint_text(struct clew_reader *r)
{
	return clew_read_text(r, clew_read_uleb(r));
}

/** Reads UTF-16 up to a zero unit, and appends it as UTF-8. */
void clew_read_utf16(struct clew_reader *r, clew_buffer *text);
/** Appends @p count UTF-16 units as UTF-8. */
void clew_put_utf16(clew_buffer *text, const uint8_t *units, size_t count);

#endif
