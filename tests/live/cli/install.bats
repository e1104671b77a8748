# make install, and what the build says when something is missing.
load ../helpers

setup() {
    ROOT="$BATS_TEST_TMPDIR/a root"
}

make_with() {
    env -u MAKEFLAGS make -s -C "$TOP" -o "$VSTACK" PROGRAM="$VSTACK" DESTDIR="$ROOT" PREFIX=/opt/v "$@"
}

@test "install lays out a working program and its files, and uninstall removes them all" {
    make_with install install-pstack
    cd "$ROOT/opt/v"
    ls share/man/man1/{vstack,pstack}.1 share/man/man5/vstack-json.5 share/vstack/schema/*.json \
        share/bash-completion/completions/vstack share/zsh/site-functions/_vstack \
        share/fish/vendor_completions.d/vstack.fish share/doc/vstack/examples/recipes.jq
    [[ -x share/doc/vstack/examples/check-deadlock ]]
    need_attach
    spawn sleep 600
    wait_asleep "$PID"
    assert_contains "$(bin/pstack "$PID")" '#0  0x'

    make_with uninstall
    assert_equal "$(find "$ROOT" ! -type d -o -name vstack)" ''
}

@test "another program's pstack is neither replaced nor removed" {
    install -D /dev/null "$ROOT/opt/v/bin/pstack"
    run ! make_with install-pstack
    make_with uninstall
    [[ -f $ROOT/opt/v/bin/pstack && ! -L $ROOT/opt/v/bin/pstack ]]
}

@test "a build that lacks everything names each package of the list" {
    run ! make_with BUILD="$BATS_TEST_TMPDIR/build" CPPFLAGS=-nostdinc PKG_CONFIG=absent CLANG=absent \
        "$BATS_TEST_TMPDIR/build/vstack.o"
    refute_contains "$output" 'error:'
    local package
    for package in $("$TOP/scripts/install-packages" --list build | grep -vx -e gcc -e make); do
        assert_contains "$(grep 'apt-get install' <<<"$output") " " ${package%|*} "
    done
}

@test "a build that lacks one library names only that" {
    printf '#!/bin/sh\n[ "$2" != jansson ] && pkg-config "$@"\n' >"$BATS_TEST_TMPDIR/pkg-config"
    chmod +x "$BATS_TEST_TMPDIR/pkg-config"
    PKG_CONFIG=$BATS_TEST_TMPDIR/pkg-config run ! "$TOP/scripts/check-libraries" gcc
    assert_equal "${lines[-1]##*: }" 'apt-get install libjansson-dev'
}

@test "the Debian package has the program's version" {
    assert_equal "$(sed -n '1s/(\(.*\)).*/\1/p' "$TOP/debian/changelog")" "$("$VSTACK" --version)"
}

@test "the Debian package builds with the packages of the list" {
    assert_equal "$(sed -n '/^Build-Depends:/,/^[A-Z]/s/^ //p' "$TOP/debian/control" | grep -v -e debhelper -e nocheck |
        tr -d ' ,' | sort)" "$("$TOP/scripts/install-packages" --list build | grep -vx -e gcc -e make -e libc6-dev | sort)"
}
