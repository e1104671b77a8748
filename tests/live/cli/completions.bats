# What Tab offers in bash, zsh and fish is what the program takes.
load ../helpers

setup_file() {
    mkdir -p "$BIN"
    ln -s "$VSTACK" "$BIN/vstack"
    cp "$TOP/completions/vstack.zsh" "$BIN/_vstack"
}

offers_bash() {
    bash -c 'source "$1"; read -ra COMP_WORDS <<<"${2}_"; COMP_WORDS[-1]=${COMP_WORDS[-1]%_}
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _vstack vstack; printf "%s\n" "${COMPREPLY[@]}"' \
        bash "$TOP/completions/vstack.bash" "$1"
}

offers_zsh() {
    timeout 60 zsh -f "$TARGETS/shipping/complete.zsh" "$BIN" "$1"
}

offers_fish() {
    HOME=$BATS_TEST_TMPDIR fish --no-config -c 'set fish_function_path $__fish_data_dir/functions
        source $argv[1]; complete -C $argv[2]' "$TOP/completions/vstack.fish" "$1" | cut -f1
}

# offers SHELL LINE: sorted, on one line.
offers() {
    PATH=$BIN:$PATH "offers_$1" "$2" | LC_ALL=C sort -u | paste -sd ' '
}

# The options that the short help names, which is not the page that the completions read.
options_of() {
    "$VSTACK" "$@" --help | grep -v -e 'vstack ' | grep -oE -- '--[a-z][a-z-]+' | LC_ALL=C sort -u | paste -sd ' '
}

# The values that the program asks for when it is given a wrong one.
choices_of() {
    "$VSTACK" "$@" wrong 2>&1 | grep -oE '([a-z-]+, )+[a-z-]+ or [a-z-]+' | sed -E 's/, | or /\n/g' | LC_ALL=C sort |
        paste -sd ' '
}

check_shell() {
    need_program "$1"
    local command option
    for command in '' profile count diff; do
        assert_equal "$(offers "$1" "vstack $command --")" "$(options_of ${command:+"$command"})"
    done
    for option in --fail-on --color 'profile --by' 'profile -f' 'diff --format'; do
        # shellcheck disable=SC2086 # a command and its option
        assert_equal "$(offers "$1" "vstack $option ")" "$(choices_of $option)"
    done
    cd "$BATS_TEST_TMPDIR" || return
    touch saved.json
    assert_equal "$(offers "$1" 'vstack prof')" profile
    assert_equal "$(offers "$1" 'vstack diff sav')" saved.json
    assert_equal "$(offers "$1" 'vstack first.json sav')" saved.json
    assert_equal "$(offers "$1" 'vstack -o sav')" saved.json
    assert_equal "$(offers "$1" 'vstack --depth ')" ''
}

@test "bash" {
    check_shell bash
}

@test "zsh" {
    check_shell zsh
}

@test "fish" {
    check_shell fish
}

@test "bash offers a process's ID and name, and runs nothing that is in a name" {
    cd "$BATS_TEST_TMPDIR"
    cp "$(command -v sleep)" 'odd$(>ran)'
    spawn './odd$(>ran)' 600
    wait_until grep -q odd "/proc/$PID/comm"
    assert_contains " $(offers bash "vstack -p $PID") " " $PID "
    assert_equal "$(offers bash 'vstack --name odd')" 'odd\$\(\>ran\)'
    [[ ! -e ran ]]
}
