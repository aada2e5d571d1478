/* As much XML as S3's replies need: elements found by name, none of which lies within another of its name. */
#ifndef GREBE_STORAGE_S3_XML_H
#define GREBE_STORAGE_S3_XML_H

#include "base/buf.h"

/* Finds the content of the next whole element of that name, and moves `rest` past it. */
bool grebe_xml_next(grebe_bytes *rest, const char *name, grebe_bytes *content);
/* The content of the first one, or nothing. */
grebe_bytes grebe_xml_find(grebe_bytes text, const char *name);
static inline bool grebe_xml_has(grebe_bytes text, const char *name) {
    return grebe_xml_next(&text, name, &(grebe_bytes){0});
}

/* Replaces the contents of `out` with the text that `content` stands for, and returns that. With `is_url_encoded`, it
 * is also decoded as a form's value. NULL if it is malformed or has a zero byte, or if `out` has failed. */
const char *grebe_xml_text(grebe_bytes content, bool is_url_encoded, grebe_buf *out);
void grebe_xml_append_escaped(const char *text, grebe_buf *out);

#endif
