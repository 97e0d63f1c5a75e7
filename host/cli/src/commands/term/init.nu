$env.AGENT_SESSION_ID = "%SESSION%"
def --wrapped "@%NAME%" [...words] { run-external %PROGRAM% term run "--" ...$words }
def --wrapped "@g" [...words] { run-external %PROGRAM% term run "--" ...$words }
$env.config.hooks.pre_execution = ($env.config.hooks.pre_execution? | default [] | append {||
  run-external %PROGRAM% term log "--" (commandline) | complete | ignore
})
# --default
$env.config.hooks.command_not_found = {|name| run-external %PROGRAM% term run "--" (commandline); null }
