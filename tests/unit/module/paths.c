/* Paths that a target controls stay inside its root, with openat2 and without. */
#include "../unit.h"
#include "module/space/address_space.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* `outer` holds a file and the root, which holds another file of that name and these links. */
struct tree {
    char path[32];
    int outer, root;
    ino_t inner_file;
};

static const char *const links[][2] = {
    {"absolute", "/file"}, {"upward", "../../file"}, {"top", "/"}, {"loop", "loop"}, {"device", "/dev/null"},
};

static int plant(void **state)
{
    struct tree *tree = *state = vs_calloc(1, sizeof *tree);
    *tree = (struct tree){.path = "/tmp/vstack-paths-XXXXXX"};
    assert_non_null(mkdtemp(tree->path));
    tree->outer = vs_path_handle(AT_FDCWD, tree->path);
    assert_int_equal(mkdirat(tree->outer, "root", 0700), 0);
    tree->root = vs_path_handle(tree->outer, "root");
    assert_int_equal(mknodat(tree->outer, "file", S_IFREG | 0600, 0), 0);
    assert_int_equal(mknodat(tree->root, "file", S_IFREG | 0600, 0), 0);
    assert_int_equal(mkfifoat(tree->root, "fifo", 0600), 0);
    for (size_t i = 0; i < VS_COUNT(links); i++)
        assert_int_equal(symlinkat(links[i][1], tree->root, links[i][0]), 0);
    struct stat status;
    assert_int_equal(fstatat(tree->root, "file", &status, 0), 0);
    tree->inner_file = status.st_ino;
    return 0;
}

static int fell(void **state)
{
    VS_AUTOFREE struct tree *tree = *state;
    for (size_t i = 0; i < VS_COUNT(links); i++)
        unlinkat(tree->root, links[i][0], 0);
    unlinkat(tree->root, "fifo", 0);
    unlinkat(tree->root, "file", 0);
    unlinkat(tree->outer, "file", 0);
    unlinkat(tree->outer, "root", AT_REMOVEDIR);
    return rmdir(tree->path);
}

static void assert_leads_to(const struct tree *tree, const char *path, int failure)
{
    int (*const ways[])(int, const char *) = {vs_path_handle_in_root, vs_path_walk_in_root};
    for (size_t i = 0; i < VS_COUNT(ways); i++) {
        struct stat status = {0};
        VS_AUTOCLOSE int fd = vs_path_open(ways[i](tree->root, path), &status);
        if (failure ? fd != -failure : fd < 0 || status.st_ino != tree->inner_file)
            fail_msg("way %zu gave %d for %s", i, fd, path);
    }
}

TEST(no_path_leads_out_of_the_root)
{
    const char *const paths[] = {"/file", "//./file", "/../file", "/absolute", "/upward", "/top/../top/upward"};
    for (size_t i = 0; i < VS_COUNT(paths); i++)
        assert_leads_to(*state, paths[i], 0);
    assert_leads_to(*state, "/device", ENOENT);
}

TEST(only_regular_files_are_opened)
{
    assert_leads_to(*state, "/fifo", ENXIO);
    assert_leads_to(*state, "/top", EISDIR);
    assert_leads_to(*state, "/loop", ELOOP);
    assert_int_equal(vs_open_regular("/dev/null"), -ENXIO);
    assert_int_equal(vs_open_regular("/proc/self/status"), -ENXIO);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_path_leads_out_of_the_root),
        cmocka_unit_test(only_regular_files_are_opened),
    };
    return cmocka_run_group_tests(tests, plant, fell);
}
