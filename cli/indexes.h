/* The commands that check and mend indexes. */
#ifndef GREBE_CLI_INDEXES_H
#define GREBE_CLI_INDEXES_H

#include "commands.h"

#include <jansson.h>

enum { MOST_LISTED = 10 };

/* NULL for an index that stores nothing. */
const char *meaning_of_mark(const json_t *report);
/* An object's partition and file id. */
void print_place(const json_t *place);
/* Says so if `list` has more than MOST_LISTED items. */
void print_rest(const json_t *list);

grebe_status run_index_verify(const invocation *call, grebe_error *err);
grebe_status run_index_repair(const invocation *call, grebe_error *err);
grebe_status run_index_rebuild(const invocation *call, grebe_error *err);
grebe_status run_index_check(const invocation *call, grebe_error *err);

#endif
