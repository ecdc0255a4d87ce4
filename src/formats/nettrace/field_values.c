#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "formats/nettrace/fields.h"

enum {
	WIDE_VALUE_SIZE = 16,
	LOCATION_SIZE_SHIFT = 16,
	/* Arrays of arrays can point at the same bytes without end. A payload has at most 64 KiB. */
	LONGEST_VALUE = 1 << 20,
	MOST_VALUES = 1 << 18,
};

struct decoder {
	const struct clew_event_layout *layout;
	struct clew_bytes payload;
	clew_buffer text;
	size_t value_count;
	size_t located_end; /**< Of the arrays that lie after the fields. */
};

static void put_hex(clew_buffer *text, struct clew_reader *r, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *bytes = clew_read_bytes(r, size);
	for (size_t i = 0; bytes && i < size; i++)
		clew_put(text, (char[]){ digits[bytes[i] >> 4], digits[bytes[i] & 0xf] }, 2);
}

static void put_guid(clew_buffer *text, struct clew_reader *r)
{
	clew_put_format(text, "%08" PRIx32 "-", clew_read_u32(r));
	clew_put_format(text, "%04x-", clew_read_u16(r));
	clew_put_format(text, "%04x-", clew_read_u16(r));
	put_hex(text, r, sizeof(uint16_t));
	clew_put_byte(text, '-');
	put_hex(text, r, sizeof(uint64_t) - sizeof(uint16_t));
}

static void put_date(clew_buffer *text, struct clew_reader *r)
{
	enum {
		YEAR,
		MONTH,
		WEEKDAY,
		DAY,
		HOUR,
		MINUTE,
		SECOND,
		MILLISECOND,
		PART_COUNT
	};
	unsigned parts[PART_COUNT];
	for (size_t i = 0; i < PART_COUNT; i++)
		parts[i] = clew_read_u16(r);
	clew_put_format(text, "%04u-%02u-%02uT%02u:%02u:%02u.%03uZ", parts[YEAR], parts[MONTH], parts[DAY],
			parts[HOUR], parts[MINUTE], parts[SECOND], parts[MILLISECOND]);
}

/** Returns false if the type is no whole number. */
static bool put_integer(clew_buffer *text, struct clew_reader *r, enum nettrace_type code)
{
	static const uint8_t sizes[] = { [TYPE_I8] = 1,	 [TYPE_U8] = 1,	 [TYPE_I16] = 2, [TYPE_U16] = 2,
					 [TYPE_I32] = 4, [TYPE_U32] = 4, [TYPE_I64] = 8, [TYPE_U64] = 8 };
	uint64_t value = 0;
	bool is_signed = code == TYPE_I8 || code == TYPE_I16 || code == TYPE_I32 || code == TYPE_I64 ||
			 code == TYPE_SIGNED_VARINT;
	if (code == TYPE_VARINT || code == TYPE_SIGNED_VARINT) {
		value = is_signed ? clew_read_zigzag(r) : clew_read_uleb(r);
	} else if (code < CLEW_COUNT(sizes) && sizes[code]) {
		const uint8_t *bytes = clew_read_bytes(r, sizes[code]);
		if (bytes) {
			value = is_signed && (int8_t)bytes[sizes[code] - 1] < 0 ? UINT64_MAX : 0;
			memcpy(&value, bytes, sizes[code]);
		}
	} else {
		return false;
	}
	if (is_signed)
		clew_put_format(text, "%" PRId64, (int64_t)value);
	else
		clew_put_format(text, "%" PRIu64, value);
	return true;
}

static double read_float(struct clew_reader *r)
{
	float value;
	memcpy(&value, &(uint32_t){ clew_read_u32(r) }, sizeof(value));
	return value;
}

static bool put_value(struct decoder *decoder, struct clew_reader *r, size_t index);

static void put_struct(struct decoder *decoder, struct clew_reader *r, size_t index)
{
	const struct clew_field_type *types = decoder->layout->types.items;
	clew_put_byte(&decoder->text, '{');
	for (size_t member = index + 1; member < types[index].end && !r->failed; member = types[member].end) {
		clew_put_format(&decoder->text, "%s%.*s=", member > index + 1 ? ", " : "",
				(int)types[member].name.length, types[member].name.text);
		put_value(decoder, r, member);
	}
	clew_put_byte(&decoder->text, '}');
}

/** With a count of SIZE_MAX, as many as there are bytes for. */
static void put_elements(struct decoder *decoder, struct clew_reader *r, size_t element, size_t count)
{
	enum nettrace_type code = decoder->layout->types.items[element].code;
	bool is_text = code == TYPE_UTF8_UNIT || code == TYPE_UTF16_UNIT;
	clew_put_text(&decoder->text, is_text ? "" : "[");
	for (size_t i = 0; i < count && !r->failed && (count != SIZE_MAX || clew_reader_left(r)); i++) {
		clew_put_text(&decoder->text, i && !is_text ? ", " : "");
		put_value(decoder, r, element);
	}
	clew_put_text(&decoder->text, is_text ? "" : "]");
}

static void put_array(struct decoder *decoder, struct clew_reader *r, size_t index)
{
	const struct clew_field_type *type = &decoder->layout->types.items[index];
	r->failed |= type->end == index + 1; // Version 4 cannot describe an element.
	if (r->failed)
		return;
	if (type->code == TYPE_ARRAY || type->code == TYPE_FIXED_ARRAY) {
		put_elements(decoder, r, index + 1,
			     type->code == TYPE_ARRAY ? clew_read_u16(r) : type->count);
		return;
	}
	uint32_t location = clew_read_u32(r);
	size_t base =
		type->code == TYPE_RELATIVE_ARRAY ? (size_t)(r->data - decoder->payload.data) + r->pos : 0;
	struct clew_reader rest = clew_reader_at(decoder->payload, base + (uint16_t)location);
	struct clew_reader elements = clew_read_part(&rest, location >> LOCATION_SIZE_SHIFT);
	put_elements(decoder, &elements, index + 1, SIZE_MAX);
	r->failed |= elements.failed;
	decoder->located_end = CLEW_MAX(decoder->located_end, rest.pos);
}

/** Returns whether it is a number. */
static bool put_value(struct decoder *decoder, struct clew_reader *r, size_t index)
{
	clew_buffer *text = &decoder->text;
	enum nettrace_type code = decoder->layout->types.items[index].code;
	r->failed |= text->count > LONGEST_VALUE || ++decoder->value_count > MOST_VALUES;
	if (put_integer(text, r, code == TYPE_DATE && decoder->layout->is_old ? TYPE_U64 : code))
		return true;
	switch (code) {
	case TYPE_FLOAT:
	case TYPE_DOUBLE: {
		double number = code == TYPE_FLOAT ? read_float(r) : clew_read_double(r);
		clew_put_format(text, "%.*g", code == TYPE_FLOAT ? FLT_DIG + 1 : DBL_DIG, number);
		return isfinite(number);
	}
	case TYPE_BOOL8:
	case TYPE_BOOL32:
		clew_put_text(text,
			      (code == TYPE_BOOL8 ? clew_read_u8(r) : clew_read_u32(r)) ? "true" : "false");
		break;
	case TYPE_UTF8_UNIT:
	case TYPE_UTF16_UNIT: {
		uint16_t unit = code == TYPE_UTF8_UNIT ? clew_read_u8(r) : clew_read_u16(r);
		if (unit && code == TYPE_UTF8_UNIT)
			clew_put_byte(text, unit);
		else if (unit)
			clew_put_utf16(text, (const uint8_t *)&unit, 1);
		break;
	}
	case TYPE_UTF16_TEXT:
		clew_read_utf16(r, text);
		break;
	case TYPE_DECIMAL:
		put_hex(text, r, WIDE_VALUE_SIZE);
		break;
	case TYPE_DATE:
		put_date(text, r);
		break;
	case TYPE_GUID:
		put_guid(text, r);
		break;
	case TYPE_STRUCT:
		put_struct(decoder, r, index);
		break;
	default:
		r->failed |= !clew_is_array_type(code);
		put_array(decoder, r, index);
	}
	return false;
}

void clew_visit_fields(const struct clew_event_layout *layout, struct clew_bytes payload,
		       clew_field_visitor *visit, void *context)
{
	struct decoder decoder = { layout, .payload = payload };
	struct clew_reader r = clew_reader_at(payload, 0);
	size_t explained = 0;
	for (size_t i = 0; i < layout->types.count; i = layout->types.items[i].end) {
		decoder.text.count = 0;
		bool is_number = put_value(&decoder, &r, i);
		if (r.failed)
			break;
		visit(context, layout->types.items[i].name, clew_buffer_text(&decoder.text), is_number);
		explained = CLEW_MAX(r.pos, decoder.located_end);
	}
	if (explained < payload.size) {
		decoder.text.count = 0;
		r = clew_reader_at(payload, explained);
		put_hex(&decoder.text, &r, clew_reader_left(&r));
		visit(context, (struct clew_string){ "Bytes", strlen("Bytes") },
		      clew_buffer_text(&decoder.text), false);
	}
	CLEW_RELEASE(&decoder.text);
}
