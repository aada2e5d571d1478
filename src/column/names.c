#include "column/names.h"

#include "base/utf8.h"
#include "column/number.h"
#include "column/style.h"

/* Yields the storable form of a name, a character at a time. */
typedef struct speller {
    grebe_bytes rest;
    char waiting[8]; /* Last first. */
    size_t waiting_count;
} speller;

static speller speller_of(grebe_bytes name) {
    speller s = {.rest = grebe_style_trim(name)};
    if (s.rest.size == 0 || grebe_is_digit(s.rest.data[0])) s.waiting[s.waiting_count++] = '_';
    return s;
}

/* 0 at the end. */
static char next_character(speller *s) {
    if (s->waiting_count > 0) return s->waiting[--s->waiting_count];
    if (s->rest.size == 0) return '\0';
    uint32_t code = 0;
    size_t length = grebe_utf8_decode(s->rest.data, s->rest.size, &code);
    if (length == 0) code = s->rest.data[length++];
    s->rest = (grebe_bytes){s->rest.data + length, s->rest.size - length};
    if (code < 0x80) return (char)(grebe_is_digit((uint8_t)code) || grebe_is_letter((uint8_t)code) ? code : '_');
    for (; code > 0 || s->waiting_count < 4; code /= 16) s->waiting[s->waiting_count++] = "0123456789ABCDEF"[code % 16];
    s->waiting[s->waiting_count++] = 'u';
    return '_';
}

void grebe_name_write_storable(grebe_bytes name, grebe_buf *out) {
    speller s = speller_of(name);
    for (char c = next_character(&s); c != '\0'; c = next_character(&s)) grebe_buf_byte(out, (uint8_t)c);
}

bool grebe_names_match(grebe_bytes a, grebe_bytes b) {
    speller first = speller_of(a);
    speller second = speller_of(b);
    for (;;) {
        char c = next_character(&first);
        if ((c | 0x20) != (next_character(&second) | 0x20)) return false;
        if (c == '\0') return true;
    }
}

uint64_t grebe_name_hash(grebe_bytes name) {
    speller s = speller_of(name);
    uint64_t hash = 0;
    for (char c = next_character(&s); c != '\0'; c = next_character(&s))
        hash = (hash ^ (uint8_t)(c | 0x20)) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

size_t grebe_name_find(const grebe_field *parent, grebe_bytes name) {
    if (parent == NULL) return SIZE_MAX;
    size_t exact = grebe_field_search(parent, name, grebe_bytes_equal);
    return exact != SIZE_MAX ? exact : grebe_field_search(parent, name, grebe_names_match);
}
