# What the tests of Python share. They use Debian's, or the one in the folder $VSTACK_RUNTIME.

# shellcheck disable=SC2034,SC2154 # variables pass between bats, these functions and the tests

load ../helpers

PYTHON=${VSTACK_RUNTIME:-/usr}/bin/python3
SCENES=$TARGETS/runtimes/scenes.py

JQ_PRELUDE+='
def named($name): first(threads | select(.runtime_name == $name)) // error("no thread \($name)");
def python: [.frames[] | select(.language == "python")];
def bare: python | map(.function | sub(".*\\."; ""));
'

setup_file() {
    build_as helper.so runtimes/python_helper.c -shared -fPIC -fno-optimize-sibling-calls
}

setup() {
    need_program "$PYTHON"
    need_attach
    cd "$BATS_TEST_TMPDIR" || return
}

# Starts a scene, and waits until the thread that reported is gone.
scene() {
    start "$PYTHON" -B "$SCENES" "$@"
    [[ -z ${READY[0]:-} ]] || wait_until test ! -e "/proc/$PID/task/${READY[0]}"
}

# The threads have the names and the frames that the interpreter gave.
assert_as_expected() {
    assert_json '[threads | {key: .runtime_name, value: python | map([.function, .file, .line])}] | from_entries
        == $expected[0].threads' --slurpfile expected expected
}
