#ifndef GREBE_WRITE_WRITE_H
#define GREBE_WRITE_WRITE_H

#include "write/work.h"

/* Applies all of `input`, which is not bound yet, as one commit or none. `work` is open. `report` gets the JSON of
 * docs/commands.md but for the seconds, or NULL if there was no memory left for it. */
grebe_status grebe_write(grebe_work *work, grebe_operation operation, grebe_input *input, json_t **report,
                         grebe_error *err);

/* For the tasks of a crew: sets the operation and what the options make of it; fits and stages `work->input`. */
void grebe_write_choose(grebe_work *work, grebe_operation operation);
grebe_status grebe_write_take_input(grebe_work *work, grebe_error *err);

#endif
