#compdef ptxemu
# Completion for zsh. It reads the commands and options from ptxemu's own help, so it cannot go stale.
local -a choices
if ((${words[(I)--]} && ${words[(I)--]} < CURRENT)); then
  _files
elif ((CURRENT == 2)); then
  choices=(${(f)"$($words[1] --help | sed -n 's/^  \([a-z]*\)  *\(.*\)/\1:\2/p')"})
  _describe command choices
elif [[ $PREFIX == -* ]]; then
  choices=(${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -n 's/^  \(--[a-z-]*\).*/\1/p')"})
  compadd -a choices
else
  choices=(${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -n "s/^.\{7\}ptxemu $words[2] \([a-z][a-z]*\) .*/\1/p")"})
  ((CURRENT == 3 && $#choices)) && compadd -a choices || _files
fi
