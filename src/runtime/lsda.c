#include "runtime/lsda.h"

enum {
	ENCODING_ULEB = 0x01
};

struct clew_cfi_section clew_section_at(uintptr_t address)
{
	struct clew_bytes bytes = { (const uint8_t *)address,
				    CLEW_MIN(UINTPTR_MAX - address, (size_t)INT32_MAX) };
	return (struct clew_cfi_section){ .arch = &CLEW_NATIVE, .bytes = bytes, .address = address };
}

CLEW_INLINE uintptr_t read_field(struct clew_reader *r, const struct clew_cfi_section *section,
				 uint8_t encoding)
{
	if (CLEW_LIKELY(encoding == ENCODING_ULEB))
		return (uintptr_t)clew_read_leb128(r, false);
	struct clew_reader copy = *r; // So that the reader can stay in registers.
	uintptr_t value = (uintptr_t)clew_cfi_read_pointer(&copy, section, encoding, 0);
	*r = copy;
	r->failed |= encoding & CLEW_PE_INDIRECT;
	return value;
}

bool clew_lsda_find(uintptr_t lsda, uintptr_t start, uintptr_t address, struct clew_call_site *ret)
{
	struct clew_cfi_section section = clew_section_at(lsda);
	struct clew_reader r = clew_reader_at(section.bytes, 0);
	uint8_t pads_encoding = clew_read_u8(&r);
	uintptr_t pads = pads_encoding == CLEW_PE_OMIT ? start : read_field(&r, &section, pads_encoding);
	if (clew_read_u8(&r) != CLEW_PE_OMIT)
		clew_read_uleb(&r); // Where the types are.
	uint8_t encoding = clew_read_u8(&r);
	uint64_t size = clew_read_uleb(&r);
	for (uint64_t end = r.pos + size; r.pos < end && !r.failed;) {
		uintptr_t first = start + read_field(&r, &section, encoding);
		uintptr_t length = read_field(&r, &section, encoding);
		uintptr_t pad = read_field(&r, &section, encoding);
		bool has_actions = clew_read_leb128(&r, false);
		if (address < first) // They are sorted.
			break;
		if (address - first < length) {
			*ret = (struct clew_call_site){ pad ? pads + pad : 0, has_actions };
			return !r.failed;
		}
	}
	return false;
}

enum clew_duty clew_lsda_duty(uintptr_t lsda, uintptr_t address, struct clew_plan *plan)
{
	struct clew_call_site site;
	if (!clew_lsda_find(lsda, plan->start, address, &site))
		return CLEW_DUTY_ASK;
	plan->landing_pad = site.landing_pad;
	return !site.landing_pad ? CLEW_DUTY_NONE : site.has_actions ? CLEW_DUTY_ASK : CLEW_DUTY_CLEANUP;
}
