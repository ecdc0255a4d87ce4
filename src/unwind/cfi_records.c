#include "unwind/cfi.h"

enum {
	FORMAT_MASK = 0x0f,
	FORMAT_WORD = 0x00,
	FORMAT_ULEB,
	FORMAT_U16,
	FORMAT_U32,
	FORMAT_U64,
	FORMAT_SIGNED_WORD = 0x08,
	FORMAT_SLEB,
	FORMAT_S16,
	FORMAT_S32,
	FORMAT_S64,

	BASE_MASK = 0x70,
	BASE_NONE = 0x00,
	BASE_PC = 0x10,
	BASE_TEXT = 0x20,
	BASE_DATA = 0x30,
	BASE_FUNCTION = 0x40,
	BASE_ALIGNED = 0x50,
};

static uint64_t read_number(struct clew_reader *r, unsigned format, unsigned word_size)
{
	switch (format) {
	case FORMAT_S32:
		return (uint64_t)(int32_t)clew_read_u32(r);
	case FORMAT_U32:
		return clew_read_u32(r);
	case FORMAT_WORD:
	case FORMAT_SIGNED_WORD:
		return clew_read_word(r, word_size);
	case FORMAT_ULEB:
		return clew_read_uleb(r);
	case FORMAT_SLEB:
		return (uint64_t)clew_read_sleb(r);
	case FORMAT_U16:
		return clew_read_u16(r);
	case FORMAT_S16:
		return (uint64_t)(int16_t)clew_read_u16(r);
	case FORMAT_U64:
	case FORMAT_S64:
		return clew_read_u64(r);
	default:
		r->failed = true;
		return 0;
	}
}

uint64_t clew_cfi_read_pointer(struct clew_reader *r, const struct clew_cfi_section *section,
			       uint8_t encoding, uint64_t function_start)
{
	if (encoding == CLEW_PE_OMIT)
		return 0;
	unsigned word_size = section->arch->word_size;
	uint64_t here = section->address + r->pos, base = 0;
	switch (encoding & BASE_MASK) {
	case BASE_NONE:
		break;
	case BASE_PC:
		base = here;
		break;
	case BASE_TEXT:
		base = section->text_base;
		break;
	case BASE_DATA:
		base = section->data_base;
		break;
	case BASE_FUNCTION:
		base = function_start;
		break;
	case BASE_ALIGNED:
		clew_read_bytes(r, -here & (word_size - 1));
		break;
	default:
		r->failed = true;
	}
	uint64_t value = read_number(r, encoding & FORMAT_MASK, word_size);
	return value ? clew_wrap(base + value, word_size) : 0; // Zero is a null pointer under any base.
}

struct record {
	struct clew_reader
		body; /**< After the id, and ending with the record. Positions are the section's. */
	bool is_cie, is_empty;
	uint64_t cie_offset;
};

CLEW_INLINE bool read_record(const struct clew_cfi_section *section, uint64_t offset, struct record *ret)
{
	struct clew_bytes bytes = { section->bytes.data, CLEW_MIN(section->bytes.size, (size_t)INT32_MAX) };
	struct clew_reader r = clew_reader_at(bytes, offset);
	uint64_t length = clew_read_u32(&r);
	bool is_long = length == UINT32_MAX;
	if (is_long)
		length = clew_read_u64(&r);
	if (r.failed || length > clew_reader_left(&r))
		return false;
	r.size = r.pos + (size_t)length;
	size_t id_offset = r.pos;
	unsigned id_size = is_long && section->is_debug_frame ? 8 : 4;
	uint64_t id = clew_read_word(&r, id_size);
	*ret = (struct record){
		.body = r,
		.is_cie = id == (section->is_debug_frame ? clew_wrap(UINT64_MAX, id_size) : 0),
		.is_empty = !length,
		.cie_offset = section->is_debug_frame ? id : id_offset - id,
	};
	return true;
}

static void read_augmentation(const struct clew_cfi_section *section, const char *letters,
			      struct clew_reader *r, struct clew_fde *fde)
{
	for (; *letters; letters++) {
		switch (*letters) {
		case 'R':
			fde->address_encoding = clew_read_u8(r);
			break;
		case 'L':
			fde->lsda_encoding = clew_read_u8(r);
			break;
		case 'P':
			fde->personality_encoding = clew_read_u8(r);
			fde->personality = clew_cfi_read_pointer(r, section, fde->personality_encoding, 0);
			break;
		case 'S':
			fde->is_signal_frame = true;
			break;
		case 'B':
			fde->signs_with_b_key = true;
			break;
		case 'G': // Tagged memory changes no rule.
			break;
		default: // The size after 'z' skips whatever this and later letters hold.
			return;
		}
	}
}

/** Consumes a sized block, and returns a reader of it that keeps the section's positions. */
CLEW_INLINE struct clew_reader read_sized(struct clew_reader *r)
{
	uint64_t size = clew_read_uleb(r);
	struct clew_reader block = *r;
	clew_read_bytes(r, size);
	block.size = r->pos;
	return block;
}

static bool read_cie(const struct clew_cfi_section *section, uint64_t offset, struct clew_fde *fde,
		     bool *has_sizes)
{
	struct record cie;
	if (!read_record(section, offset, &cie) || !cie.is_cie)
		return false;
	struct clew_reader r = cie.body;
	uint8_t version = clew_read_u8(&r);
	const char *letters = clew_read_string(&r);
	if (letters[0] == 'e' && letters[1] == 'h') {
		clew_read_word(&r, section->arch->word_size);
		letters += 2;
	}
	if (version >= 4 && (clew_read_u8(&r) != section->arch->word_size || clew_read_u8(&r) != 0))
		return false;
	fde->code_alignment = clew_read_uleb(&r);
	fde->data_alignment = clew_read_sleb(&r);
	fde->return_slot =
		clew_arch_slot(section->arch, version == 1 ? clew_read_u8(&r) : clew_read_uleb(&r));
	*has_sizes = letters[0] == 'z';
	if (*has_sizes) {
		struct clew_reader data = read_sized(&r);
		read_augmentation(section, letters + 1, &data, fde);
		r.failed |= data.failed;
	} else {
		// Without a size, only letters that bring no data can be understood.
		fde->is_signal_frame = letters[0] == 'S';
		r.failed |= letters[fde->is_signal_frame] != '\0';
	}
	fde->cie_offset = (uint32_t)offset;
	fde->cie_instructions = (uint32_t)r.pos;
	fde->cie_end = (uint32_t)r.size;
	return !r.failed && version >= 1 && version <= 5 && fde->return_slot != CLEW_NO_SLOT;
}

bool clew_cfi_read_fde(const struct clew_cfi_section *section, uint64_t offset, struct clew_fde *ret)
{
	struct record record;
	if (!read_record(section, offset, &record) || record.is_cie)
		return false;
	*ret = (struct clew_fde){ .personality_encoding = CLEW_PE_OMIT, .lsda_encoding = CLEW_PE_OMIT };
	bool has_sizes;
	if (!read_cie(section, record.cie_offset, ret, &has_sizes))
		return false;
	struct clew_reader r = record.body;
	ret->start = clew_cfi_read_pointer(&r, section, ret->address_encoding, 0);
	ret->size = clew_cfi_read_pointer(&r, section, ret->address_encoding & FORMAT_MASK, 0);
	if (has_sizes) {
		struct clew_reader data = read_sized(&r);
		ret->lsda = clew_cfi_read_pointer(&data, section, ret->lsda_encoding, ret->start);
		r.failed |= data.failed;
	}
	ret->offset = (uint32_t)offset;
	ret->instructions = (uint32_t)r.pos;
	ret->end = (uint32_t)r.size;
	return !r.failed && !(ret->address_encoding & CLEW_PE_INDIRECT);
}

bool clew_cfi_next_fde(const struct clew_cfi_section *section, uint32_t *offset, struct clew_fde *ret)
{
	for (struct record record; read_record(section, *offset, &record);) {
		if (record.is_empty && !section->is_debug_frame)
			break;
		uint32_t here = *offset;
		*offset = (uint32_t)record.body.size;
		if (clew_cfi_read_fde(section, here, ret) && ret->start && ret->size &&
		    clew_wrap(ret->start + ret->size, section->arch->word_size) > ret->start)
			return true;
	}
	return false;
}
