#include "io/decoder.h"

#define ZLIB_CONST
#include <errno.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <limits.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/reader.h"

enum {
	LONGEST_SIGNATURE = 5,
	XZ_MEMORY_LIMIT = 1 << 28,

	ZIP_HEADER_SIZE = 30,
	ZIP_STORED = 0,
	ZIP_ENCRYPTED = 1,
	ZIP_SIZES_FOLLOW = 8,
	ZIP_LONGEST_TRAILER = 24,
};

static const char gzip_signature[] = "\x1f\x8b", zip_entry_signature[] = "PK\3\4";

/** One call of a library: each side is advanced past what was used. */
struct transfer {
	struct clew_bytes from;
	uint8_t *to;
	size_t room;
};

struct encoding {
	const char *name, *signature;
	struct clew_error *(*start)(struct clew_decoder *decoder);
	struct clew_error *(*step)(struct clew_decoder *decoder, struct transfer *transfer);
};

struct clew_decoder {
	const struct encoding *encoding;
	struct clew_input *source;
	bool may_end; /**< The source can end here without being cut short. */
	struct gzip *gzip;
	z_stream zlib;
	ZSTD_DCtx *zstd;
	lzma_stream xz;
	LZ4F_dctx *lz4;
	iconv_t iconv;
	struct {
		bool is_stored, has_trailer;
		uint32_t stored_left, expected_crc, crc;
	} zip;
};

static void advance(struct transfer *transfer, size_t used, size_t made)
{
	transfer->from.data += used;
	transfer->from.size -= used;
	transfer->to += made;
	transfer->room -= made;
}

/* ISA-L inflates three times as fast as zlib, but reads up to 8 bytes ahead. Only gzip's trailer allows for
 * that. */
struct gzip {
	struct inflate_state state;
	struct isal_gzip_header header;
	bool has_header;
};

static void start_gzip_member(struct gzip *gzip)
{
	isal_inflate_init(&gzip->state);
	isal_gzip_header_init(&gzip->header);
	gzip->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
	gzip->has_header = false;
}

static struct clew_error *start_gzip(struct clew_decoder *decoder)
{
	start_gzip_member(decoder->gzip = CLEW_NEW(struct gzip));
	return NULL;
}

static struct clew_error *step_gzip(struct clew_decoder *decoder, struct transfer *transfer)
{
	struct gzip *gzip = decoder->gzip;
	if (decoder->may_end && !transfer->from.size)
		return NULL;
	if (decoder->may_end && !clew_bytes_start_with(transfer->from, gzip_signature))
		return clew_error_new("other bytes follow the compressed ones");
	if (decoder->may_end)
		start_gzip_member(gzip);
	struct inflate_state *state = &gzip->state;
	state->next_in = (uint8_t *)transfer->from.data;
	state->avail_in = (uint32_t)CLEW_MIN(transfer->from.size, UINT32_MAX);
	state->next_out = transfer->to;
	state->avail_out = (uint32_t)CLEW_MIN(transfer->room, UINT32_MAX);
	int result = gzip->has_header ? ISAL_DECOMP_OK : isal_read_gzip_header(state, &gzip->header);
	gzip->has_header = result == ISAL_DECOMP_OK;
	if (gzip->has_header)
		result = isal_inflate(state);
	advance(transfer, (size_t)(state->next_in - transfer->from.data),
		(size_t)(state->next_out - transfer->to));
	decoder->may_end = state->block_state == ISAL_BLOCK_FINISH;
	if (result >= 0)
		return NULL;
	return clew_error_new(result == ISAL_INCORRECT_CHECKSUM ? "its checksum is wrong"
								: "the data is damaged");
}

static struct clew_error *step_zlib(struct clew_decoder *decoder, struct transfer *transfer)
{
	z_stream *stream = &decoder->zlib;
	stream->next_in = transfer->from.data;
	stream->avail_in = (uInt)CLEW_MIN(transfer->from.size, UINT_MAX);
	stream->next_out = transfer->to;
	stream->avail_out = (uInt)CLEW_MIN(transfer->room, UINT_MAX);
	int result = inflate(stream, Z_NO_FLUSH);
	advance(transfer, (size_t)(stream->next_in - transfer->from.data),
		(size_t)(stream->next_out - transfer->to));
	decoder->may_end = result == Z_STREAM_END;
	if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
		return NULL;
	return clew_error_new("%s", stream->msg ? stream->msg : zError(result));
}

static struct clew_error *start_zip(struct clew_decoder *decoder)
{
	struct clew_reader r = clew_reader_at(clew_input_take(decoder->source, ZIP_HEADER_SIZE), 0);
	clew_read_bytes(&r, strlen(zip_entry_signature) + sizeof(uint16_t)); // And the version.
	uint16_t flags = clew_read_u16(&r), method = clew_read_u16(&r);
	clew_read_u32(&r); // The date.
	decoder->zip.expected_crc = clew_read_u32(&r);
	decoder->zip.stored_left = clew_read_u32(&r);
	clew_read_u32(&r); // The size when decoded.
	size_t name_size = clew_read_u16(&r), extra_size = clew_read_u16(&r);
	clew_input_take(decoder->source, name_size + extra_size);
	decoder->zip.is_stored = method == ZIP_STORED;
	decoder->zip.has_trailer = flags & ZIP_SIZES_FOLLOW;
	bool has_known_end = method == Z_DEFLATED || (decoder->zip.is_stored && !decoder->zip.has_trailer);
	if (r.failed || flags & ZIP_ENCRYPTED || !has_known_end)
		return clew_error_new("its first member is encrypted or not deflated; unzip it first");
	if (inflateInit2(&decoder->zlib, -MAX_WBITS) != Z_OK)
		clew_out_of_memory();
	return NULL;
}

static struct clew_error *check_zip_end(struct clew_decoder *decoder, struct clew_bytes rest)
{
	size_t reach = CLEW_MIN(rest.size, ZIP_LONGEST_TRAILER + strlen(zip_entry_signature));
	if (memmem(rest.data, reach, zip_entry_signature, strlen(zip_entry_signature)))
		return clew_error_new("it has several members; unzip it and name the ones to read");
	// A trailer has the checksum first or after a signature.
	uint32_t crc = decoder->zip.crc;
	bool matches = decoder->zip.has_trailer ? memmem(rest.data, reach, &crc, sizeof(crc)) != NULL
						: crc == decoder->zip.expected_crc;
	return matches ? NULL : clew_error_new("its checksum is wrong");
}

static struct clew_error *step_zip(struct clew_decoder *decoder, struct transfer *transfer)
{
	if (decoder->may_end) {
		struct clew_bytes rest =
			clew_input_peek(decoder->source, ZIP_LONGEST_TRAILER + LONGEST_SIGNATURE);
		return check_zip_end(decoder, rest);
	}
	const uint8_t *start = transfer->to;
	if (decoder->zip.is_stored) {
		size_t size =
			CLEW_MIN(CLEW_MIN(transfer->from.size, transfer->room), decoder->zip.stored_left);
		memcpy(transfer->to, transfer->from.data, size);
		advance(transfer, size, size);
		decoder->zip.stored_left -= (uint32_t)size;
		decoder->may_end = !decoder->zip.stored_left;
	} else {
		CLEW_TRY(step_zlib(decoder, transfer));
	}
	decoder->zip.crc = (uint32_t)crc32_z(decoder->zip.crc, start, (size_t)(transfer->to - start));
	return NULL;
}

static struct clew_error *start_zstd(struct clew_decoder *decoder)
{
	if (!(decoder->zstd = ZSTD_createDCtx()))
		clew_out_of_memory();
	return NULL;
}

static struct clew_error *step_zstd(struct clew_decoder *decoder, struct transfer *transfer)
{
	ZSTD_inBuffer in = { transfer->from.data, transfer->from.size, 0 };
	ZSTD_outBuffer out = { transfer->to, transfer->room, 0 };
	size_t wanted = ZSTD_decompressStream(decoder->zstd, &out, &in);
	if (ZSTD_isError(wanted))
		return clew_error_new("%s", ZSTD_getErrorName(wanted));
	if (in.pos || out.pos)
		decoder->may_end = !wanted;
	advance(transfer, in.pos, out.pos);
	return NULL;
}

static struct clew_error *start_xz(struct clew_decoder *decoder)
{
	if (lzma_stream_decoder(&decoder->xz, XZ_MEMORY_LIMIT, 0) != LZMA_OK)
		clew_out_of_memory();
	return NULL;
}

static struct clew_error *step_xz(struct clew_decoder *decoder, struct transfer *transfer)
{
	if (decoder->may_end && transfer->from.size)
		CLEW_TRY(start_xz(decoder));
	lzma_stream *stream = &decoder->xz;
	stream->next_in = transfer->from.data;
	stream->avail_in = transfer->from.size;
	stream->next_out = transfer->to;
	stream->avail_out = transfer->room;
	lzma_ret result = lzma_code(stream, LZMA_RUN);
	advance(transfer, transfer->from.size - stream->avail_in, transfer->room - stream->avail_out);
	decoder->may_end = result == LZMA_STREAM_END;
	if (result == LZMA_OK || result == LZMA_STREAM_END || result == LZMA_BUF_ERROR)
		return NULL;
	return clew_error_new(result == LZMA_MEMLIMIT_ERROR ? "it needs too much memory"
							    : "the data is damaged");
}

static struct clew_error *start_lz4(struct clew_decoder *decoder)
{
	if (LZ4F_isError(LZ4F_createDecompressionContext(&decoder->lz4, LZ4F_VERSION)))
		clew_out_of_memory();
	return NULL;
}

static struct clew_error *step_lz4(struct clew_decoder *decoder, struct transfer *transfer)
{
	size_t used = transfer->from.size, made = transfer->room;
	size_t wanted = LZ4F_decompress(decoder->lz4, transfer->to, &made, transfer->from.data, &used, NULL);
	if (LZ4F_isError(wanted))
		return clew_error_new("the data is damaged (%s)", LZ4F_getErrorName(wanted));
	if (used || made)
		decoder->may_end = !wanted;
	advance(transfer, used, made);
	return NULL;
}

static struct clew_error *start_utf16(struct clew_decoder *decoder)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if (converter == (iconv_t)-1)
		return clew_error_os(errno, "loading the converter");
	decoder->iconv = converter;
	return NULL;
}

static struct clew_error *step_utf16(struct clew_decoder *decoder, struct transfer *transfer)
{
	size_t result = iconv(decoder->iconv, (char **)&transfer->from.data, &transfer->from.size,
			      (char **)&transfer->to, &transfer->room);
	decoder->may_end = !transfer->from.size;
	return result == (size_t)-1 && errno == EILSEQ ? clew_error_new("half of a surrogate pair") : NULL;
}

static const struct encoding encodings[] = {
	{ "gzip", gzip_signature, start_gzip, step_gzip },
	{ "zstd", "\x28\xb5\x2f\xfd", start_zstd, step_zstd },
	{ "zstd", "\x50\x2a\x4d\x18", start_zstd, step_zstd }, // pzstd starts with a skippable frame.
	{ "xz", "\3757zXZ", start_xz, step_xz },
	{ "lz4", "\x04\x22\x4d\x18", start_lz4, step_lz4 },
	{ "zip", zip_entry_signature, start_zip, step_zip },
	{ "UTF-16", "\xff\xfe", start_utf16, step_utf16 },
	{ "UTF-16", "\xfe\xff", start_utf16, step_utf16 },
};

struct clew_decoder *clew_decoder_create(struct clew_input *source)
{
	struct clew_bytes head = clew_input_peek(source, LONGEST_SIGNATURE);
	for (const struct encoding *encoding = encodings; encoding < encodings + CLEW_COUNT(encodings);
	     encoding++) {
		if (!clew_bytes_start_with(head, encoding->signature))
			continue;
		struct clew_decoder *decoder = CLEW_NEW(struct clew_decoder);
		decoder->encoding = encoding;
		decoder->source = source;
		struct clew_error *error =
			clew_error_wrap(encoding->start(decoder), "decoding %s", encoding->name);
		if (error)
			clew_input_fail(source, error);
		return decoder;
	}
	return NULL;
}

void clew_decoder_fill(struct clew_decoder *decoder, struct clew_input *input)
{
	struct clew_input *source = decoder->source;
	struct clew_bytes from = clew_input_peek(source, LONGEST_SIGNATURE);
	size_t room = input->window.capacity - input->window.count;
	struct transfer transfer = { from, input->window.items + input->window.count, room };
	if (source->error)
		input->error = CLEW_TAKE(source->error);
	else
		input->error = clew_error_wrap(decoder->encoding->step(decoder, &transfer),
					       "decoding %s near offset %ju", decoder->encoding->name,
					       (uintmax_t)source->offset);
	clew_input_skip(source, from.size - transfer.from.size);
	input->window.count += room - transfer.room;
	input->has_ended = input->error || (transfer.from.size == from.size && transfer.room == room);
	input->is_cut = input->has_ended && (!decoder->may_end || source->is_cut);
}

void clew_decoder_destroy(struct clew_decoder *decoder)
{
	if (!decoder)
		return;
	clew_input_destroy(decoder->source);
	free(decoder->gzip);
	inflateEnd(&decoder->zlib);
	ZSTD_freeDCtx(decoder->zstd);
	lzma_end(&decoder->xz);
	LZ4F_freeDecompressionContext(decoder->lz4);
	if (decoder->iconv)
		iconv_close(decoder->iconv);
	free(decoder);
}
