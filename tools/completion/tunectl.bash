# shellcheck shell=bash
# Completion of tunectl for bash. It reads commands and flags from --help, so it is never stale.

_tunectl() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local program=${1/#\~\//$HOME/} path=() help commands word kind
  # Bash makes three words of --flag=value.
  if [[ $current == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}" ""; do
    help=$(command "$program" "${path[@]}" --help 2>/dev/null) || return
    # From CLI11 2.5 on, headings are in capitals and long flags have a column of their own.
    help=$(sed -E 's/^([A-Z])([A-Z]+:)$/\1\L\2/; s/^(  -.,) +/\1/; s/^ {10}--/  --/' <<<"$help")
    commands=$(sed -n '/^Subcommands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p' <<<"$help")
    if [[ -z $word ]] || ! grep -qxF -- "$word" <<<"$commands"; then break; fi
    path+=("$word")
  done

  # What is wanted here: the value of a flag, a flag, a command, or the first positional.
  if [[ $previous =~ ^--[a-z-]+$ ]]; then
    kind=$(sed -n "s/^  $previous \([^ ]\+\).*/\1/p" <<<"$help")
  fi
  if [[ -z $kind && $current == -* ]]; then
    kind="{$(sed -n 's/^  \(-.,\)\?\(--[a-z-]*\).*/\2/p' <<<"$help")}"
  fi
  if [[ -z $kind && -n $commands ]]; then kind="{$commands}"; fi
  if [[ -z $kind ]]; then kind=$(sed -n '/^Positionals:/{n;s/^  \([A-Z]*\).*/\1/p}' <<<"$help"); fi

  COMPREPLY=()
  case $kind in
    *"{"*)
      kind=${kind#*\{}
      mapfile -t COMPREPLY < <(compgen -W "${kind//[,\}]/ }" -- "$current")
      ;;
    DIR) compopt -o dirnames ;;
    FILE) compopt -o default ;;
  esac
}

complete -F _tunectl tunectl
