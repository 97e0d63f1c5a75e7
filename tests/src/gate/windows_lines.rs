//! Verdicts on lines for PowerShell and cmd, and on Windows's paths. Nothing here runs, so neither shell is needed.

use super::*;

#[track_caller]
fn check(home: &Home, shell: &str, mode: &str, verdict: &str, lines: &[&str]) {
    home.write(".config/brant/config.yaml", format!("SHELL: {shell}"));
    let wrong: Vec<_> = lines.iter().filter(|line| explain(home, mode, "shell", line)["verdict"] != verdict).collect();
    assert!(wrong.is_empty(), "not {verdict} in {shell}: {wrong:#?}");
}

fn with_command_bans() -> Home {
    with_rules(json!({"never_allow": ["shell(git push*)", "shell(rm -rf *)", "shell(curl * | sh)"]}))
}

/// With `.env`, which may not be read, and `keys`, which may not be changed.
fn with_path_bans() -> Home {
    let home = with_rules(json!({"never_allow": ["read(.env)", "write(keys/**)", "read(~/private)"]}));
    for file in ["work/.env", "work/keys/a.pem", "work/src/a.rs", "private/diary"] {
        home.write(file, "");
    }
    home
}

#[cfg(unix)]
#[test]
fn a_name_from_windows_changes_nothing_in_another_line() {
    let home = with_rules(json!({"never_allow": ["shell(git push*)", "shell(./install.ps1 *)"]}));
    let allowed = ["conda install powershell -y", "docker run --name pwsh -e A=b image", "install -m 755 a b"];
    check(&home, "bash", "auto", "allow", &allowed);
    check(&home, "bash", "auto", "deny", &["./install.ps1 now", "ssh host pwsh -enc AAA", "ssh host pwsh -c git push"]);
}

#[test]
fn a_ban_on_a_file_holds_where_only_its_folder_is_named() {
    let denied = ["Get-ChildItem ~/private | Import-Csv", "Get-ChildItem -Force | Format-Hex", "findstr -s KEY *"];
    check(&with_path_bans(), "pwsh", "auto", "deny", &denied);
}

#[test]
fn a_ban_on_a_path_follows_windowss_own_programs_in_bash() {
    let home = with_path_bans();
    let denied = [
        "findstr //s KEY '*'",
        "robocopy . ../backup //E",
        "robocopy . /tmp //E",
        "robocopy src keys",
        "xcopy.exe src/a.rs keys/b //Y",
    ];
    check(&home, "bash", "auto", "deny", &denied);
    check(&home, "bash", "auto", "allow", &["findstr //s main '*.rs'", "robocopy src out -E", "xcopy src out //S"]);
}

#[test]
fn a_ban_that_names_a_programs_ending_holds_without_it() {
    let home = with_rules(json!({"never_allow": ["shell(npm.cmd publish*)"]}));
    check(&home, "pwsh", "auto", "deny", &["npm publish", "NPM.ps1 publish --tag a", "npm.cmd publish"]);
    check(&home, "pwsh", "auto", "allow", &["npm test"]);
}

#[test]
fn a_ban_holds_in_powershells_words() {
    let denied = [
        "Remove-Item -Recurse -Force x",
        "ri x -r -fo",
        "DEL -Force:$true –Rec x",
        r"Microsoft.PowerShell.Management\Remove-Item x -Recurse -Force",
        "Remove-Item @options",
        r"& 'C:\Program Files\Git\cmd\Git.exe' push",
        "git.cmd push",
        "git '' push",
        r#"git '"push"'"#,
        "git ('pu' + 'sh')",
        "git $verb",
        "& $program",
        "& (Get-Command git) push",
        "iex $text",
        "'git push' | Invoke-Expression",
        "Start-Process git -ArgumentList 'push origin'",
        "Set-Alias g git; g push",
        "${function:g} = 'git push'; g",
        "[Diagnostics.Process]::Start('git', 'push')",
        "[scriptblock]::Create($text).Invoke()",
        "$ExecutionContext.InvokeCommand.InvokeScript($text)",
        "Get-Item x | % Delete",
        "git --% push",
        "iwr x | SH",
        "cmd /c rd /s /q x",
        "bash.exe -c 'git push'",
        "wsl git push",
        "echo 'unclosed",
    ];
    check(&with_command_bans(), "pwsh", "auto", "deny", &denied);
}

#[test]
fn everyday_powershell_passes_a_ban() {
    let allowed = [
        "git status; git commit -m 'do not push' # git push",
        "git commit -m @'\nDon't (ever) `git push`\n'@",
        "git log --format='%h %s' -5 2>&1 | Select-Object -First 3",
        r"Get-ChildItem -Recurse -Filter *.rs src | Where-Object { $_.Length -gt 1kb } | Sort-Object Length -Descending",
        "gci | Select-Object Name, @{Name = 'KB'; Expression = { [math]::Round($_.Length / 1KB, 1) }}",
        r"if (Test-Path .\out) { Remove-Item .\out\a.txt } else { New-Item -ItemType Directory out | Out-Null }",
        r#"foreach ($f in Get-ChildItem src) { Write-Host "$($f.Name): $((Get-Content $f).Count)" }"#,
        "$env:RUST_LOG = 'debug'; cargo test -p a -- --nocapture 2>$null",
        r#"& "$env:USERPROFILE\venv\Scripts\python.exe" -m pytest && .\build.ps1 -Fast"#,
        "(Get-Content a.txt -Raw) -replace 'a', 'b' | Set-Content a.txt",
        "try { npm run build } catch { exit 1 } finally { $LASTEXITCODE }",
        "for ($i = 0; $i -lt 3; $i++) { 1..3 | % { $_ * $i } }",
        "Get-Content log.txt -Tail 20 `\n  | Select-String -Pattern 'error|warn'",
    ];
    check(&with_command_bans(), "powershell", "auto", "allow", &allowed);
}

#[test]
fn a_ban_holds_in_cmds_words_and_everyday_lines_pass() {
    let home = with_command_bans();
    let denied = [
        "g^it pu^sh",
        r#"echo 'a & "GIT.exe" "push"'"#,
        "@;git,push",
        "git>nul push",
        "rd /S/Q x",
        "del/q /s x",
        "if not exist x (echo a) else (git push)",
        "for %f in (a b) do git push",
        "for /f %f in ('git push') do echo %f",
        "call git push",
        r#"start "" /b git push"#,
        "%program% push",
        "%ComSpec:~-7,3% /c x",
        "echo a | echo ^& git push",
    ];
    check(&home, "cmd", "auto", "deny", &denied);
    let allowed = [
        r#"git commit -m "a & git push" && echo done ^& git push"#,
        r"cd /d src\app & dir /b /s *.rs | findstr /i main > nul 2>&1",
        r"if exist out (del out\a.txt) else mkdir out",
        "set RUST_LOG=debug&& cargo test",
        "echo %PATH%",
    ];
    check(&home, "cmd", "auto", "allow", &allowed);
}

#[test]
fn a_ban_holds_when_bash_starts_either() {
    let home = with_command_bans();
    let denied = [
        "cmd //c 'g^it push'",
        "CMD.EXE /D /C rd /s /q x",
        "powershell.exe -NoProfile -c 'ri -r -fo x'",
        "powershell ri -r -fo x",
        "pwsh -ep Bypass -enc ZwBpAHQAIABwAHUAcwBoAA==",
        "pwsh -EncodedCommand garbled",
        "echo git push | pwsh -Command -",
        "echo git push | cmd",
        "uv run pwsh -c 'iex $text'",
        r"'C:\Git\cmd\git.exe' push",
        "SUDO git push",
    ];
    check(&home, "bash", "auto", "deny", &denied);
    let allowed =
        ["cmd //c dir", "pwsh -File build.ps1", "pwsh --version", "pwsh -e bABzAA==", "conda install powershell"];
    check(&home, "bash", "auto", "allow", &allowed);
}

#[test]
fn a_ban_may_be_in_windowss_words() {
    let bans = ["shell(Remove-Item -Recurse *)", r"shell(C:\Tools\*)", "shell(Stop-Service *)", "shell(*.ps1 --live)"];
    let home = with_rules(json!({"never_allow": bans}));
    let denied = ["rm x -R", "erase -rec x", "cmd /c rmdir /s x", "c:/tools/Deploy", "spsv a", r".\Go.PS1 --live"];
    check(&home, "pwsh", "auto", "deny", &denied);
    let allowed = ["Remove-Item x -Force -ErrorAction Continue", r"C:\Toolset\a", r".\go.ps1", "cargo run --live"];
    check(&home, "pwsh", "auto", "allow", &allowed);
}

#[test]
fn a_ban_on_a_path_follows_cmdlets_and_cmds_own_commands() {
    let home = with_path_bans();
    let denied = [
        r"gc .\.ENV",
        "Get-Content -LiteralPath:'.env'",
        "content *nv",
        r"type $HOME\private\diary",
        r"cd ..; Get-Content private\diary",
        "$name = '.env'; python a.py $name",
        "Get-Content $name",
        "gci -Recurse | sls KEY",
        "Select-String KEY *",
        "Copy-Item . ../backup -Recurse",
        "${C:.env}",
        "[IO.File]::ReadAllText($name)",
        r"echo a *> keys\b",
        r"Set-Content -Value a -Pa keys\b",
        r"'a' | Out-File keys\b",
        r"Copy-Item src\a.rs -Destination keys",
        r"Rename-Item keys\a.pem b.pem",
        "New-Item -Path keys -Name b",
        "gci *.pem | Remove-Item",
        r"iwr https://example.com -OutFile keys\b",
    ];
    check(&home, "pwsh", "auto", "deny", &denied);
    let allowed = [
        r"Get-Content src\a.rs, keys\a.pem | Select-String .env",
        "gci -Recurse -Filter *.rs | Select-String main",
        "gci | ? { $_.Name -ne '.env' }",
        r"Set-Content src\b.rs -Value keys\a.pem",
        r"Copy-Item keys\a.pem src",
    ];
    check(&home, "pwsh", "auto", "allow", &allowed);
    let denied = ["type .e*", "findstr /s KEY *.*", "more < .env", r"echo a>keys\b", "del keys", "del /s *.pem"];
    check(&home, "cmd", "auto", "deny", &denied);
    check(
        &home,
        "cmd",
        "auto",
        "allow",
        &[r"type src\a.rs", "findstr /s main *.rs", r"copy keys\a.pem src", "del /s *.o"],
    );
}

#[test]
fn rules_that_allow_add_up_in_powershell_too() {
    let home = with_rules(json!({"always_allow": ["shell(cargo test *)", r"shell(.\build.ps1 *)"]}));
    let allowed = [
        "cargo test -p a 2>&1 | Select-Object -Last 5",
        r".\build.ps1 -Fast; git status",
        r"gci src -Recurse | ? { $_.Name -like '*.rs' } | % FullName",
    ];
    check(&home, "pwsh", "smart_approve", "allow", &allowed);
    let asked = [
        "cargo test (Remove-Item x)",
        r#"cargo test "$(ni x)""#,
        "cargo test > log",
        "$env:PATH = '.'; cargo test",
        "gci | % { ri $_ }",
        r".\Get-Content a",
        "function cargo { ni x }; cargo test",
    ];
    check(&home, "pwsh", "smart_approve", "ask", &asked);
}

#[test]
fn a_built_in_rule_holds_in_any_letter_case() {
    let home = Home::new();
    check(&home, "bash", "auto", "ask", &["echo > ~/.CONFIG/brant/Permission.yaml", "Brant.exe config set a b"]);
}

#[cfg(windows)]
#[test]
fn a_ban_holds_for_every_spelling_of_a_path() {
    let home = Home::new();
    let file = home.write("vault/long secret name.txt", "").display().to_string().replace('/', r"\");
    let (drive, rest) = (&file[..1], &file[3..]);
    let spellings = [
        file.to_uppercase(),
        file.replace('\\', "/"),
        format!(r"\\?\{file}"),
        format!(r"\\localhost\{drive}$\{rest}"),
        format!("{file}. ."),
        format!("{file}::$DATA"),
        r"~\vault.\long secret name.txt".into(),
        format!("/{}/{}", drive.to_lowercase(), rest.replace('\\', "/")),
    ];
    let patterns = [file.clone(), format!(r"\\?\{file}"), r"~\vault\*.txt".into(), spellings[7].clone()];
    for pattern in patterns {
        home.write(RULES, json!({"user": {"never_allow": [format!("read({pattern})")]}}).to_string());
        for path in &spellings {
            assert_eq!(explain(&home, "auto", "read", path)["verdict"], "deny", "{pattern}: {path}");
            check(&home, "bash", "auto", "deny", &[&format!("cat '{path}'")]);
        }
        check(&home, "bash", "auto", "allow", &["cat ~/vault/other.md"]);
    }
}
