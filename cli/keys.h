/* Record keys as an Arrow stream. The Python package uses this too. */
#ifndef GREBE_CLI_KEYS_H
#define GREBE_CLI_KEYS_H

#include <grebe/grebe.h>

/* Copies the keys into one column, `_hoodie_record_key`. Without `sizes`, each ends at a zero byte. False if memory
 * ran out. */
bool keys_to_stream(const char *const *keys, const size_t *sizes, size_t count, struct ArrowArrayStream *stream);

#endif
