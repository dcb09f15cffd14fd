# Completion for bash. It reads the commands and options from ptxemu's own help, so it cannot go stale.
_ptxemu() {
  local program=${1/#\~/$HOME} word=$2 before=$3 words=''
  if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
    return
  elif ((COMP_CWORD == 1)); then
    words=$("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
  elif [[ $word == -* ]]; then
    words="--help $("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(--[a-z-]*\).*/\1/p')"
  elif [[ $before == --check || $before == --gpu || $before == --fill || $before == --color || $before == --fusion || $before == --engine ]]; then
    # The complaint about a wrong value lists the right ones.
    words=$("$program" run "$before=?" -- true 2>&1 | sed -n 's/.*expected [a-z]* of \(.*\), not .*/\1/p' | tr -d ,)
  elif ((COMP_CWORD == 2)); then
    words=$("$program" "$before" --help 2>/dev/null | sed -n "s/^.\{7\}ptxemu $before \([a-z][a-z]*\) .*/\1/p")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o bashdefault -o default -F _ptxemu ptxemu
