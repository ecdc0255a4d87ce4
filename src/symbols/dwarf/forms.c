#include "symbols/dwarf/forms.h"

uint8_t clew_form_size(uint64_t form, struct clew_dwarf_encoding encoding)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_flag:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding.address_size;
	case DW_FORM_ref_addr:
		return encoding.version > 2 ? encoding.offset_size : encoding.address_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding.offset_size;
	default:
		return CLEW_FORM_SIZE_VARIES;
	}
}

static uint64_t read_fixed(struct clew_reader *r, unsigned size)
{
	if (clew_is_address_size(size))
		return clew_read_word(r, size);
	const uint8_t *bytes = clew_read_bytes(r, size);
	uint64_t number = 0;
	while (bytes && size)
		number = number << 8 | bytes[--size];
	return number;
}

struct clew_dwarf_value clew_read_form(struct clew_reader *r, uint64_t form,
				       struct clew_dwarf_encoding encoding)
{
	while (form == DW_FORM_indirect)
		form = clew_read_uleb(r);
	struct clew_dwarf_value value = { .form = (uint32_t)form };
	switch (form) {
	case DW_FORM_string:
		value.text = clew_read_string(r);
		break;
	case DW_FORM_sdata:
		value.number = (uint64_t)clew_read_sleb(r);
		break;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		value.number = clew_read_uleb(r);
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		clew_read_bytes(r, clew_read_uleb(r));
		break;
	case DW_FORM_block1:
		clew_read_bytes(r, clew_read_u8(r));
		break;
	case DW_FORM_block2:
		clew_read_bytes(r, clew_read_u16(r));
		break;
	case DW_FORM_block4:
		clew_read_bytes(r, clew_read_u32(r));
		break;
	default: {
		uint8_t size = clew_form_size(form, encoding);
		r->failed |= size == CLEW_FORM_SIZE_VARIES;
		value.number = read_fixed(r, size);
	}
	}
	return value;
}

uint64_t clew_read_initial_length(struct clew_reader *r, struct clew_dwarf_encoding *encoding)
{
	uint32_t length = clew_read_u32(r);
	bool is_64_bit = length == DWARF3_LENGTH_64_BIT;
	encoding->offset_size = is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);
	return is_64_bit ? clew_read_u64(r) : length;
}
