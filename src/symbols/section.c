#include "symbols/section.h"

#define ZLIB_CONST
#include <libdeflate.h>
#include <string.h>
#include <zlib.h>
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
	STEP = 16 << 10,
	/** zlib can stop and go on. libdeflate cannot, but it is three times as fast. */
	STREAMED_FRACTION = 16,
	ZDEBUG_MAGIC = 0x42494c5a, /**< "ZLIB" */
};

struct clew_unpacker {
	enum method method;
	struct clew_bytes packed;
	uint8_t *output;
	z_stream zlib;
	ZSTD_DCtx *zstd;
	size_t zstd_position;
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
	inflateEnd(&unpacker->zlib);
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

static size_t inflate_start(struct clew_unpacker *unpacker, size_t ready, size_t size)
{
	z_stream *stream = &unpacker->zlib;
	if (!ready) {
		stream->next_in = unpacker->packed.data;
		stream->avail_in = (uInt)CLEW_MIN(unpacker->packed.size, UINT32_MAX);
		if (inflateInit(stream) != Z_OK)
			return 0;
	}
	stream->next_out = unpacker->output + ready;
	stream->avail_out = (uInt)(size - ready);
	inflate(stream, Z_NO_FLUSH);
	return (size_t)(stream->next_out - unpacker->output);
}

static size_t inflate_whole(struct clew_unpacker *unpacker, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	if (!decompressor)
		clew_out_of_memory();
	enum libdeflate_result result = libdeflate_zlib_decompress(
		decompressor, unpacker->packed.data, unpacker->packed.size, unpacker->output, size, NULL);
	libdeflate_free_decompressor(decompressor);
	return result == LIBDEFLATE_SUCCESS ? size : 0;
}

static size_t unpack_zstd(struct clew_unpacker *unpacker, size_t ready, size_t size)
{
	if (!unpacker->zstd && !(unpacker->zstd = ZSTD_createDCtx()))
		clew_out_of_memory();
	ZSTD_inBuffer in = { unpacker->packed.data, unpacker->packed.size, unpacker->zstd_position };
	ZSTD_outBuffer out = { unpacker->output, size, ready };
	// It stops after each frame, and linkers that compress in parallel write many.
	while (!ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &out, &in)) && out.pos < size &&
	       in.pos < in.size)
		continue;
	unpacker->zstd_position = in.pos;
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
	else if (wanted <= section->size / STREAMED_FRACTION)
		ready = inflate_start(unpacker, ready, wanted);
	else
		ready = inflate_whole(unpacker, section->size);
	section->ready = (struct clew_bytes){ unpacker->output, ready };
	if (ready < wanted)
		section->size = ready;
	if (ready == section->size) {
		end_streams(unpacker);
		clew_release_pages(unpacker->packed);
	}
}
