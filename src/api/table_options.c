#include "api/table.h"

grebe_status grebe_table_set_options(grebe_table *table, const grebe_options *options, grebe_error *err) {
    grebe_options copy;
    grebe_status st = grebe_options_copy(options, &copy, err);
    if (st == GREBE_OK) st = grebe_options_add_index(&copy, &grebe_memory_index, &table->memory, err);
    grebe_options_clear(st == GREBE_OK ? &table->options : &copy);
    if (st == GREBE_OK) table->options = copy;
    return st;
}
