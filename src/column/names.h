/* Column names as people spell them, and as Avro allows them: ASCII letters, digits and _, with no digit first. */
#ifndef GREBE_COLUMN_NAMES_H
#define GREBE_COLUMN_NAMES_H

#include "column/field.h"

/* Appends the name under which a table stores `name`. Spaces around it go; any other ASCII character that Avro forbids
 * becomes _; one beyond ASCII becomes _u and its code point; and _ is put before a first digit. */
void grebe_name_write_storable(grebe_bytes name, grebe_buf *out);
/* Whether the two would be stored under one name, letter case aside. */
bool grebe_names_match(grebe_bytes a, grebe_bytes b);
/* The same for any two names that match. */
uint64_t grebe_name_hash(grebe_bytes name);
/* The index of the child of that exact name, or else of the first that matches; or SIZE_MAX. `parent` may be NULL. */
size_t grebe_name_find(const grebe_field *parent, grebe_bytes name);

/* The same child, or NULL. */
static inline const grebe_field *grebe_name_child(const grebe_field *parent, const char *name) {
    size_t index = grebe_name_find(parent, grebe_bytes_of(name));
    return parent == NULL || index == SIZE_MAX ? NULL : &parent->children[index];
}

#endif
