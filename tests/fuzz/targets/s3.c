/* What an S3 store sends: a page of a listing, text in XML, and the content of a lease. */
#include "../fuzz.h"

#include "storage/s3/lease_record.h"
#include "storage/s3/listing.h"
#include "storage/s3/xml.h"

static grebe_status take_entry(void *page_size, grebe_path_entry entry, grebe_error *err) {
    (void)err;
    require(strlen(entry.name) < *(size_t *)page_size, "a name is longer than its page");
    return GREBE_OK;
}

/* Text that was decoded comes back the same once it is escaped. */
static void read_text(grebe_bytes content, bool is_url_encoded) {
    grebe_buf first = {0}, escaped = {0}, second = {0};
    const char *text = grebe_xml_text(content, is_url_encoded, &first);
    if (text != NULL) {
        grebe_xml_append_escaped(text, &escaped);
        const char *again = grebe_xml_text(grebe_buf_bytes(&escaped), false, &second);
        require(again != NULL && strcmp(text, again) == 0, "the text changed");
    }
    grebe_buf_free(&first);
    grebe_buf_free(&escaped);
    grebe_buf_free(&second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    grebe_bytes bytes = {data, size};
    grebe_buf next = {0};
    grebe_error err = {0};
    grebe_status st = grebe_s3_listing_read(bytes, "t/", take_entry, &size, &next, &err);
    require(st == GREBE_OK || st == GREBE_IO, err.message);
    grebe_buf_free(&next);
    read_text(grebe_xml_find(bytes, "Key"), false);
    read_text(grebe_xml_find(bytes, "Key"), true);
    grebe_lease_record lease;
    require(grebe_lease_record_read(bytes, &lease, &err) != GREBE_NO_MEMORY, err.message);
    grebe_lease_commit_free(&lease.commit);
    return 0;
}
