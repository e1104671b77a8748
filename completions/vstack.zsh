#compdef vstack
# Zsh completion for vstack. Options and their choices come from `vstack COMMAND --help -v`.

local program=$words[1] command line help action MATCH MBEGIN MEND
local -a specs match mbegin mend

if ((CURRENT > 2)) && [[ $words[2] == (profile|count|diff) ]]; then
    command=$words[2]
    shift words
    ((CURRENT--))
fi

local -i dashes=$words[(i)--]
if ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
fi

for line in ${(f)"$(_call_program options $program $command --help -v 2>/dev/null)"}; do
    [[ $line =~ '^ +((-.), )?(--[a-z-]+)( ([A-Z]+))? +(.*)' ]] || continue
    local letter=$match[2] name=$match[3] argument=$match[5] text=$match[6]
    help="[${${${text//\[/\\[}//\]/\\]}//:/\\:}]"
    case $name:$argument in
    *:) specs+=(${letter:+"*$letter$help"} "*$name$help") && continue ;;
    *:(FORMAT|WHEN|WAY)) action="(${${${text#*: }//,/}/ or / })" ;;
    *:KEY) action='(function module stack syscall file thread process cpu)' ;;
    *:KINDS) action='_sequence compadd - deadlock dead-owner pile-up uninterruptible stopped spin backlog' ;;
    *:FILE) action=_files ;;
    *:DIR) action=_directories ;;
    *:PID) action=_pids ;;
    --name:*) action='_process_names -a' ;;
    *) action=' ' ;;
    esac
    specs+=(${letter:+"*$letter+$help:$argument:$action"} "*$name=$help:$argument:$action")
done

case $command:$CURRENT in
diff:*) action=_files ;;
:2) action='_alternative "commands:command:(profile count diff)" processes:PID:_pids files:file:_files' ;;
:*) action='_alternative processes:PID:_pids files:file:_files' ;;
*) action=_pids ;;
esac
_arguments -s : $specs "*:target: $action"
