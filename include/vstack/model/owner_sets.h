/* Numbers the distinct lists of owners 0, 1, 2, ..., so that one which many waits share is gone through once. */
#pragma once

#include "vstack/base/index.h"
#include "vstack/model/snapshot.h"

/* All zero is empty. */
struct vs_owner_sets {
    VS_VEC(vs_ids) lists; /* by number; the items stay those of the waits */
    struct vs_index contents, addresses;
    VS_VEC(size_t) number_at; /* by the number of an address */
};

/* Equal lists get one number. A new list's number is the count of `lists` before the call. Must not be empty. */
size_t vs_owner_set_number(struct vs_owner_sets *sets, const vs_ids *owners);
void vs_owner_sets_free(struct vs_owner_sets *sets);

/* How many can end the wait. */
size_t vs_wait_owner_count(const struct vs_wait *wait);
/* Whether its owners are too many to be repeated with each waiter. */
bool vs_wait_has_many_owners(const struct vs_wait *wait);
/* Its owners, or the first few of many. */
vs_ids vs_wait_listed_owners(const struct vs_wait *wait);
