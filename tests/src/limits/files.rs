//! Files and input that are too large, too deep or too many.

use super::{assert_said, vast};
use crate::support::model::text;
use crate::support::plugins::{self, succeed};
use crate::support::{Home, Model};

/// What to do to the home first, a command line, its status, and words that it prints.
type Case<'a> = (&'a dyn Fn(&Home), &'a str, i32, &'a str);

/// Runs the cases in turn in one home.
#[track_caller]
fn check(cases: &[Case<'_>]) {
    let (home, model) = (Home::new().capped(), Model::new(|_, _| text("ok")));
    assert_said(cases.iter().map(|(prepare, line, status, expected)| {
        prepare(&home);
        let output = home.brant(&line.split(' ').collect::<Vec<_>>()).model(&model).stdin([b'x'; 100_000]).output();
        let said = format!("{line}: {:?} {}{}", output.status, output.stderr, output.stdout);
        if output.status == Some(*status) { (said, *expected) } else { (said, "the right status") }
    }));
}

fn write(home: &Home, path: &str, contents: String) {
    home.write(path, contents);
}

#[test]
fn input_and_settings() {
    const CONFIG: &str = ".config/brant/config.yaml";
    let aliases: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    check(&[
        (&|home| vast(home, "work/vast", ""), "run -i vast", 1, "over 16 MB"),
        (&|_| (), "session import vast", 1, "over 512 MB"),
        (&|_| (), "secret set A_KEY", 1, "at most 64 kB"),
        (&|home| vast(home, CONFIG, ""), "info", 1, "config.yaml: larger than 4 MB"),
        (&|home| write(home, CONFIG, "[".repeat(1 << 20)), "config get mode", 1, "more than 256 brackets are open"),
        (&|home| write(home, CONFIG, format!("a:\n{}", "- ".repeat(200))), "config get mode", 1, "recursion limit"),
        (&|home| write(home, CONFIG, format!("a0: &a0 x\n{aliases}")), "config get mode", 1, "repeat too much"),
    ]);
}

#[test]
fn what_joins_the_prompt() {
    const RUN: &str = "run -t go --no-session --with-builtin memory";
    let many = |home: &Home, count: u32, path: &str| {
        for number in 0..count {
            home.write(&path.replace('N', &number.to_string()), "---\ndescription: a\n---\nb");
        }
    };
    check(&[
        (&|home| vast(home, "work/AGENTS.md", ""), RUN, 0, "only the first 128 KB"),
        (&|home| vast(home, ".config/brant/memory/a.txt", ""), RUN, 0, "over 1 MiB; split it"),
        (&|home| many(home, 501, "work/.agents/skills/sN/SKILL.md"), RUN, 0, "over 500 skills"),
        (&|home| vast(home, "work/.agents/skills/a/SKILL.md", "---\n"), RUN, 0, "skills/a/SKILL.md"),
        (&|home| many(home, 101, "work/.agents/agents/aN.md"), RUN, 0, "over 100 agents"),
        (&|home| vast(home, "work/.agents/agents/a.md", ""), RUN, 0, "over 64 KiB"),
    ]);
}

#[test]
fn additions_to_hints_and_notes_are_cut() {
    let (home, model) = (Home::new().capped(), Model::script([text("ok")]));
    home.write("work/AGENTS.md", "@1.md");
    (1..6).for_each(|depth| write(&home, &format!("work/{depth}.md"), format!("level{depth} @{}.md", depth + 1)));
    home.run(&model, &["--no-profile"]).env("BRANT_MOIM_MESSAGE_TEXT", "~".repeat(100_000)).ok();
    assert_eq!(["level3", "level4"].map(|word| model.last().system().contains(word)), [true, false]);
    assert!((60_000..=64 << 10).contains(&model.last().texts("user").concat().matches('~').count()));
}

#[test]
fn guards() {
    const RUN: &str = "run -t go --no-session --no-profile";
    check(&[(&|home| vast(home, ".config/brant/adversary.md", ""), RUN, 1, "over 64 KiB")]);
    check(&[(&|home| vast(home, ".agents/plugins/a/hooks/hooks.json", ""), RUN, 1, "over 1 MiB")]);
    const TOO_MUCH: &str = "over 2000 files or 32 MB";
    let bundle = |home: &Home, files: u32| {
        home.write("work/.agents/plugins/a/hooks/hooks.json", "{}");
        (0..files).for_each(|name| drop(home.write(&format!("work/.agents/plugins/a/{name}"), "")));
    };
    check(&[(&|home| bundle(home, 2000), "trust", 1, TOO_MUCH)]);
    check(&[
        (&|home| bundle(home, 0), "trust", 0, ""),
        (&|home| vast(home, "work/.agents/plugins/a/b", ""), "trust", 1, TOO_MUCH),
    ]);
}

#[test]
fn recipes_and_diffs() {
    let recipe = |home: &Home, name: &str, subs: Vec<String>| {
        write(
            home,
            &format!("work/{name}.yaml"),
            format!("title: T\ndescription: D\nprompt: go\nsub_recipes: [{}]", subs.join(",")),
        );
    };
    let chain = |home: &Home| {
        (0..12).for_each(|n| recipe(home, &format!("r{n}"), vec![format!("{{name: a, path: r{}.yaml}}", n + 1)]));
    };
    let fan = |home: &Home| {
        (0..260).for_each(|n| recipe(home, &format!("r{n}"), Vec::new()));
        recipe(home, "fan", (0..260).map(|n| format!("{{name: a{n}, path: r{n}.yaml}}")).collect());
    };
    let diff = |home: &Home| {
        let script = "git init -q; git -c user.name=t -c user.email=t@example.com commit -qm a --allow-empty
            seq 1300000 >long; git add long";
        succeed(std::process::Command::new("sh").args(["-ec", script]).current_dir(home.path("work")));
    };
    check(&[
        (&diff, "review --dry-run", 1, "the diff is over 8 MB"),
        (
            &|home| write(home, "work/long.yaml", "#".repeat(2 << 20)),
            "recipe validate long.yaml",
            1,
            "larger than 1 MB",
        ),
        (&chain, "recipe validate r0.yaml", 1, "256 sub-recipes in all, 8 deep"),
        (&fan, "recipe validate fan.yaml", 1, "256 sub-recipes in all, 8 deep"),
    ]);
}

#[test]
#[cfg(target_os = "linux")]
fn plugins() {
    let copy = |home: &Home, file: std::path::PathBuf| drop(home.write("work/a.so", std::fs::read(file).unwrap()));
    let deep = (0..33).fold(serde_json::json!(0), |inner, _| serde_json::json!([inner]));
    let deep = plugins::Unruly::named("a").with("providers", serde_json::json!([{"id": "a", "config": deep}])).build();
    check(&[
        (&|home| vast(home, "work/a.so", ""), "plugin install a.so", 1, "the limit of 512 MB"),
        (
            &|home| copy(home, plugins::c("babbler", &["-DPADDING=2000000".into()])),
            "plugin install a.so",
            1,
            "over 1 MB",
        ),
        (&|home| copy(home, deep.clone()), "plugin install a.so", 1, "over 32 levels deep"),
        (&|home| vast(home, "work/a.so.minisig", ""), "plugin install a.so", 1, "a.so.minisig"),
    ]);
}
