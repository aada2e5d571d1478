/* Parquet's compression codecs. Each thread keeps its own working memory. */
#ifndef GREBE_FORMAT_PARQUET_CODEC_H
#define GREBE_FORMAT_PARQUET_CODEC_H

#include "base/buf.h"

typedef enum grebe_codec {
    GREBE_CODEC_NONE,
    GREBE_CODEC_SNAPPY,
    GREBE_CODEC_GZIP,
    GREBE_CODEC_LZO, /* Refused. */
    GREBE_CODEC_BROTLI,
    GREBE_CODEC_LZ4_HADOOP, /* Read only. */
    GREBE_CODEC_ZSTD,
    GREBE_CODEC_LZ4_RAW,
} grebe_codec;

/* Ways to make zstd frames. All but the first are several times faster than it, and suit only some columns. */
typedef enum grebe_zstd_way { GREBE_ZSTD_SEARCHING, GREBE_ZSTD_HUFFMAN, GREBE_ZSTD_STRIDED } grebe_zstd_way;

/* What a column's earlier pages showed about it. Start from zero. */
typedef struct grebe_codec_memory {
    bool decided;
    grebe_zstd_way way;
    double most_ratio; /* A page that a quick way leaves larger than this has the ways tried again. */
} grebe_codec_memory;

/* Appends the compressed form of `raw`. `stride` is the usual size of its values, or 0 if they have none. */
grebe_status grebe_codec_compress(grebe_codec codec, grebe_bytes raw, size_t stride, grebe_codec_memory *memory,
                                  grebe_buf *out, grebe_error *err);
/* Fills exactly `size` bytes. */
grebe_status grebe_codec_expand(grebe_codec codec, grebe_bytes packed, uint8_t *out, size_t size, grebe_error *err);
/* Whether so few bytes can become so many, to be asked before finding room for them. */
bool grebe_codec_may_expand(grebe_codec codec, size_t packed_size, size_t size);

#endif
