/* Pointers by name, which also keeps them in order of arrival. Zero-initialise. */
#ifndef GREBE_BASE_MAP_H
#define GREBE_BASE_MAP_H

#include "base/buf.h"

typedef struct grebe_map {
    grebe_buf names, entries, table;
} grebe_map;

typedef struct grebe_map_entry {
    size_t name_at, name_size;
    void *value;
} grebe_map_entry;

/* A name's place in the order, or SIZE_MAX. */
size_t grebe_map_find(const grebe_map *map, grebe_bytes name);
/* NULL if the name is absent. */
void *grebe_map_get(const grebe_map *map, grebe_bytes name);
/* Copies a new name. A NULL value makes the name absent, though it keeps its place in the order. */
grebe_status grebe_map_add(grebe_map *map, grebe_bytes name, void *value, grebe_error *err);
/* Leaves the values to the caller. */
void grebe_map_free(grebe_map *map);

static inline grebe_bytes grebe_map_name(const grebe_map *map, size_t i) {
    const grebe_map_entry *entry = &GREBE_ITEMS(map->entries, const grebe_map_entry)[i];
    return (grebe_bytes){map->names.data + entry->name_at, entry->name_size};
}

static inline size_t grebe_map_count(const grebe_map *map) { return GREBE_LENGTH(map->entries, grebe_map_entry); }
static inline void *grebe_map_at(const grebe_map *map, size_t i) {
    return GREBE_ITEMS(map->entries, grebe_map_entry)[i].value;
}

#endif
