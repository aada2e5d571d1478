#include "storage/s3/xml.h"

#include "base/utf8.h"

#include <ctype.h>
#include <stdio.h>

static const struct {
    char character;
    const char *name;
} entities[] = {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\'', "&apos;"}};

static const uint8_t *search(const uint8_t *from, const uint8_t *end, const char *text) {
    return from < end ? memmem(from, (size_t)(end - from), text, strlen(text)) : NULL;
}

bool grebe_xml_next(grebe_bytes *rest, const char *name, grebe_bytes *content) {
    if (rest->size == 0) return false;
    char opening[64];
    char closing[64];
    snprintf(opening, sizeof opening, "<%s", name);
    snprintf(closing, sizeof closing, "</%s>", name);
    const uint8_t *end = rest->data + rest->size;
    const uint8_t *at = rest->data;
    do {
        if ((at = search(at, end, opening)) == NULL || (at += strlen(opening)) == end) return false;
    } while (*at != '>' && *at != '/' && !isspace(*at));
    if ((at = search(at, end, ">")) == NULL) return false;
    bool is_empty = at[-1] == '/';
    at++;
    const uint8_t *close = is_empty ? at : search(at, end, closing);
    if (close == NULL) return false;
    *content = (grebe_bytes){at, (size_t)(close - at)};
    rest->data = is_empty ? close : close + strlen(closing);
    rest->size = (size_t)(end - rest->data);
    return true;
}

grebe_bytes grebe_xml_find(grebe_bytes text, const char *name) {
    grebe_bytes content = {0};
    grebe_xml_next(&text, name, &content);
    return content;
}

/* Returns the length of the reference that starts `text`, or 0. */
static size_t append_reference(grebe_bytes text, grebe_buf *out) {
    char reference[12] = "";
    memcpy(reference, text.data, grebe_min(text.size, sizeof reference - 1));
    for (size_t i = 0; i < GREBE_COUNT(entities); i++) {
        if (!grebe_starts_with(reference, entities[i].name)) continue;
        grebe_buf_byte(out, (uint8_t)entities[i].character);
        return strlen(entities[i].name);
    }
    bool is_hex = reference[2] == 'x';
    char *end = NULL;
    unsigned long code = strtoul(reference + 2 + is_hex, &end, is_hex ? 16 : 10);
    if (reference[1] != '#' || *end != ';' || code > 0x10ffff) return 0;
    grebe_utf8_append(out, (uint32_t)code);
    return (size_t)(end + 1 - reference);
}

static bool decode_url(grebe_buf *text) {
    size_t used = 0;
    for (size_t i = 0; i < text->size; i++) {
        uint8_t c = text->data[i] == '+' ? ' ' : text->data[i];
        if (c == '%') {
            if (i + 2 >= text->size || !isxdigit(text->data[i + 1]) || !isxdigit(text->data[i + 2])) return false;
            c = (uint8_t)strtoul((const char[]){(char)text->data[i + 1], (char)text->data[i + 2], 0}, NULL, 16);
            i += 2;
        }
        text->data[used++] = c;
    }
    text->size = used;
    return true;
}

const char *grebe_xml_text(grebe_bytes content, bool is_url_encoded, grebe_buf *out) {
    out->size = 0;
    for (size_t i = 0, step = 1; i < content.size; i += step, step = 1) {
        if (content.data[i] != '&')
            grebe_buf_byte(out, content.data[i]);
        else if ((step = append_reference((grebe_bytes){content.data + i, content.size - i}, out)) == 0)
            return NULL;
    }
    const char *text = is_url_encoded && !decode_url(out) ? NULL : grebe_buf_cstr(out);
    return text != NULL && strlen(text) == out->size ? text : NULL;
}

void grebe_xml_append_escaped(const char *text, grebe_buf *out) {
    for (; *text != '\0'; text++) {
        if ((uint8_t)*text < ' ' || strchr("&<>", *text) != NULL)
            grebe_buf_printf(out, "&#%d;", *text);
        else
            grebe_buf_byte(out, (uint8_t)*text);
    }
}
