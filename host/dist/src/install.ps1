# Installs one version on Windows, after checking its archive against the checksum below.
#
#   .\install.ps1 [-Prefix FOLDER] [-From ADDRESS|FOLDER]
param([string] $Prefix, [string] $From)

# A function, so that its settings do not outlast it in a session that pipes it to iex. It throws, as exit would close that.
function Install-Release([string] $Prefix, [string] $From, [string] $ScriptFolder) {
  $ErrorActionPreference = 'Stop'
  # Windows PowerShell downloads many times slower while it draws a bar.
  $ProgressPreference = 'SilentlyContinue'

  $name = '@name@'
  $version = '@version@'
  $checksums = '@checksums@'
  if (-not $From) { $From = '@from@' }
  if (-not $From) { $From = $ScriptFolder }
  if (-not $From) { throw 'say where the archive is with -From' }
  if (-not $Prefix) { $Prefix = Join-Path $HOME '.local' }

  $hashes = @{}
  foreach ($line in $checksums -split '\r?\n') {
    $hash, $file = $line -split '  '
    $hashes[$file] = $hash
  }
  # Windows on ARM also runs programs for x86-64.
  $archive = "$name-$version-windows-x86_64.zip"
  $forArm = "$name-$version-windows-aarch64.zip"
  $isArm = $env:PROCESSOR_ARCHITECTURE -eq 'ARM64' -or $env:PROCESSOR_ARCHITEW6432 -eq 'ARM64'
  if ($isArm -and $hashes[$forArm]) { $archive = $forArm }
  if (-not $hashes[$archive]) { throw "$name $version was not built for windows-x86_64" }

  # Windows PowerShell would pass on a backslash at its end as a quote.
  $Prefix = (New-Item -ItemType Directory -Force -Path $Prefix).FullName -replace '(?<!:)\\$'
  # Not in the temporary folder, where programs may be forbidden to run.
  $work = (New-Item -ItemType Directory -Force -Path (Join-Path (Join-Path $Prefix 'lib') ".$name.$PID")).FullName
  try {
    $source = "$($From.TrimEnd('/', '\'))/$archive"
    $zip = Join-Path $work 'archive.zip'
    try {
      if ($From -match '^https?://') {
        Invoke-WebRequest -UseBasicParsing -Uri $source -OutFile $zip
      } else {
        Copy-Item -LiteralPath $source -Destination $zip
      }
    } catch {
      throw "cannot get $source; say where it is with -From. $($_.Exception.Message)"
    }
    if ((Get-FileHash -Algorithm SHA256 -LiteralPath $zip).Hash -ne $hashes[$archive]) {
      throw "$archive does not match its checksum, so nothing was installed; fetch this script and the archive again"
    }
    Expand-Archive -LiteralPath $zip -DestinationPath $work
    & (Join-Path $work "$name-$version/bin/$name.exe") update --install $Prefix
    if ($LASTEXITCODE -ne 0) { throw "$name could not install itself" }
  } finally {
    Remove-Item -LiteralPath $work -Recurse -Force -ErrorAction SilentlyContinue
  }
}

# Last, so that a script that was cut short does nothing.
Install-Release $Prefix $From $PSScriptRoot
