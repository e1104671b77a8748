/* The static libraries of elfutils 0.192, as in Debian 13, call these wrappers of tsearch but do not hold them. */
#include <elfutils/version.h>
#include <search.h>
#include <stddef.h>

#if defined VS_STATIC && _ELFUTILS_VERSION == 192
/* A tree starts with its root. The lock after that is used only in a thread-safe build, which is experimental. */
typedef int comparison(const void *, const void *);
void eu_search_tree_init(void **root);
void eu_search_tree_fini(void **root, void (*free_node)(void *));
void *eu_tsearch(const void *key, void **root, comparison *compare);
void *eu_tfind(const void *key, void **root, comparison *compare);
void *eu_tdelete(const void *key, void **root, comparison *compare);

void eu_search_tree_init(void **root)
{
    *root = NULL;
}

void eu_search_tree_fini(void **root, void (*free_node)(void *))
{
    tdestroy(*root, free_node);
    *root = NULL;
}

void *eu_tsearch(const void *key, void **root, comparison *compare)
{
    return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void **root, comparison *compare)
{
    return tfind(key, root, compare);
}

void *eu_tdelete(const void *key, void **root, comparison *compare)
{
    return tdelete(key, root, compare);
}
#endif
