export AGENT_SESSION_ID=%SESSION%
__agent_term() { %PROGRAM% term "$@"; }
alias @%NAME%='__agent_term run' @g='__agent_term run'
__agent_log() {
  local status=$? entry
  entry=$(HISTTIMEFORMAT='' builtin history 1)
  if [[ -n ${__agent_entry+set} && $entry != "$__agent_entry" && $entry =~ ^\ *[0-9]+.\ (.*)$ ]]; then
    __agent_term log -- "${BASH_REMATCH[1]}" 2>/dev/null
  fi
  __agent_entry=$entry
  return $status
}
[[ ${PROMPT_COMMAND[*]-} == *__agent_log* ]] || PROMPT_COMMAND="__agent_log${PROMPT_COMMAND:+; $PROMPT_COMMAND}"
# --default
command_not_found_handle() { __agent_term run -- "$@"; }
