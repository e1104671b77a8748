# Usage: zsh complete.zsh FOLDER LINE
# Prints what Tab offers after LINE, with the completions in FOLDER. Zsh completes only on a terminal.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'compadd() { local -a found; ((${@[(I)-[OAD]]})) || builtin compadd -O found "$@"
    (($#found == 0)) || print -rl -- "" "offer "${^found}; builtin compadd "$@" }'
zpty -w shell 'finish() { print "\nall"" done" }; comppostfuncs=(finish)'
zpty -w -n shell "$2"$'\t'
zpty -r shell screen '*all done*'
zpty -d shell
print -rl -- ${${(M)${(f)${screen//$'\r'}}:#offer *}#offer }
