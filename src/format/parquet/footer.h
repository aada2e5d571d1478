/* An open Parquet file and what its footer says. Any number of threads may read one. */
#ifndef GREBE_FORMAT_PARQUET_FOOTER_H
#define GREBE_FORMAT_PARQUET_FOOTER_H

#include "format/parquet/codec.h"
#include "format/parquet/schema.h"

#define GREBE_PQ_MAGIC "PAR1"

typedef enum grebe_pq_encoding {
    GREBE_PQ_PLAIN = 0,
    GREBE_PQ_PLAIN_DICTIONARY = 2,
    GREBE_PQ_RLE = 3,
    GREBE_PQ_BIT_PACKED = 4,
    GREBE_PQ_DELTA_BINARY_PACKED = 5,
    GREBE_PQ_DELTA_LENGTH_BYTE_ARRAY = 6,
    GREBE_PQ_DELTA_BYTE_ARRAY = 7,
    GREBE_PQ_RLE_DICTIONARY = 8,
    GREBE_PQ_BYTE_STREAM_SPLIT = 9,
} grebe_pq_encoding;

enum { GREBE_PQ_DATA_PAGE = 0, GREBE_PQ_DICTIONARY_PAGE = 2, GREBE_PQ_DATA_PAGE_V2 = 3 };

static inline bool grebe_pq_uses_dictionary(grebe_pq_encoding encoding) {
    return encoding == GREBE_PQ_RLE_DICTIONARY || encoding == GREBE_PQ_PLAIN_DICTIONARY;
}

typedef struct grebe_pq_range {
    uint64_t offset, size;
} grebe_pq_range;

/* One leaf's pages in one row group. */
typedef struct grebe_pq_stored {
    grebe_pq_range pages, offset_index, column_index; /* An absent index has size 0. */
    uint64_t raw_size, slots, nulls;
    grebe_codec codec;
    /* From the encoding counts, if there are any: the data pages that use the dictionary, and the others. */
    uint32_t indexed_pages, other_pages;
    grebe_pq_encoding other_encoding;
    const uint32_t *checksums; /* From the seal of a file of our own, else NULL. */
} grebe_pq_stored;

typedef struct grebe_pq_group {
    uint64_t first_row, rows;
    uint64_t size;           /* Of its pages. */
    grebe_pq_stored *chunks; /* One for each leaf. */
} grebe_pq_group;

typedef struct grebe_pq_file {
    grebe_file *file;
    grebe_pq_schema schema;
    grebe_pq_group *groups;
    size_t group_count;
    uint64_t rows;
    grebe_buf checksums;
    grebe_buf entries; /* Of the key-value metadata. */
} grebe_pq_file;

/* Large values of the key-value metadata are not read. */
grebe_status grebe_pq_open(const char *path, grebe_pq_file **file, grebe_error *err);
/* Takes `source`, closing it on failure too. */
grebe_status grebe_pq_open_file(grebe_file *source, grebe_pq_file **file, grebe_error *err);
void grebe_pq_close(grebe_pq_file *file);

/* Replaces the contents of `value` with an entry of the key-value metadata, or with nothing. `found` may be NULL. */
grebe_status grebe_pq_entry_read(const grebe_pq_file *file, const char *name, grebe_buf *value, bool *found,
                                 grebe_error *err);
/* The row group that holds a row of the file. */
size_t grebe_pq_group_of(const grebe_pq_file *file, uint64_t row);

#endif
