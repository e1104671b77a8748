/* Names and sizes as all formats word them. */
#include "vstack/format/format.h"

#include <stdio.h>
#include <string.h>

struct vs_phrase vs_phrase_bytes(int64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1000 && unit + 1 < VS_COUNT(units); unit++)
        amount /= 1024;
    struct vs_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
    return phrase;
}

void vs_out_location(struct vs_out *out, const struct vs_location *location, enum vs_escape mode)
{
    if (location->function) {
        vs_out_escaped(out, location->function, mode);
    } else if (location->module) {
        vs_out_escaped(out, vs_basename(location->module), mode);
        vs_out_char(out, '+');
        vs_out_hex(out, location->offset);
    } else {
        vs_out_text(out, "??");
    }
}

const char *vs_state_word(const struct vs_thread *thread)
{
    static const char letters[] = "RSDTtZXIP";
    static const char *const words[] = {
        "running", "asleep", "uninterruptible", "stopped", "stopped by a tracer", "zombie", "dead", "idle", "parked"};
    if (thread->exited && thread->state != 'Z')
        return "exited";
    const char *letter = thread->state ? strchr(letters, thread->state) : NULL;
    return letter ? words[letter - letters] : NULL;
}
