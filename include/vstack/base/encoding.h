/* From the bytes of a text file to UTF-8. */
#pragma once

#include "vstack/base/base.h"

struct vs_decoded {
    const char *text; /* without a final NUL; NULL if the bytes are not the UTF-16 that their mark announces */
    size_t size;
    char *copy; /* where `text` lies if it had to be converted, else NULL; the caller frees it */
};
/* Text is UTF-8 unless a byte order mark says UTF-16. The mark is dropped, and so is a last character of UTF-16 that
 * is cut short, so that the start of a stream can be decoded too. */
struct vs_decoded vs_decode_text(const char *bytes, size_t size);
