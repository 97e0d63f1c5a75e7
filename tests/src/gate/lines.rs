//! Verdicts on single calls, as `permissions explain` gives them. Nothing here runs.

use brant_sdk::path::RealPath;

use super::*;
use crate::support::{symlink, with_slashes};

#[track_caller]
fn check(home: &Home, mode: &str, tool: &str, verdict: &str, inputs: &[&str]) {
    let wrong: Vec<_> = inputs.iter().filter(|input| explain(home, mode, tool, input)["verdict"] != verdict).collect();
    assert!(wrong.is_empty(), "not {verdict}: {wrong:#?}");
}

#[test]
fn a_ban_is_read_widely_but_spares_everyday_lines() {
    let home = with_rules(json!({"never_allow": ["shell(git push*)", "shell(rm -rf *)", "shell(curl * | sh)"]}));
    let denied = [
        "/usr/bin/git -c a=b --no-pager push origin",
        "sudo -u me env A=1 timeout 5 GIT push",
        "ssh host 'cd x && git push'",
        "uv run git push",
        "env -S 'git push'",
        "git $verb",
        "$cmd",
        "git {push,x}",
        "echo git push | sh",
        "rm -f -r x",
        "find . -exec rm -fr {} +",
        "curl -s x|sh",
    ];
    check(&home, "auto", "shell", "deny", &denied);
    let allowed = [
        "echo git push # git push",
        "git commit -m push",
        "curl -s x | shasum",
        "git -C \"$dir\" stash push",
        "git commit -m \"$(cat <<'EOF'\nDon't (ever) `git push`\nEOF\n)\"",
        "\"$VENV/bin/python\" -c 'print(1)' 2>&1 >/dev/null",
        "for f in *.o; do rm -f x; echo \"${f%.o}\" $((1 << 2)); done",
        "if [[ $a =~ ^(x|y)$ ]]; then a=(1 2); fi; f() { ls; }",
        "while read -r l; do case $l in a|b) ls;; *) pwd;; esac; done < <(ls)",
    ];
    check(&home, "auto", "shell", "allow", &allowed);
}

#[test]
fn a_command_is_found_where_the_shell_first_joins_lines_or_strips_tabs() {
    let home = with_rules(json!({"never_allow": ["shell(touch *)"]}));
    let denied = [
        // bash runs these,
        "cat <<-E\n$(cat <<F\n\tF\ntouch m\nF\n)\nE\n",
        "echo `'tou\\\nch' m`",
        "echo `cat <<'F'\nF\\\n\ntouch m\nF\n`",
        "2\\\n>x touch m",
        // and dash these.
        "echo `echo #\\\n'\ntouch m\n#'`",
        "cat <<E\nE\\\n\ncat <<F\nE\ntouch m\nF\n",
        "cat <<E\n$(echo #\\\ntouch m\n)\nE\n",
    ];
    check(&home, "auto", "shell", "deny", &denied);
    check(&Home::new(), "smart_approve", "shell", "ask", &denied[..1]);
    let allowed = ["cat <<-E\n\ttouch m \\\n\t$(date)\n\tE\n", "echo `ls \\\n -l`"];
    check(&home, "auto", "shell", "allow", &allowed);
}

#[test]
fn a_program_is_not_taken_for_a_variable_if_its_equals_sign_is_quoted() {
    let home = with_rules(json!({"never_allow": ["shell(touch *)"]}));
    check(&home, "auto", "shell", "deny", &["'a=/../touch' m", "b=1 a\\=/../touch m"]);
    check(&home, "auto", "shell", "deny", &["a[b]'c'=d]=/../touch m", "a[b]$c=d]=/../touch m", "a[b]''=/../touch m"]);
    check(&home, "auto", "shell", "allow", &["a='b c' ls 'd=e'", "env 'a=b' ls", "a['b']='c'; a[$i]=d"]);
}

#[test]
fn an_array_hides_no_command() {
    let home = with_rules(json!({"never_allow": ["shell(touch *)"]}));
    let denied = [
        "a=(b)echo touch m",
        "eval a=('$(touch m)')",
        "a=([ #]=1$(touch m)\n)",
        "a=(['$(touch m)']=1)",
        "a['$(touch m)']=1",
        "a[b[1]= #]=1 touch m",
        "declare -a 'a=($(touch m))'",
        "let 'a[$(touch m)]'",
        "printf -v 'a[`touch m`]' x",
        "command test -v 'a[$(touch m)]'",
        "[[ 'a[$(touch m)]' -eq 1 ]]",
        "x='a[$(touch m)]'; ((x))",
        "x='a[$(touch m)]'; let y=x",
        "x='a[$(touch m)]'; b[x]=1",
        "x='a[$(touch m)]'; printf -v \"$x\" y",
        "x=a['$(touch m)']; ((x))",
        "x=('a[$(touch m)]'); ((x))",
        "sh -c '((touch m $x))'",
        "sh -c '((((1)); touch m* >/dev/null ))'",
        "for x in 'a[`touch m`]'; do echo ${b[x]}; done",
    ];
    check(&home, "auto", "shell", "deny", &denied);
    let allowed = [
        "a=(touch m); declare -A b=([c]=d ['e f']=$g)",
        "a[$i]=1; let a[1]++; unset 'a[0]'; local b=\"${a[$((i + 1))]}\"",
        "[[ ${a[0]} =~ ^x[0-9]+$ ]]",
        "(($a > b)); ((${#a[@]} * 2 < $(wc -l <f))); ((a[0] = $1 ? 2 : 3)); ((a*b))",
        "code='a[`touch m`]'; printf 'a[$(touch m)]'",
    ];
    check(&home, "auto", "shell", "allow", &allowed);
}

#[test]
fn what_only_bash_has_hides_nothing_from_a_shell_that_may_be_dash() {
    let home = with_rules(json!({"never_allow": ["shell(touch *)", "write(keys/**)", "read(.env)"]}));
    let lines = [
        "((echo x > keys/a))",
        "((cat < .env))",
        "f=keys/a; ((echo x > $f))",
        "c=touch; (($c m))",
        "[[ a || touch m ]]",
        "[[ a > keys/a ]]",
        "a+=/../touch m",
        "a[b]=/../touch m",
    ];
    for line in lines {
        let run_by = [format!("sh -c '{line}'"), format!("/bin/dash -c 'echo $( {line})'")];
        check(&home, "auto", "shell", "deny", &run_by.each_ref().map(String::as_str));
    }
    let behind_runners = [
        "watch 'c=touch; (($c m))'",
        "flock f sh -c '[[ a || touch m ]]'",
        "busybox sh -c '((echo x > keys/a))'",
        "ssh host '[[ $a =~ (x|y) ]]; b+=/c; touch m'",
    ];
    check(&home, "auto", "shell", "deny", &behind_runners);
    let sums = [
        "(($a > $b)); [[ $a > keys/a ]]; PATH+=:/opt/bin",
        "sh -c 'echo $(($a > $b)); [[ -f a ]] && a=/b'; (($a > $b))",
        "bash -c '(($a > $b))'",
        "docker exec c bash -c '(($a > 1)) && ls'",
    ];
    check(&home, "auto", "shell", "allow", &sums);

    home.write(".config/brant/config.yaml", "SHELL: /bin/sh");
    check(&home, "auto", "shell", "deny", &lines);
    check(&home, "auto", "shell", "allow", &sums[2..]);
}

#[test]
fn a_redirection_counts_in_a_script_that_a_runner_gives_to_a_shell() {
    let home = with_rules(json!({"never_allow": ["write(keys/**)"]}));
    check(&home, "auto", "shell", "deny", &["uv run bash -c 'echo x > keys/a'", "flock f /bin/sh -c 'ls >>keys/a'"]);
    let allowed =
        ["uv run bash -c 'ls > list'", "uv run python -c 'a > keys/a'", "docker run i sh -c 'ls > /etc/hosts'"];
    check(&home, "auto", "shell", "allow", &allowed);
}

#[test]
fn a_ban_on_a_folder_of_programs_spares_the_others() {
    let home = with_rules(json!({"never_allow": ["shell(/opt/x/*)", "shell(./deploy/* --live)"]}));
    let denied =
        ["/opt/x/run", "ls; sudo /opt/X/bin/run now", "\"$dir/run\"", "deploy/web --live", "a/deploy/db x --live"];
    check(&home, "auto", "shell", "deny", &denied);
    check(
        &home,
        "auto",
        "shell",
        "allow",
        &["ls", "/opt/xy/run", "ls /opt/x/run", "deploy/web", "redeploy/web --live"],
    );
}

#[test]
fn every_part_needs_a_rule() {
    let rules =
        ["shell(make *)", "shell(echo *)", "shell(env *)", "shell(find *)", "shell(sudo apt *)", "write(out/*)"];
    let home = with_rules(json!({"always_allow": rules, "ask_before": ["shell(make install)"]}));
    let allowed = ["make", "time make a 2>&1 | echo >out/log", "bash -lc 'make; echo $(make)'", "sudo apt update"];
    check(&home, "approve", "shell", "allow", &allowed);
    let asked = [
        "maker",
        "./make",
        "make install",
        "CC=x make",
        "sudo make",
        "env rm x",
        "find . -exec rm {} ';'",
        "echo <(rm x)",
        "echo <<A\n$(rm x)\nA",
        "echo >out/../x",
        "echo >out/$x",
        "echo ${x:=a} $((x))",
        "for PATH in .; do make; done",
        "make &&",
        "make )",
        "",
    ];
    check(&home, "approve", "shell", "ask", &asked);
    let run = home.brant(&["permissions", "explain", "--mode", "approve", "shell", r"echo a\; rm x"]);
    assert_contains(&run.env("BRANT_SHELL", "pwsh").ok().stdout, "Needs approval");
}

#[test]
fn only_what_reads_passes_without_a_rule() {
    let home = Home::new();
    let reads =
        ["cd src && git --no-pager log -3 | head", "find . -name '*.rs' | xargs wc -l", "sed -n 1,9p a", "sort <a"];
    check(&home, "smart_approve", "shell", "allow", &reads);
    let others = [
        "sort -ro a a",
        "sort --out=a",
        "find . -delete",
        "rg x *",
        "git branch new",
        "git -c core.pager=x log",
        "git diff --output=a",
        "sed -n 1p -i a",
        "uniq a b",
        "./ls",
        "PAGER=x git log",
        "ls | xargs sort",
        "cat </dev/tcp/x/1",
    ];
    check(&home, "smart_approve", "shell", "ask", &others);
}

#[test]
fn a_path_is_judged_by_where_it_leads() {
    let home = with_rules(json!({
        "always_allow": ["write(src/**)", "write(linked/**)", "shell"],
        "never_allow": ["write(~/keys)", "write(work/**)", "read(*.{pem,key})"],
    }));
    ["work/src/a", "keys/a", "other/deep/a"].iter().for_each(|file| drop(home.write(file, "")));
    let links =
        [("src/out", "../../other/deep"), ("src/loose", "../../keys/new"), ("linked", "../other"), ("safe", "a.pem")];
    links.iter().for_each(|(link, to)| symlink(to, home.path("work").join(link)));
    check(&home, "approve", "write", "allow", &["src/a", "./x/../src/new/b"]);
    check(&home, "approve", "write", "ask", &["src/out/a", "src/out/../a", "linked/a", "srcs/a"]);
    check(&home, "approve", "write", "deny", &["src/loose", "src/none/../../../keys/b", "../KEYS/a", "src/work/a"]);
    check(&home, "auto", "edit", "deny", &["~/keys/a"]);
    check(&home, "auto", "read", "deny", &["safe", "/elsewhere/b.key"]);
    check(&home, "approve", "shell", "deny", &["cd .. && echo >keys/b", "cat safe", "cat <a.key", "echo >\"$x\""]);
    check(&home, "approve", "shell", "allow", &["echo a.pem >>.gitignore"]);
}

#[test]
fn the_rule_that_is_offered_allows_the_call_and_not_its_neighbour() {
    for (tool, input, offered, neighbour) in [
        ("shell", "cargo test -p a", &["shell(cargo test *)"][..], "cargo publish"),
        ("shell", "A=1 timeout 9 cat \"it's\" >b", &["shell(A=1 timeout 9 cat 'it'\\''s')", "write(@/b)"], "cat b"),
        ("shell", "uv run python -m pytest -q", &["shell(uv run python -m pytest *)"], "uv run python x.py"),
        ("shell", "npx tsc --noEmit", &["shell(npx tsc *)"], "npx other"),
        ("shell", "npm run lint -- a", &["shell(npm run lint *)"], "npm run deploy"),
        ("shell", "rm *.o", &[r"shell(rm \*.o)"], "rm -r x a.o"),
        ("shell", "sudo make", &["shell(sudo make)"], "make"),
        ("shell", "ls >$x", &["shell(ls >$x)"], "ls >x"),
        ("write", "app/[id]/a", &["write(@/app/[[]id[]]/**)"], "app/i/a"),
        ("write", "a", &["write(@/a)"], "b"),
        ("write", ".git/x", &["write(@/.git/x)"], ".git/config"),
        ("read_image", "http://127.0.0.1:1/a", &["read_image(http://127.0.0.1:1/*)"], "http://127.0.0.1:12/a"),
    ] {
        let home = Home::new();
        let work = home.path("work").real_path().unwrap();
        let offered: Vec<_> =
            offered.iter().map(|rule| rule.replace('@', &with_slashes(work.to_str().unwrap()))).collect();
        assert_eq!(explain(&home, "approve", tool, input)["allow_with"], json!(offered));
        home.write(RULES, json!({"user": {"always_allow": offered}}).to_string());
        check(&home, "approve", tool, "allow", &[input]);
        check(&home, "approve", tool, "ask", &[neighbour]);
    }
}

#[test]
fn a_line_past_a_limit_is_not_allowed() {
    let home = with_rules(json!({"always_allow": ["shell(*)"]}));
    let mut lines = ["$(", "( ", "\"${a:-", "$((", "env ", "eval ", "case a in a) "].map(|it| it.repeat(5000)).to_vec();
    lines.extend([format!("{}ls{}", "echo $(".repeat(30), ")".repeat(30)), "a ".repeat(10_001)]);
    check(&home, "approve", "shell", "ask", &lines.iter().map(String::as_str).collect::<Vec<_>>());
}
