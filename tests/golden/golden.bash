# What the golden tests share. $REPORTS is the folder of what is expected; with UPDATE=1 it is written anew.

# shellcheck disable=SC2154 # bats sets $output

assert_golden() {
    local file=$REPORTS/$1
    [[ -z ${UPDATE:-} ]] || printf '%s\n' "$output" >"$file"
    diff -u "$file" - <<<"$output"
}

# on_terminal COLUMNS ARG...
on_terminal() {
    need_program script
    output=$(TERM=xterm script -qc "stty cols $1 -onlcr; $(printf '%q ' "$VSTACK" "${@:2}") 2>/dev/null" /dev/null || true)
}
