$env:AGENT_SESSION_ID = '%SESSION%'
# A word that starts with @ is a splat here, so the command has another name.
function global:Ask-%NAME% { & %PROGRAM% term run '--' @args }
Set-Alias -Scope Global g@ Ask-%NAME%
Set-PSReadLineOption -AddToHistoryHandler {
  param($line)
  if ($line -notmatch '^(Ask-%NAME%|g@)') { & %PROGRAM% term log '--' $line 2>$null }
  [Microsoft.PowerShell.PSConsoleReadLine]::GetDefaultAddToHistoryOption($line)
}
# --default
$ExecutionContext.InvokeCommand.CommandNotFoundAction = {
  param($name, $lookup)
  if ($lookup.CommandOrigin -eq 'Runspace' -and $name -notlike 'get-*') {
    $lookup.CommandScriptBlock = { Ask-%NAME% $name @args }.GetNewClosure()
  }
}
