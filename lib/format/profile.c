/* Chooses the format of a profile, a count or a comparison of two. */
#include "profile_formats.h"

void vs_format_profile(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view)
{
    switch (view->format) {
    case VS_FORMAT_JSON:
        vs_profile_json(out, profile, view);
        break;
    case VS_FORMAT_FOLDED:
        vs_profile_folded(out, profile, view);
        break;
    case VS_FORMAT_HTML:
        vs_profile_html(out, profile, view);
        break;
    case VS_FORMAT_SPEEDSCOPE:
        vs_profile_speedscope(out, profile, view);
        break;
    case VS_FORMAT_PPROF:
        vs_profile_pprof(out, profile, view);
        break;
    default:
        vs_profile_text(out, profile, view);
    }
}

void vs_format_profile_diff(struct vs_out *out, const struct vs_profile *before, const struct vs_profile *after,
                            const struct vs_view *view)
{
    struct vs_profile_diff *diff = vs_profile_diff_new(before, after, view->key);
    switch (view->format) {
    case VS_FORMAT_JSON:
        vs_changes_json(out, diff, view);
        break;
    case VS_FORMAT_FOLDED:
        vs_changes_folded(out, diff, view);
        break;
    case VS_FORMAT_HTML:
        vs_changes_html(out, diff, view);
        break;
    default:
        vs_changes_text(out, diff, view);
    }
    vs_profile_diff_free(diff);
}
