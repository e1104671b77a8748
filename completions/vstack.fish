# Fish completion for vstack. Options and their choices come from `vstack COMMAND --help -v`.

function __vstack_command_is
    set -l command (commandline -opc)[2]
    contains -- "$command" profile count diff; or set command dump
    contains -- $command $argv
end

function __vstack_kinds
    string join \n deadlock dead-owner pile-up uninterruptible stopped spin backlog
end

for command in dump profile count diff
    for line in (vstack (string match -v dump $command) --help -v 2>/dev/null)
        set -l part (string match -r -- '^ +(-., |)--([a-z-]+)( [A-Z]+|) +(.*)' $line); or continue
        set -l spec -l $part[3] -d $part[5]
        test -n "$part[2]"; and set -a spec -s (string sub -s 2 -l 1 -- $part[2])
        switch "$part[3]$part[4]"
            case '* FORMAT' '* WHEN' '* WAY'
                set -a spec -x -a (string replace -ra '^.*: |,| or ' ' ' $part[5])
            case '* KEY'
                set -a spec -x -a 'function module stack syscall file thread process cpu'
            case '* KINDS'
                set -a spec -x -a '(__fish_complete_list , __vstack_kinds)'
            case '* FILE'
                set -a spec -r -F
            case '* DIR'
                set -a spec -x -a '(__fish_complete_directories)'
            case '* PID'
                set -a spec -x -a '(__fish_complete_pids)'
            case 'name *'
                set -a spec -x -a '(__fish_complete_proc)'
            case '* *'
                set -a spec -x
        end
        complete -c vstack -n "__vstack_command_is $command" $spec
    end
end

complete -c vstack -n 'test (count (commandline -opc)) = 1' -a 'profile count diff'
complete -c vstack -n '__vstack_command_is dump profile count' -a '(__fish_complete_pids)'
complete -c vstack -n '__vstack_command_is profile count' -f
