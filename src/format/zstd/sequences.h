/* The sequences section of a zstd block (RFC 8878, 3.1.1.3.2), for matches that all reach back one distance. */
#ifndef GREBE_FORMAT_ZSTD_SEQUENCES_H
#define GREBE_FORMAT_ZSTD_SEQUENCES_H

#include <stddef.h>
#include <stdint.h>

#define GREBE_ZSTD_BLOCK_SIZE ((size_t)1 << 17)
#define GREBE_ZSTD_LEAST_MATCH 4
#define GREBE_ZSTD_MOST_DISTANCE 1024
/* No match touches the one before it. */
#define GREBE_ZSTD_MOST_MATCHES (GREBE_ZSTD_BLOCK_SIZE / (GREBE_ZSTD_LEAST_MATCH + 1) + 1)
/* More than the section takes, besides eight bytes for each match. */
#define GREBE_ZSTD_SECTION_OVERHEAD 512

typedef struct grebe_zstd_coder grebe_zstd_coder;

/* Working memory, to be released with free(). NULL if there is none. */
grebe_zstd_coder *grebe_zstd_coder_new(void);

/* `edges` has 0, and then the start and the end of each of `count` matches within their block. There is at least one.
 * Returns the end of what it wrote. */
uint8_t *grebe_zstd_put_sequences(grebe_zstd_coder *coder, const uint32_t *edges, size_t count, uint32_t distance,
                                  uint8_t *out);

#endif
