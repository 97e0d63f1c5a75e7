set -gx AGENT_SESSION_ID %SESSION%
function @%NAME%; %PROGRAM% term run -- $argv; end
function @g; @%NAME% $argv; end
function __agent_log --on-event fish_preexec; %PROGRAM% term log -- $argv[1] 2>/dev/null; end
# --default
function fish_command_not_found; @%NAME% $argv; end
