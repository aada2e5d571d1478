/* Cutting an Arrow stream short. */
#ifndef GREBE_CLI_STREAMS_H
#define GREBE_CLI_STREAMS_H

#include <grebe/grebe.h>

/* Makes `stream` end after `limit` rows. Releases it on failure. */
grebe_status streams_cut_short(struct ArrowArrayStream *stream, uint64_t limit, grebe_error *err);

#endif
