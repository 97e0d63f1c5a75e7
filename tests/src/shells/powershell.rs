use std::process::Command;
use std::sync::LazyLock;

use super::*;
use crate::support::assert_contains;
use crate::support::model::call;
use crate::support::plugins::succeed;

const QUIET: [(&str, &str); 2] = [("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")];

/// The program itself, as what is on the `PATH` may be a script for `sh`.
static PWSH: LazyLock<String> = LazyLock::new(|| {
    let mut pwsh = Command::new("pwsh");
    succeed(pwsh.envs(QUIET).args(["-NoProfile", "-Command", "(Get-Process -Id $PID).Path"])).trim().into()
});

fn in_pwsh(home: &Home, run: Run) -> Run {
    QUIET.into_iter().fold(with_only(&PWSH, home, run), |run, (name, value)| run.env(name, value))
}

#[test]
#[ignore = "needs pwsh"]
fn pwsh_runs_commands_in_their_folder_and_gives_their_status() {
    let home = Home::new();
    home.write("work/it’s [a]/note.txt", "né 日本");
    home.write("work/fail.ps1", "exit 7");
    let in_folder = call("shell", json!({"command": "Get-Content note.txt # read", "cwd": "it’s [a]"}));
    let model = Model::script([in_folder, shell("./fail.ps1"), shell("gi absent"), text("done")]);
    in_pwsh(&home, home.run(&model, &[])).ok();
    assert_contains(&model.last().system(), "Commands run in pwsh.");
    let results = model.last().tool_results();
    assert_eq!(results[0].trim(), "né 日本");
    assert_contains(&results[1], "code 7");
    assert_contains(&results[2], "code 1");
}

#[test]
#[ignore = "needs pwsh"]
fn pwsh_runs_a_script_that_starts_with_using() {
    let home = Home::new();
    let script = "using namespace System.IO\n[Path]::GetExtension('a.txt')";
    assert_eq!(results(&[script], |model| in_pwsh(&home, home.run(model, &[])))[0].trim(), ".txt");
}

#[test]
#[ignore = "needs pwsh"]
fn pwsh_runs_a_hook_and_refuses_one_for_sh() {
    let home = Home::new();
    let script = "$call = [Console]::In.ReadToEnd() | ConvertFrom-Json\n\
        if ($call.tool_input.command -match 'né') { [Console]::Error.Write('not today'); exit 2 }";
    home.write(&format!("{BUNDLE}/check.ps1"), script);
    add_hook(&home, "${PLUGIN_ROOT}/check.ps1");
    let run = |model: &Model| in_pwsh(&home, home.run(model, &[]));
    assert_contains(&results(&["ni né", "ni made"], run)[0], "not today");
    assert!(!home.path("work/né").exists() && home.path("work/made").exists());
    add_hook(&home, "${PLUGIN_ROOT}/check.sh");
    assert_contains(&results(&["ni other"], run)[0], "a script for `sh`");
}

#[test]
#[ignore = "needs pwsh"]
fn pwsh_runs_a_recipes_check_and_gets_a_value_as_one_word() {
    let home = Home::new();
    let model = Model::new(|_, _| text("done"));
    let check = r#"if (-not (Test-Path -LiteralPath {{ name }})) { Write-Error "no {{ name }}"; exit 4 }"#;
    in_pwsh(&home, run_check(&home, &model, check)).fails(1, "exit code 4");
    assert_contains(&model.last().texts("user").concat(), &format!("no {AWKWARD}"));
    home.write(&format!("work/{AWKWARD}"), "");
    in_pwsh(&home, run_check(&home, &model, check)).ok();

    home.write(".config/brant/permission.yaml", "user: {never_allow: ['shell(rm -rf *)']}");
    in_pwsh(&home, run_check(&home, &model, "ri -r -fo {{ name }}")).fails(1, "rm -rf");
}

#[test]
#[ignore = "needs pwsh"]
fn pwsh_runs_the_check_of_an_edited_file() {
    let home = Home::new();
    home.write("work/my check.ps1", "Get-Content -LiteralPath $args[0]; exit 1");
    home.write(".config/brant/config.yaml", r#"edit_check: '"./my check.ps1"'"#);
    let model = Model::script([call("write", json!({"path": AWKWARD, "content": "TODO"})), text("done")]);
    in_pwsh(&home, home.run(&model, &[])).ok();
    assert_contains(&model.last().tool_results()[0], "ended with exit code 1.]\nTODO");
}

/// Each line is shown to do the banned thing, so that the gate is held to PowerShell and not to our idea of it.
#[test]
#[ignore = "needs pwsh"]
fn pwsh_does_nothing_that_is_banned_however_it_is_spelled() {
    let lines = [
        "NI FILE",
        "ne`w-i`TEM FILE",
        "N'e'w\"-\"Item FILE",
        "& “ni” FILE",
        ".'ni'FILE",
        "echo a\rni\u{a0}FILE",
        "echo a#b; ni FILE",
        "echo 'a\\'; ni FILE; echo '\\'",
        "echo ‘a'; ni FILE; echo 'b’",
        "echo <# ' #> a; ni FILE <# ' #>",
        "echo a(ni FILE)",
        "echo \"a$(ni FILE)\"",
        "echo -a:$(ni FILE)",
        "echo \"\"\"\"; ni FILE",
        "$a = ni FILE",
        "1 + (ni FILE).Length",
        "$null = @{ a = ni FILE }",
        "(1, 2)[(ni FILE).Length]",
        "1 | % { ni FILE }",
        "if (1) { } else { }ni FILE",
        "do { } until (ni FILE)",
        "foreach ($a in ni FILE) { }",
        "return ni FILE",
        "echo @\"\n$(ni FILE)\n\"@",
        "iex 'ni FILE'",
        "& ('n' + 'i') FILE",
        "sal x ni; x FILE",
    ];
    let lines: Vec<_> =
        lines.iter().enumerate().map(|(number, line)| line.replace("FILE", &format!("f{number}"))).collect();
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    for (rules, is_done) in [("{}", true), ("{never_allow: ['shell(New-Item *)']}", false)] {
        let home = Home::new();
        home.write(".config/brant/permission.yaml", format!("user: {rules}"));
        let results = results(&lines, |model| in_pwsh(&home, home.run(model, &[])));
        for (number, line) in lines.iter().enumerate() {
            assert_eq!(home.path(&format!("work/f{number}")).exists(), is_done, "{line}: {}", results[number]);
        }
    }
}
