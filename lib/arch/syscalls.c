/* System calls by name and number. The names are from libseccomp, whose architecture tokens are the kernel's audit
 * ones. */
#include "vstack/arch/arch.h"

#include <inttypes.h>
#include <seccomp.h>

enum {
    REMEMBERED = 512
};

struct name_table {
    const struct vs_arch *arch;
    const char *names[REMEMBERED];
};

struct vs_syscall_names {
    struct vs_arena *arena;
    VS_VEC(struct name_table *) tables;
};

struct vs_syscall_names *vs_syscall_names_new(struct vs_arena *arena)
{
    struct vs_syscall_names *names = VS_NEW(arena, struct vs_syscall_names);
    names->arena = arena;
    return names;
}

static struct name_table *table_for(struct vs_syscall_names *names, const struct vs_arch *arch)
{
    VS_EACH (table, &names->tables)
        if ((*table)->arch == arch)
            return *table;
    struct name_table *added = VS_NEW(names->arena, struct name_table);
    added->arch = arch;
    VS_APPEND(names->arena, &names->tables, added);
    return added;
}

static const char *look_up(struct vs_arena *arena, const struct vs_arch *arch, int64_t number)
{
    VS_AUTOFREE char *name = number <= INT32_MAX ? seccomp_syscall_resolve_num_arch(arch->audit, (int)number) : NULL;
    return name ? vs_arena_strdup(arena, name) : vs_arena_format(arena, "syscall_%" PRId64, number);
}

const char *vs_syscall_name(struct vs_syscall_names *names, const struct vs_arch *arch, int64_t number)
{
    if (number < 0)
        return NULL;
    if (number >= REMEMBERED)
        return look_up(names->arena, arch, number);
    struct name_table *table = table_for(names, arch);
    if (!table->names[number])
        table->names[number] = look_up(names->arena, arch, number);
    return table->names[number];
}

bool vs_syscall_site(const struct vs_arch *arch, const uint8_t *code, const struct vs_regs *regs, int64_t *number)
{
    *number = -1;
    return arch->syscall_before && arch->syscall_before(code, regs, number);
}

int vs_syscall_number(const struct vs_arch *arch, const char *name)
{
    return seccomp_syscall_resolve_name_arch(arch->audit, name);
}
