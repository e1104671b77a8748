# What the tests of Java share. With VSTACK_RUNTIME, it is that folder's JDK which builds and runs the target.
# shellcheck disable=SC2034,SC2154 # variables pass between these functions and the tests

JAVA=${VSTACK_RUNTIME:+$VSTACK_RUNTIME/bin/}java

JQ_PRELUDE+='
def named($name): first(threads | select(.runtime_name == $name)) // error("no thread \($name)");
def own: [.frames[] | select(.language == "java" and .file == "Harbour.java")];
def cycles($certainty): [findings("deadlock")[] as $finding | select($finding.certainty == $certainty)
    | [threads | select(.tid | IN($finding.threads[].tid)) | .runtime_name] | sort | join(" ")] | sort;
'

setup_file() {
    need_program "$JAVA" "${JAVA}c"
    need_attach
    mkdir -p "$BIN"
    "${JAVA}c" -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -J-XX:-UsePerfData -d "$BIN" "$TARGETS/java/Harbour.java"
}

# play [FLAG]... Harbour SCENE [ARGUMENT]. A JVM that is killed would leave its performance counters in /tmp.
play() {
    start "${PREFIX[@]}" "$JAVA" -XX:-UsePerfData -cp "$BIN" "$@"
}

need_flags() {
    "$JAVA" -XX:-UsePerfData "$@" -version &>/dev/null || skip "this JVM does not take $*"
}

# Each thread that the target reported has its name, and the methods and lines that the JVM gave.
assert_as_reported() {
    local wanted
    wanted=$(grep '^stack ' "$LOG" | sort)
    assert_equal "$(query '($wanted | split("\n")[] | split(" ")[1]) as $name | named($name)
        | ["stack", $name, (own[] | "\(.function):\(.line // 0)")] | join(" ")' --arg wanted "$wanted")" "$wanted"
    assert_json 'threads | select(own != []) | .complete and all(.frames[]; .method != "scan")'
}
