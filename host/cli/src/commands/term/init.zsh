export AGENT_SESSION_ID=%SESSION%
__agent_term() { %PROGRAM% term "$@"; }
alias @%NAME%='noglob __agent_term run' @g='noglob __agent_term run'
__agent_log() { __agent_term log -- "$1" 2>/dev/null; }
autoload -Uz add-zsh-hook
add-zsh-hook preexec __agent_log
# --default
command_not_found_handler() { __agent_term run -- "$@"; }
