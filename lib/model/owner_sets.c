/* Lists of owners that many waits share. */
#include "vstack/model/owner_sets.h"

#include <stdlib.h>

enum {
    LISTED_OF_MANY = 8
};

size_t vs_owner_set_number(struct vs_owner_sets *sets, const vs_ids *owners)
{
    uint64_t address[] = {(uintptr_t)owners->items, owners->count};
    size_t known = vs_index_bytes(&sets->addresses, address, sizeof address);
    if (known < sets->number_at.count)
        return sets->number_at.items[known];
    size_t number = vs_index_bytes(&sets->contents, owners->items, owners->count * sizeof *owners->items);
    if (number == sets->lists.count)
        VS_PUSH(&sets->lists, *owners);
    VS_PUSH(&sets->number_at, number);
    return number;
}

void vs_owner_sets_free(struct vs_owner_sets *sets)
{
    vs_index_free(&sets->contents);
    vs_index_free(&sets->addresses);
    free(sets->lists.items);
    free(sets->number_at.items);
    *sets = (struct vs_owner_sets){0};
}

size_t vs_wait_owner_count(const struct vs_wait *wait)
{
    return wait->owners.count + wait->owners_missing;
}

bool vs_wait_has_many_owners(const struct vs_wait *wait)
{
    return wait->owners.count > VS_MAX_LISTED_OWNERS;
}

vs_ids vs_wait_listed_owners(const struct vs_wait *wait)
{
    return vs_wait_has_many_owners(wait) ? (vs_ids){wait->owners.items, LISTED_OF_MANY, LISTED_OF_MANY} : wait->owners;
}
