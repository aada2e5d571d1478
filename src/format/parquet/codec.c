#include "format/parquet/codec.h"

#include "base/reader.h"
#include "format/zstd/strided.h"

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <pthread.h>
#include <snappy-c.h>
#include <zstd.h>

#define ZSTD_LEVEL 1
#define GZIP_LEVEL 3
#define BROTLI_LEVEL 2
/* At this level zstd hardly looks for matches. With Huffman coding of literals forced on, that suits random keys and
 * many numbers: about as small, and several times faster in both directions. */
#define ZSTD_ENTROPY_LEVEL (-1000)
#define ZSTD_LITERAL_MODE ZSTD_c_experimentalParam5
#define LEAST_DISTANCE 32          /* A decoder is slow to copy bytes that it has only just written. */
#define TRIAL_SIZE (4 * GREBE_KIB) /* A smaller page says too little about its column. */

typedef struct contexts {
    ZSTD_CCtx *zstd_in;
    ZSTD_DCtx *zstd_out;
    grebe_strided strided;
    struct libdeflate_compressor *gzip_in;
    struct libdeflate_decompressor *gzip_out;
} contexts;

static _Thread_local contexts own;
static pthread_key_t at_thread_exit;

static void free_contexts(void *argument) {
    contexts *c = argument;
    ZSTD_freeCCtx(c->zstd_in);
    ZSTD_freeDCtx(c->zstd_out);
    grebe_strided_free(&c->strided);
    libdeflate_free_compressor(c->gzip_in);
    libdeflate_free_decompressor(c->gzip_out);
    *c = (contexts){0};
}

static void make_key(void) { pthread_key_create(&at_thread_exit, free_contexts); }

static contexts *thread_contexts(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    pthread_setspecific(at_thread_exit, &own);
    return &own;
}

/* The compressors return the size, or 0 if memory ran out. */
static size_t zstd_by(grebe_zstd_way way, grebe_bytes raw, size_t stride, uint8_t *out, size_t room) {
    contexts *c = thread_contexts();
    if (way == GREBE_ZSTD_STRIDED)
        return grebe_strided_compress(&c->strided, raw, grebe_div_up(LEAST_DISTANCE, stride) * stride, out);
    if (c->zstd_in == NULL) c->zstd_in = ZSTD_createCCtx();
    if (c->zstd_in == NULL) return 0;
    bool huffman = way == GREBE_ZSTD_HUFFMAN;
    ZSTD_CCtx_reset(c->zstd_in, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(c->zstd_in, ZSTD_c_compressionLevel, huffman ? ZSTD_ENTROPY_LEVEL : ZSTD_LEVEL);
    if (huffman) ZSTD_CCtx_setParameter(c->zstd_in, ZSTD_LITERAL_MODE, 1);
    size_t size = ZSTD_compress2(c->zstd_in, out, room, raw.data, raw.size);
    return ZSTD_isError(size) ? 0 : size;
}

static size_t a_little_more(size_t size) { return size + size / 8; }

/* Takes the smaller of the quick ways for the pages to come, if it is nearly as good as searching. */
static size_t try_zstd_ways(grebe_bytes raw, size_t stride, grebe_codec_memory *memory, uint8_t *out, size_t room) {
    size_t huffman = zstd_by(GREBE_ZSTD_HUFFMAN, raw, stride, out, room);
    size_t strided = stride == 0 ? SIZE_MAX : zstd_by(GREBE_ZSTD_STRIDED, raw, stride, out, room);
    size_t quick = grebe_min(huffman, strided);
    size_t size = quick == 0 ? 0 : zstd_by(GREBE_ZSTD_SEARCHING, raw, stride, out, room);
    *memory = (grebe_codec_memory){.decided = true, .most_ratio = (double)a_little_more(quick) / (double)raw.size};
    if (quick <= a_little_more(size)) memory->way = quick == huffman ? GREBE_ZSTD_HUFFMAN : GREBE_ZSTD_STRIDED;
    return size;
}

static size_t compress_zstd(grebe_bytes raw, size_t stride, grebe_codec_memory *memory, uint8_t *out, size_t room) {
    if (stride > GREBE_ZSTD_MOST_DISTANCE) stride = 0;
    grebe_zstd_way way = stride == 0 && memory->way == GREBE_ZSTD_STRIDED ? GREBE_ZSTD_SEARCHING : memory->way;
    if (!memory->decided && raw.size >= TRIAL_SIZE) return try_zstd_ways(raw, stride, memory, out, room);
    size_t size = zstd_by(way, raw, stride, out, room);
    bool holds = way == GREBE_ZSTD_SEARCHING || (double)size <= memory->most_ratio * (double)raw.size;
    return holds || raw.size < TRIAL_SIZE ? size : try_zstd_ways(raw, stride, memory, out, room);
}

static size_t compress_gzip(grebe_bytes raw, uint8_t *out, size_t room) {
    contexts *c = thread_contexts();
    if (c->gzip_in == NULL) c->gzip_in = libdeflate_alloc_compressor(GZIP_LEVEL);
    return c->gzip_in == NULL ? 0 : libdeflate_gzip_compress(c->gzip_in, raw.data, raw.size, out, room);
}

grebe_status grebe_codec_compress(grebe_codec codec, grebe_bytes raw, size_t stride, grebe_codec_memory *memory,
                                  grebe_buf *out, grebe_error *err) {
    size_t room = raw.size + raw.size / 6 + GREBE_KIB; /* Snappy's worst case is the worst of all. */
    if (room > INT32_MAX) return grebe_fail(err, GREBE_UNSUPPORTED, "a row of %zu bytes is too large", raw.size);
    if (raw.size == 0) raw.data = (const uint8_t *)"";
    if (codec == GREBE_CODEC_NONE) {
        grebe_buf_bytes_append(out, raw);
        return grebe_buf_status(out, err);
    }
    if (!grebe_buf_reserve(out, room)) return grebe_fail_memory(err);
    uint8_t *at = out->data + out->size;
    size_t size = room;
    switch (codec) {
    case GREBE_CODEC_ZSTD: size = compress_zstd(raw, stride, memory, at, room); break;
    case GREBE_CODEC_GZIP: size = compress_gzip(raw, at, room); break;
    case GREBE_CODEC_SNAPPY:
        if (snappy_compress((const char *)raw.data, raw.size, (char *)at, &size) != SNAPPY_OK) size = 0;
        break;
    case GREBE_CODEC_BROTLI:
        if (!BrotliEncoderCompress(BROTLI_LEVEL, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, raw.size, raw.data, &size,
                                   at))
            size = 0;
        break;
    case GREBE_CODEC_LZ4_RAW:
        size = (size_t)LZ4_compress_default((const char *)raw.data, (char *)at, (int)raw.size, (int)room);
        break;
    default: return grebe_fail(err, GREBE_UNSUPPORTED, "cannot write codec %d", codec);
    }
    out->size += size;
    return size == 0 ? grebe_fail_memory(err) : GREBE_OK;
}

/* A page may hold several gzip members. */
static bool expand_gzip(struct libdeflate_decompressor *context, grebe_bytes packed, uint8_t *out, size_t size) {
    size_t made = 0;
    for (size_t used = 0; used < packed.size;) {
        size_t read = 0;
        size_t written = 0;
        if (libdeflate_gzip_decompress_ex(context, packed.data + used, packed.size - used, out + made, size - made,
                                          &read, &written) != LIBDEFLATE_SUCCESS)
            return false;
        used += read;
        made += written;
    }
    return made == size;
}

static bool expand_lz4(grebe_bytes packed, uint8_t *out, size_t size) {
    return LZ4_decompress_safe((const char *)packed.data, (char *)out, (int)packed.size, (int)size) == (int)size;
}

/* Hadoop puts both sizes before each block. */
static bool expand_framed_lz4(grebe_bytes packed, uint8_t *out, size_t size) {
    grebe_reader in = grebe_reader_of(packed);
    size_t made = 0;
    while (grebe_reader_left(&in) > 0) {
        size_t step = grebe_reader_u32be(&in);
        grebe_bytes block = grebe_reader_take(&in, grebe_reader_u32be(&in));
        if (in.failed || step > size - made || !expand_lz4(block, out + made, step)) return false;
        made += step;
    }
    return made == size;
}

/* From each format's longest match and the fewest bytes that spell it. Brotli's has no useful bound. */
bool grebe_codec_may_expand(grebe_codec codec, size_t packed_size, size_t size) {
    switch (codec) {
    case GREBE_CODEC_NONE: return size <= packed_size;
    case GREBE_CODEC_SNAPPY: return size / 22 <= packed_size;
    case GREBE_CODEC_LZ4_HADOOP:
    case GREBE_CODEC_LZ4_RAW: return size / 255 <= packed_size;
    case GREBE_CODEC_GZIP: return size / 1032 <= packed_size;
    case GREBE_CODEC_ZSTD: return size / 32768 <= packed_size;
    default: return true;
    }
}

grebe_status grebe_codec_expand(grebe_codec codec, grebe_bytes packed, uint8_t *out, size_t size, grebe_error *err) {
    if (size == 0) return GREBE_OK; /* Writers disagree on whether nothing is compressed. */
    contexts *c = thread_contexts();
    size_t made = size;
    bool whole = false;
    switch (codec) {
    case GREBE_CODEC_NONE:
        whole = packed.size == size;
        if (whole) memcpy(out, packed.data, size);
        break;
    case GREBE_CODEC_ZSTD:
        if (c->zstd_out == NULL) c->zstd_out = ZSTD_createDCtx();
        if (c->zstd_out == NULL) return grebe_fail_memory(err);
        whole = ZSTD_decompressDCtx(c->zstd_out, out, size, packed.data, packed.size) == size;
        break;
    case GREBE_CODEC_GZIP:
        if (c->gzip_out == NULL) c->gzip_out = libdeflate_alloc_decompressor();
        if (c->gzip_out == NULL) return grebe_fail_memory(err);
        whole = expand_gzip(c->gzip_out, packed, out, size);
        break;
    case GREBE_CODEC_SNAPPY:
        whole = snappy_uncompress((const char *)packed.data, packed.size, (char *)out, &made) == SNAPPY_OK;
        break;
    case GREBE_CODEC_BROTLI:
        whole = BrotliDecoderDecompress(packed.size, packed.data, &made, out) == BROTLI_DECODER_RESULT_SUCCESS;
        break;
    case GREBE_CODEC_LZ4_HADOOP: /* Some writers gave this name to bare blocks. */
        whole = expand_framed_lz4(packed, out, size) || expand_lz4(packed, out, size);
        break;
    case GREBE_CODEC_LZ4_RAW: whole = expand_lz4(packed, out, size); break;
    case GREBE_CODEC_LZO: return grebe_fail(err, GREBE_UNSUPPORTED, "LZO compression is not supported");
    default: return grebe_fail(err, GREBE_UNSUPPORTED, "compression codec %d is unknown", codec);
    }
    return whole && made == size ? GREBE_OK : grebe_fail(err, GREBE_CORRUPT, "its compressed data is damaged");
}
