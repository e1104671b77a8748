/* maps and mountinfo. */
#include "vstack/proc/proc.h"

#include <string.h>
#include <sys/sysmacros.h>

static bool skip(const char **cursor, char wanted)
{
    if (**cursor != wanted)
        return false;
    ++*cursor;
    return true;
}

static bool scan_device(const char **cursor, bool (*scan)(const char **, uint64_t *), dev_t *device)
{
    uint64_t high, low;
    if (!scan(cursor, &high) || !skip(cursor, ':') || !scan(cursor, &low))
        return false;
    *device = makedev((unsigned)high, (unsigned)low);
    return true;
}

static bool scan_permissions(const char **cursor, struct vs_mapping *mapping)
{
    const char *letters = *cursor;
    if (strnlen(letters, 4) < 4)
        return false;
    mapping->readable = letters[0] == 'r';
    mapping->writable = letters[1] == 'w';
    mapping->executable = letters[2] == 'x';
    mapping->shared = letters[3] == 's';
    *cursor += 4;
    return true;
}

void vs_mapping_set_path(struct vs_mapping *mapping, char *path)
{
    static const char deleted[] = " (deleted)";
    mapping->path = path;
    mapping->deleted = vs_ends_with(path, deleted);
    if (mapping->deleted)
        path[strlen(path) - strlen(deleted)] = '\0';
}

static bool parse_mapping(char *line, struct vs_mapping *mapping)
{
    const char *at = line;
    if (!vs_scan_hex(&at, &mapping->start) || !skip(&at, '-') || !vs_scan_hex(&at, &mapping->end) || !skip(&at, ' ') ||
        !scan_permissions(&at, mapping) || !vs_scan_hex(&at, &mapping->offset) ||
        !scan_device(&at, vs_scan_hex, &mapping->device) || !vs_scan_decimal(&at, &mapping->inode))
        return false;
    vs_mapping_set_path(mapping, line + (at - line) + strspn(at, " "));
    return mapping->start < mapping->end;
}

void vs_maps_parse(char *text, vs_mappings *mappings)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        struct vs_mapping mapping = {0};
        if (parse_mapping(line, &mapping))
            VS_PUSH(mappings, mapping);
    }
}

static bool is_octal_escape(const char *at)
{
    return at[0] == '\\' && at[1] >= '0' && at[1] <= '3' && strspn(at + 2, "01234567") >= 2;
}

/* mountinfo spells blanks and backslashes as \NNN. */
static const char *unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        if (is_octal_escape(from)) {
            *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return text;
}

static bool split(char *text, char **words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!(words[i] = strsep(&text, " ")))
            return false;
    return true;
}

static bool parse_mount(char *line, struct vs_mount *mount)
{
    char *separator = strstr(line, " - "), *head[5], *tail[3];
    if (!separator)
        return false;
    *separator = '\0';
    if (!split(line, head, VS_COUNT(head)) || !split(separator + 3, tail, VS_COUNT(tail)))
        return false;
    const char *id = head[0], *device = head[2];
    uint64_t number;
    if (!vs_scan_decimal(&id, &number) || !scan_device(&device, vs_scan_decimal, &mount->device))
        return false;
    mount->id = (int)number;
    mount->point = unescape(head[4]);
    mount->type = unescape(tail[0]);
    mount->source = unescape(tail[1]);
    mount->options = tail[2];
    return true;
}

void vs_mounts_parse(char *text, vs_mounts *mounts)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        struct vs_mount mount;
        if (parse_mount(line, &mount))
            VS_PUSH(mounts, mount);
    }
}

bool vs_mount_type_is_remote(const char *type)
{
    static const char *const prefixes[] = {"fuse",  "nfs",    "cifs",  "smb",    "9p",       "ceph",
                                           "afs",   "lustre", "gpfs",  "beegfs", "virtiofs", "coda",
                                           "ocfs2", "gfs2",   "pvfs2", "vboxsf", "autofs"};
    for (size_t i = 0; i < VS_COUNT(prefixes); i++)
        if (vs_starts_with(type, prefixes[i]))
            return true;
    return false;
}
