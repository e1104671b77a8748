// Three threads wait for a static variable that a fourth never finishes making.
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

int main(int argc, char **argv)
{
    static const scene scenes[] = {{"guard", guard}};
    (void)argc;
    return run_scene(scenes, COUNT(scenes), argv);
}
