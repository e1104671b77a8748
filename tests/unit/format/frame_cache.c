#include "format/frame_cache.h"
#include "../unit.h"

#include <stdio.h>

TEST(a_frame_gets_back_only_its_own_rendering)
{
    enum {
        PCS = 500 /* with their variants, many more than the cache holds */
    };
    static const struct vs_location locations[2];
    struct vs_frame_cache *cache = NULL;
    for (size_t n = 0; n < (size_t)2 * 16 * PCS; n++) {
        size_t i = n % ((size_t)16 * PCS);
        struct vs_frame frame = {.pc = i / 16,
                                 .location = &locations[i & 1],
                                 .method = i & 2 ? VS_METHOD_SCAN : VS_METHOD_CFI,
                                 .internal = i & 4};
        char own[24];
        snprintf(own, sizeof own, "%zu", i);
        struct vs_out *text = vs_frame_cache_at(&cache, &frame, i & 8);
        if (!text->size)
            vs_out_text(text, own);
        assert_string_equal(vs_out_string(vs_frame_cache_at(&cache, &frame, i & 8)), own);
    }
    vs_frame_cache_free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_gets_back_only_its_own_rendering),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
