// Threads wait for a static variable that another never finishes making.
#include "scene.h"

static int make_forever()
{
    rest();
}

static void use_static(void *unused)
{
    static volatile int value = make_forever();
    value = unused != nullptr;
    (void)value;
}

static void guard(const char *variant)
{
    (void)variant;
    block("maker", use_static, nullptr);
    for (int i = 0; i < 3; i++)
        block("user", use_static, nullptr);
}

__attribute__((noinline)) static int make_slowly()
{
    pause();
    return 1;
}

__attribute__((always_inline)) static inline int setting()
{
    static int value = make_slowly();
    return value;
}

// The maker and the child share no function.
static void forked(const char *variant)
{
    block(
        "maker", [](void *) { _exit(setting()); }, nullptr);
    if (same(variant, "not"))
        block(
            "user", [](void *) { _exit(setting() + 1); }, nullptr);
    else if (!fork_as("child"))
        _exit(setting() + 2);
}

int main(int argc, char **argv)
{
    static const scene scenes[] = {{"guard", guard}, {"forked", forked}};
    (void)argc;
    return run_scene(scenes, COUNT(scenes), argv);
}
