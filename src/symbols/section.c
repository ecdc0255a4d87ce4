#include "symbols/section.h"

#include <isa-l/igzip_lib.h>
#include <string.h>
#include <zstd.h>

#include "io/mapping.h"
#include "support/memory.h"

enum method {
	METHOD_ZLIB = 1,
	METHOD_ZSTD = 2,
};

enum {
	/** A little more than deflate can reach. */
	HIGHEST_RATIO = 1100,
	/** Each call of an unpacker copies its 32 KB of history, so none is asked for little. */
	STEP = 64 << 10,
	ZDEBUG_MAGIC = 0x42494c5a, /**< "ZLIB" */
};

struct clew_unpacker {
	enum method method;
	struct clew_bytes packed;
	uint8_t *output;
	size_t position; /**< In the packed bytes. */
	struct inflate_state *zlib;
	ZSTD_DCtx *zstd;
};

static void init_packed(struct clew_section *section, struct clew_reader *r, uint32_t method, uint64_t size)
{
	size_t packed_size = clew_reader_left(r);
	if (!packed_size || (method != METHOD_ZLIB && method != METHOD_ZSTD) ||
	    size / HIGHEST_RATIO > packed_size)
		return;
	section->size = (size_t)size;
	section->unpacker = CLEW_NEW(struct clew_unpacker);
	section->unpacker->method = method;
	section->unpacker->packed = (struct clew_bytes){ r->data + r->pos, packed_size };
}

/** The way from before ELF had a flag for it. */
static void init_zdebug(struct clew_section *section, const struct clew_elf *elf, const char *name)
{
	CLEW_AUTO(free) char *old_name = clew_format(".z%s", name + 1);
	struct clew_elf_section header;
	if (!clew_elf_find_section(elf, old_name, &header))
		return;
	struct clew_reader r = clew_reader_at(header.bytes, 0);
	if (clew_read_u32(&r) == ZDEBUG_MAGIC)
		init_packed(section, &r, METHOD_ZLIB, __builtin_bswap64(clew_read_u64(&r)));
}

void clew_section_init(struct clew_section *section, const struct clew_elf *elf, const char *name)
{
	*section = (struct clew_section){ 0 };
	struct clew_elf_section header;
	if (!clew_elf_find_section(elf, name, &header)) {
		init_zdebug(section, elf, name);
	} else if (header.flags & CLEW_SHF_COMPRESSED) {
		struct clew_reader r = clew_reader_at(header.bytes, 0);
		uint32_t method = (uint32_t)clew_read_word(&r, elf->word_size);
		uint64_t size = clew_read_word(&r, elf->word_size);
		clew_read_word(&r, elf->word_size); // alignment
		init_packed(section, &r, method, size);
	} else {
		*section = (struct clew_section){ .ready = header.bytes, .size = header.bytes.size };
	}
}

static void end_streams(struct clew_unpacker *unpacker)
{
	free(CLEW_TAKE(unpacker->zlib));
	ZSTD_freeDCtx(CLEW_TAKE(unpacker->zstd));
}

void clew_section_cleanup(struct clew_section *section)
{
	if (!section->unpacker)
		return;
	end_streams(section->unpacker);
	free(section->unpacker->output);
	free(section->unpacker);
}

bool clew_has_section(const struct clew_elf *elf, const char *name)
{
	CLEW_AUTO(section) struct clew_section section;
	clew_section_init(&section, elf, name);
	return section.size;
}

/* These return how many bytes are ready. */

/** ISA-L is three times as fast as zlib, and unlike libdeflate it can stop and go on. */
static size_t unpack_zlib(struct clew_unpacker *unpacker, size_t ready, size_t size)
{
	if (!unpacker->zlib) {
		unpacker->zlib = clew_reallocate(NULL, 1, sizeof(*unpacker->zlib));
		isal_inflate_init(unpacker->zlib);
		unpacker->zlib->crc_flag = ISAL_ZLIB;
	}
	struct inflate_state *stream = unpacker->zlib;
	for (size_t before = SIZE_MAX; ready < size && ready != before;) {
		before = ready;
		stream->next_in = (uint8_t *)unpacker->packed.data + unpacker->position;
		stream->avail_in = (uint32_t)CLEW_MIN(unpacker->packed.size - unpacker->position, INT32_MAX);
		stream->next_out = unpacker->output + ready;
		stream->avail_out = (uint32_t)CLEW_MIN(size - ready, INT32_MAX);
		if (isal_inflate(stream) != ISAL_DECOMP_OK)
			break;
		unpacker->position = (size_t)(stream->next_in - unpacker->packed.data);
		ready = (size_t)(stream->next_out - unpacker->output);
	}
	return ready;
}

static size_t unpack_zstd(struct clew_unpacker *unpacker, size_t ready, size_t size)
{
	if (!unpacker->zstd && !(unpacker->zstd = ZSTD_createDCtx()))
		clew_out_of_memory();
	ZSTD_inBuffer in = { unpacker->packed.data, unpacker->packed.size, unpacker->position };
	ZSTD_outBuffer out = { unpacker->output, size, ready };
	// It stops after each frame, and linkers that compress in parallel write many.
	while (!ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &out, &in)) && out.pos < size &&
	       in.pos < in.size)
		continue;
	unpacker->position = in.pos;
	return out.pos;
}

void clew_section_unpack(struct clew_section *section, size_t size)
{
	struct clew_unpacker *unpacker = section->unpacker;
	size_t ready = section->ready.size, wanted = size + CLEW_MIN(STEP, section->size - size);
	// The file chose this size, so a refusal is not fatal.
	if (!unpacker->output && !(unpacker->output = calloc(section->size, 1)))
		ready = 0;
	else if (unpacker->method == METHOD_ZSTD)
		ready = unpack_zstd(unpacker, ready, wanted);
	else
		ready = unpack_zlib(unpacker, ready, wanted);
	section->ready = (struct clew_bytes){ unpacker->output, ready };
	if (ready < wanted)
		section->size = ready;
	if (ready == section->size) {
		end_streams(unpacker);
		clew_release_pages(unpacker->packed);
	}
}
