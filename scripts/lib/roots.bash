# Debian roots for cross builds, virtual machines and the install check. They are made on first use, as root, and kept
# in VSTACK_CACHE. None of them touches the packages of this machine.

cache=${VSTACK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vstack-roots}
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
top=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# need PROGRAM PACKAGE
need() {
    command -v "$1" >/dev/null || die "$1 is missing: apt-get install $2"
}

# The mirror from which this machine gets Debian.
debian_mirror() {
    # shellcheck disable=SC2016 # a field of apt's
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | grep -m1 . || die "apt knows no Debian mirror"
}

# Sets `libraries` to the packages that vstack and its unit tests are built against.
list_libraries() {
    mapfile -t libraries < <("$top/scripts/install-packages" --list build | grep -e '-dev$')
    ((${#libraries[@]})) || die "cannot read the list of packages"
    libraries+=(libcmocka-dev)
}

# make_root NAME MMDEBSTRAP-OPTION...: makes a root of $suite, unless it has one with these options, and sets `root`.
make_root() {
    root=$cache/$suite-$1
    shift
    [[ -f $root.options && $(<"$root.options") == "$*" ]] && return
    ((EUID == 0)) || die "making $root needs root"
    need mmdebstrap mmdebstrap
    mkdir -p "$cache"
    rm -rf --one-file-system "$root" "$root.options"
    echo "making $root" >&2
    unshare --mount mmdebstrap --quiet "$@" "$suite" "$root" "$(debian_mirror)" >&2 || die "cannot make $root"
    echo "$*" >"$root.options"
}

# unpack_root NAME ARCHITECTURES PACKAGE...: only unpacks, so no foreign program has to run. Links are made relative,
# so that they also lead to the right file from outside.
unpack_root() {
    local name=$1 architecture=$2
    shift 2
    make_root "$name" --variant=extract --architectures="$architecture" --include="$*" \
        --setup-hook='for d in bin sbin lib; do mkdir -p "$1/usr/$d" && ln -s "usr/$d" "$1/$d"; done' \
        --extract-hook='find "$1/usr" -type l -lname "/*" -printf "%p %l\n" |
            while read -r link to; do ln -sfnr "$1$to" "$link"; done'
}
