#include "formats/nettrace/schema.h"

#include <iconv.h>

#define SYSTEM(id, name, fields) [id] = { UNIVERSAL_SYSTEM, id, name, fields }
#define OWN(id, name, fields) [id] = { OWN_PROVIDER, id, name, fields }

const struct clew_event_schema clew_system_events[] = {
	SYSTEM(SYSTEM_EXISTING_PROCESS, "ExistingProcess", "NamespaceId:v Name:s NamespaceName:s"),
	SYSTEM(SYSTEM_PROCESS_CREATE, "ProcessCreate", "NamespaceId:v Name:s NamespaceName:s"),
	SYSTEM(SYSTEM_PROCESS_EXIT, "ProcessExit", ""),
	SYSTEM(SYSTEM_MAPPING, "ProcessMapping",
	       "Id:v StartAddress:v EndAddress:v FileOffset:v FileName:s MetadataId:v"),
	SYSTEM(SYSTEM_SYMBOL, "ProcessSymbol", "Id:v MappingId:v StartAddress:v EndAddress:v Name:s"),
	SYSTEM(SYSTEM_MAPPING_METADATA, "ProcessMappingMetadata", "Id:v SymbolMetadata:s VersionMetadata:s"),
};

const struct clew_event_schema clew_own_events[] = {
	OWN(OWN_FORMAT, "Format", "Version:v"),
	OWN(OWN_METRIC, "Metric", "MetadataId:v Name:s Unit:v Flags:v Period:d Fields:s"),
	OWN(OWN_PROCESS, "Process", "Id:v Pid:v Name:s Arguments:s Container:s"),
	OWN(OWN_THREAD, "Thread", "Process:v Name:s"),
	OWN(OWN_RETIRED_THREAD, "RetiredThread", ""),
	OWN(OWN_REGION, "Region",
	    "StartAddress:v Size:v IsCode:v HasModule:v Path:s BuildId:s DebugLink:s Kind:v CodeStart:v "
	    "CodeEnd:v CodeOffset:v"),
	OWN(OWN_VERDICT, "Verdict", "Address:v Verdict:v"),
	OWN(OWN_SOURCE_FILE, "SourceFile", "Id:v Path:s"),
	OWN(OWN_FRAMES, "Frames", "Records:b"),
	OWN(OWN_OUTER_STACK, "OuterStack", "StackId:v OuterStackId:v"),
	OWN(OWN_PROVENANCE, "Provenance",
	    "Sampler:s Flags:v LostSamples:v Throttles:v ChargedCpuMs:d StartUnixNs:z DurationMs:d CpuCount:v"),
	OWN(OWN_WARNING, "Warning", "Text:s"),
};

const struct clew_universal_metric clew_universal_metrics[] = {
	{ "cpu", "cpu", CLEW_UNIT_MILLISECONDS },
	{ "off-cpu", UNIVERSAL_SWITCH, CLEW_UNIT_MILLISECONDS },
	{ "soft-page-faults", "soft_page_fault", CLEW_UNIT_COUNT },
	{ "hard-page-faults", "hard_page_fault", CLEW_UNIT_COUNT },
	{ 0 },
};

bool clew_next_schema_field(const char **rest, uint32_t address_size, struct clew_schema_field *ret)
{
	static const uint8_t codes[] = {
		['c'] = TYPE_U8,
		['h'] = TYPE_U16,
		['i'] = TYPE_U32,
		['q'] = TYPE_U64,
		['d'] = TYPE_DOUBLE,
		['v'] = TYPE_VARINT,
		['z'] = TYPE_SIGNED_VARINT,
		['w'] = TYPE_UTF16_TEXT,
		['s'] = TYPE_UTF8_UNIT,
		['b'] = TYPE_U8,
	};
	const char *colon = strchr(*rest, ':');
	if (!colon)
		return false;
	uint8_t letter = (uint8_t)colon[1];
	if (letter == 'p')
		letter = address_size == sizeof(uint64_t) ? 'q' : 'i';
	*ret = (struct clew_schema_field){ { *rest, (size_t)(colon - *rest) },
					   codes[letter],
					   letter == 's' || letter == 'b' };
	*rest = colon + 2 + (colon[2] == ' ');
	return true;
}

void clew_put_utf16(clew_buffer *text, const uint8_t *units, size_t count)
{
	static const char replacement[] = "\xef\xbf\xbd";
	for (; count && clew_load_u16(units) < 0x80; count--, units += sizeof(uint16_t))
		clew_put_byte(text, *units);
	if (!count)
		return;
	iconv_t converter = iconv_open("UTF-8", "UTF-16LE");
	if (converter == (iconv_t)-1)
		clew_out_of_memory();
	for (size_t left = count * sizeof(uint16_t); left;) {
		size_t room = left * 2;
		CLEW_RESERVE(text, room);
		char *end = text->items + text->count;
		iconv(converter, (char **)&units, &left, &end, &room);
		text->count = (size_t)(end - text->items);
		if (left) {
			clew_put_text(text, replacement);
			units += sizeof(uint16_t);
			left -= sizeof(uint16_t);
		}
	}
	iconv_close(converter);
}

void clew_read_utf16(struct clew_reader *r, clew_buffer *text)
{
	size_t start = r->pos, count = 0;
	while (clew_read_u16(r))
		count++;
	if (count)
		clew_put_utf16(text, r->data + start, count);
}
