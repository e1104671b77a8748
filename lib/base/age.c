/* Ages as findings and formats word them. */
#include "vstack/base/base.h"

#include <inttypes.h>
#include <stdio.h>

struct vs_phrase vs_phrase_age(int64_t ms)
{
    int64_t seconds = ms / 1000, minutes = seconds / 60, hours = minutes / 60;
    struct vs_phrase phrase;
    if (ms < 1000)
        snprintf(phrase.text, sizeof phrase.text, "%" PRId64 "ms", ms);
    else if (seconds < 10)
        snprintf(phrase.text, sizeof phrase.text, "%d.%ds", (int)seconds, (int)(ms % 1000 / 100));
    else if (seconds < 60)
        snprintf(phrase.text, sizeof phrase.text, "%ds", (int)seconds);
    else if (minutes < 60)
        snprintf(phrase.text, sizeof phrase.text, "%dm%02ds", (int)minutes, (int)(seconds % 60));
    else if (hours < 24)
        snprintf(phrase.text, sizeof phrase.text, "%dh%02dm", (int)hours, (int)(minutes % 60));
    else
        snprintf(phrase.text, sizeof phrase.text, "%" PRId64 "d%02dh", hours / 24, (int)(hours % 24));
    return phrase;
}

struct vs_phrase vs_phrase_bounded_age(int64_t ms, bool is_lower_bound)
{
    struct vs_phrase phrase = vs_phrase_age(ms);
    if (is_lower_bound)
        snprintf(phrase.text, sizeof phrase.text, "at least %.20s", vs_phrase_age(ms).text);
    return phrase;
}
