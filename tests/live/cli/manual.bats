#!/usr/bin/env bats
# --help and the man pages agree with the program.

load ../helpers

COMMANDS=(dump profile count diff)

# page NAME: as plain text, with no word broken.
page() {
    groff -man -Tascii -rLL=2000n -P-cbou "$TOP/man/$1"
}

page_of() {
    if [[ $1 == dump ]]; then page vstack.1; else page "vstack-$1.1"; fi
}

options_in() {
    grep -oE -- '--[a-z][a-z-]+' | sort -u
}

listed_options() {
    "$VSTACK" "$1" --help -v | grep -E '^  (-., |    )--' | cut -c1-29
}

@test "--help fits a screen, leads with examples and names every option" {
    for command in "${COMMANDS[@]}"; do
        run_vstack "$command" --help
        assert_status 0
        ((${#lines[@]} <= 22))
        [[ ${lines[1]} == "  vstack "* ]]
        assert_equal "$(comm -23 <(listed_options "$command" | options_in) <(options_in <<<"$output"))" ""
        assert_equal "$("$VSTACK" "$command" -hv | grep -E '.{81}')" ""
    done
}

@test "each command's page has all of its options" {
    need_program groff
    for command in "${COMMANDS[@]}"; do
        (($(listed_options "$command" | wc -l) > 5))
        assert_equal "$(comm -23 <(listed_options "$command" | options_in) <(page_of "$command" | options_in))" ""
    done
}

@test "the pages have every short option, and no option that does not exist" {
    need_program groff
    local pages options pair
    pages=$(for command in "${COMMANDS[@]}"; do page_of "$command"; done)
    options=$(for command in "${COMMANDS[@]}"; do listed_options "$command"; done)
    assert_equal "$(options_in <<<"$pages")" "$(options_in <<<"$options")"
    while read -r pair; do
        assert_contains "$pages" "$pair"
    done < <(grep -oE -- '-., --[a-z-]+' <<<"$options")
}

@test "vstack-json(5) has every field and value of the schemas" {
    need_program groff
    local words
    words=$(jq -r '.. | objects | (.properties // {} | keys[]), (.enum // [] | .[] | strings)' "$TOP"/schema/*.json |
        sort -u)
    assert_contains "$words" last_ran_ms
    assert_equal "$(comm -23 - <(page vstack-json.5 | grep -oE '[A-Za-z_-]+' | sort -u) <<<"$words")" ""
}

@test "the pages are of this version" {
    run_vstack --version
    assert_status 0
    assert_equal "$(grep -L "^\.TH.*\"$output\"" "$TOP"/man/*)" ""
}
