/* The table of formats, in the order in which the help lists them. */
#include "vstack/format/format.h"

const struct vs_format vs_formats[] = {
    {"text", .for_people = true, .dump = vs_dump_text, .dump_diff = vs_dump_diff_text, .fleet = vs_fleet_text,
     .profile = vs_profile_text, .profile_diff = vs_profile_diff_text},
    {"json", .dump = vs_dump_json, .dump_diff = vs_dump_diff_json, .fleet = vs_fleet_json, .profile = vs_profile_json,
     .profile_diff = vs_profile_diff_json},
    {"pstack", .native_only = true, .dump = vs_dump_pstack},
    {"gstack", .native_only = true, .dump = vs_dump_gstack},
    {"folded", .needs_stacks = true, .dump = vs_dump_folded, .fleet = vs_fleet_folded, .profile = vs_profile_folded,
     .profile_diff = vs_profile_diff_folded},
    {"dot", .dump = vs_dump_dot},
    {"html", .needs_stacks = true, .dump = vs_dump_html, .fleet = vs_fleet_html, .profile = vs_profile_html,
     .profile_diff = vs_profile_diff_html},
    {"speedscope", .needs_stacks = true, .profile = vs_profile_speedscope},
    {"pprof", .binary = true, .needs_stacks = true, .profile = vs_profile_pprof},
    {0},
};

const struct vs_format *vs_format_find(const char *name)
{
    for (const struct vs_format *format = vs_formats; format->name; format++)
        if (vs_same_text(format->name, name))
            return format;
    return NULL;
}
