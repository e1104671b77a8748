# Bash completion for vstack. Options and their choices come from `vstack COMMAND --help -v`.

_vstack_words() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$current")
}

_vstack_files() {
    compopt -o filenames 2>/dev/null
    _vstack_words "$1"
}

_vstack_pids() {
    local pids=(/proc/[0-9]*)
    _vstack_words -W "${pids[*]#/proc/}"
}

# Any user can choose a process's name, and compgen -W would expand what is in it.
_vstack_names() {
    local file name
    for file in /proc/[0-9]*/comm; do
        IFS= read -r name 2>/dev/null <"$file" && [[ $name == "$current"* ]] && COMPREPLY+=("$(printf %q "$name")")
    done
}

# Takes an option's name, the name of its argument, and its line of help.
_vstack_value() {
    local choices=${3#*: }
    case $1:$2 in
    *:FORMAT | *:WHEN | *:WAY) choices=${choices//,/} && _vstack_words -W "${choices/ or / }" ;;
    *:KEY) _vstack_words -W 'function module stack syscall file thread process cpu' ;;
    *:KINDS)
        local before=${current%"${current##*,}"} current=${current##*,}
        _vstack_words -P "$before" -W 'deadlock dead-owner pile-up uninterruptible stopped spin backlog'
        ;;
    *:FILE) _vstack_files -f ;;
    *:DIR) _vstack_files -d ;;
    *:PID) _vstack_pids ;;
    --name:*) _vstack_names ;;
    esac
}

_vstack() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=() names=() line i
    COMPREPLY=()
    # Bash makes three words of --format=json.
    [[ $current == = ]] && current=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    for ((i = 1; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if ((i + 1 == COMP_CWORD)); then _vstack_files -c; else _vstack_files -f; fi
        return
    done
    case $COMP_CWORD:${COMP_WORDS[1]} in
    1:*) _vstack_words -W 'profile count diff' ;;
    *:profile | *:count | *:diff) command=("${COMP_WORDS[1]}") ;;
    esac

    local option='^ +((-.), )?(--[a-z-]+)( ([A-Z]+))? +(.*)'
    while IFS= read -r line; do
        [[ $line =~ $option ]] || continue
        names+=("${BASH_REMATCH[3]}")
        if [[ ${BASH_REMATCH[5]} && $previous && ($previous == "${BASH_REMATCH[2]}" || $previous == "${names[-1]}") ]]; then
            _vstack_value "${names[-1]}" "${BASH_REMATCH[5]}" "${BASH_REMATCH[6]}"
            return
        fi
    done < <("$1" "${command[@]}" --help -v 2>/dev/null)

    if [[ $current == -* ]]; then
        _vstack_words -W "${names[*]}"
        return
    fi
    [[ ${command[0]-} == diff ]] || _vstack_pids
    [[ ${command[0]-diff} != diff ]] || _vstack_files -f
}

complete -F _vstack vstack
