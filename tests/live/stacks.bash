# What the tests of modules, unwinding and cores share. Load it after helpers.

# shellcheck disable=SC2034,SC2154 # variables pass between these functions, helpers.bash and the tests

DESCENT=(rest lower descend)
NO_TABLES=(-g0 -fno-asynchronous-unwind-tables -fno-unwind-tables)
# descend.c as another release would have it: the same code under other names.
OTHER_RELEASE=(-Drest=wrong_rest -Dlower=wrong_lower)
AS_DISTRIBUTED=(-fomit-frame-pointer -fno-optimize-sibling-calls -Xlinker --build-id)

# build_shapes NAME [FLAG]...
build_shapes() {
    build_as "$1" stacks/shapes.c "$TARGETS/stacks/descend.c" "${AS_DISTRIBUTED[@]}" "${@:2}"
}

# build_library NAME [FLAG]...
build_library() {
    build_as "$1" stacks/descend.c -shared -fPIC "${AS_DISTRIBUTED[@]}" "${@:2}"
}

need_compiler() {
    "$@" -xc -o /dev/null - <<<'int main(void) { return 0; }' 2>/dev/null || skip "needs a working '$*'"
}

need_kernel_cores() {
    [[ $(</proc/sys/kernel/core_pattern) == core && $(ulimit -Hc) == unlimited ]] ||
        skip "needs the kernel to write cores to the working folder"
}

build_id_of() {
    readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

start_asleep() {
    start "$@"
    wait_asleep "$PID"
}

# assert_descent [CALLER]...: the main thread is in descend.c below these callers, and its stack is whole.
assert_descent() {
    assert_status 0
    assert_frames "$PID" "${DESCENT[@]}" "$@"
    assert_json "thread($PID) | .complete and (functions | index(\"red_herring\") == null)"
}
