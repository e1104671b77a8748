/* Byte order marks and UTF-16. Not iconv, whose UTF-16 needs files that the static build lacks. */
#include "vstack/base/encoding.h"

#include <string.h>
#include <unistd.h>
#include <unistr.h>

struct vs_decoded vs_decode_text(const char *bytes, size_t size)
{
    struct vs_decoded decoded = {bytes, size, NULL};
    uint16_t mark = 0;
    memcpy(&mark, bytes, size < sizeof mark ? 0 : sizeof mark);
    if (mark == 0xfeff || mark == 0xfffe) {
        /* No text has a NUL, so there is no need to go on after the first. */
        size_t count = VS_MIN(size / sizeof mark, u16_strnlen((const void *)bytes, size / sizeof mark) + 1);
        VS_AUTOFREE uint16_t *units = vs_calloc(count, sizeof *units);
        if (mark == 0xfeff)
            memcpy(units, bytes, count * sizeof *units);
        else
            swab(bytes, units, (ssize_t)(count * sizeof *units));
        count -= (units[count - 1] & 0xfc00) == 0xd800; /* the first half of a surrogate pair */
        decoded.text = decoded.copy = (char *)u16_to_u8(units, count, NULL, &decoded.size);
    }
    for (; decoded.text && decoded.size >= 3 && memcmp(decoded.text, "\ufeff", 3) == 0; decoded.size -= 3)
        decoded.text += 3;
    return decoded;
}
