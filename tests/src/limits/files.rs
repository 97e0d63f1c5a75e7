//! Files and input that are too large, too deep or too many.

use super::{assert_said, endless, limit, stating, vast};
use crate::support::model::text;
use crate::support::plugins::{self, succeed};
use crate::support::server::{Response, Server};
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
fn an_imported_session_has_the_limits_of_any_yaml() {
    let repeats = format!("{{a: &a [{}], b: [{}]}}", "x,".repeat(20_000), "*a,".repeat(20_000));
    let nested = "[".repeat(1 << 20);
    let (too_much, too_deep) = ("repeat too much", "brackets are open");
    let import = "session import in";
    check(&[
        (&|home| write(home, "work/in", format!("name: {repeats}\nconversation: []\n")), import, 1, too_much),
        (&|home| write(home, "work/in", format!("conversation:\n- {repeats}\n")), import, 1, too_much),
        (&|home| write(home, "work/in", format!("conversation:\n- {{}}\nname: {repeats}\n")), import, 1, too_much),
        (&|home| write(home, "work/in", format!("conversation:\n- {nested}\n")), import, 1, too_deep),
    ]);
}

#[test]
fn input_and_settings() {
    const CONFIG: &str = ".config/brant/config.yaml";
    let aliases: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let repeats = format!("a: &a [{}]\nb: [{}]", "x,".repeat(100), "*a,".repeat(limit("yaml_limits::ALLOWANCE") / 90));
    check(&[
        (&|home| vast(home, "work/vast", ""), "run -i vast", 1, &stating("run::input::MAX_BYTES", "over {MB} MB")),
        (&|_| (), "session import vast", 1, &stating("session::import::MAX_BYTES", "over {MB} MB")),
        (&|_| (), "secret set A_KEY", 1, &stating("secret::MAX_BYTES", "at most {KB} kB")),
        (
            &|home| vast(home, CONFIG, ""),
            "info",
            1,
            &stating("base::files::MAX_TEXT_BYTES", "config.yaml: larger than {MB} MB"),
        ),
        (
            &|home| write(home, CONFIG, "[".repeat(1 << 20)),
            "config get mode",
            1,
            &stating("files::MAX_OPEN_BRACKETS", "more than {N} brackets are open"),
        ),
        (
            &|home| write(home, CONFIG, format!("a:\n{}", "- ".repeat(limit("files::NESTING") + 1))),
            "config get mode",
            1,
            "recursion limit",
        ),
        (&|home| write(home, CONFIG, format!("a0: &a0 x\n{aliases}")), "config get mode", 1, "repeat too much"),
        (&|home| write(home, CONFIG, repeats.clone()), "config get mode", 1, "repeat too much"),
    ]);
}

#[test]
fn what_joins_the_prompt() {
    const RUN: &str = "run -t go --no-session --with-builtin memory";
    let many = |home: &Home, count: usize, path: &str| {
        for number in 0..count {
            home.write(&path.replace('N', &number.to_string()), "---\ndescription: a\n---\nb");
        }
    };
    let long_name =
        format!("---\nname: {}\ndescription: a\n---", "a".repeat(limit("front_matter::MAX_NAME_CHARS") + 1));
    check(&[
        (&|home| vast(home, "work/AGENTS.md", ""), RUN, 0, &stating("hints::MAX_BYTES", "only the first {KB} KB")),
        (
            &|home| vast(home, ".config/brant/memory/a.txt", ""),
            RUN,
            0,
            &stating("memory::files::MAX_BYTES", "over {MB} MiB; split it"),
        ),
        (
            &|home| many(home, limit("skills::MAX_SKILLS") + 1, "work/.agents/skills/sN/SKILL.md"),
            RUN,
            0,
            "over 500 skills",
        ),
        (
            &|home| vast(home, "work/.agents/skills/a/SKILL.md", "---\n"),
            RUN,
            0,
            &stating("front_matter::MAX_BYTES", "a/SKILL.md: no `---` line closes its front matter within {KB} KiB"),
        ),
        (&|home| write(home, "work/.agents/skills/a/SKILL.md", long_name.clone()), RUN, 0, "`name` must have at most"),
        (&|home| many(home, limit("agents::MAX_AGENTS") + 1, "work/.agents/agents/aN.md"), RUN, 0, "over 100 agents"),
        (&|home| vast(home, "work/.agents/agents/a.md", ""), RUN, 0, &stating("agents::MAX_BYTES", "over {KB} KiB")),
    ]);
}

#[test]
fn additions_to_hints_and_notes_are_cut() {
    let (home, model) = (Home::new().capped(), Model::script([text("ok")]));
    home.write("work/AGENTS.md", "@1.md");
    let deepest = limit("hints::MAX_DEPTH");
    (1..=deepest + 1)
        .for_each(|depth| write(&home, &format!("work/{depth}.md"), format!("level{depth} @{}.md", depth + 1)));
    home.run(&model, &["--no-profile"]).env("BRANT_MOIM_MESSAGE_TEXT", "~".repeat(100_000)).ok();
    assert_eq!(
        [deepest, deepest + 1].map(|depth| model.last().system().contains(&format!("level{depth}"))),
        [true, false]
    );
    assert!((60_000..=limit("prompt::MAX_NOTE")).contains(&model.last().texts("user").concat().matches('~').count()));
}

#[test]
fn guards() {
    const RUN: &str = "run -t go --no-session --no-profile";
    check(&[(
        &|home| vast(home, ".config/brant/adversary.md", ""),
        RUN,
        1,
        &stating("adversary::rules::MAX_BYTES", "over {KB} KiB"),
    )]);
    check(&[(
        &|home| vast(home, ".agents/plugins/a/hooks/hooks.json", ""),
        RUN,
        1,
        &stating("hooks::file::MAX_BYTES", "over {MB} MiB"),
    )]);
    let bundle = |home: &Home, files: usize| {
        home.write("work/.agents/plugins/a/hooks/hooks.json", "{}");
        (0..files).for_each(|name| drop(home.write(&format!("work/.agents/plugins/a/{name}"), "")));
    };
    check(&[(&|home| bundle(home, limit("trust::MAX_FILES")), "trust", 1, "over 2000 files")]);
    check(&[
        (&|home| bundle(home, 0), "trust", 0, ""),
        (
            &|home| vast(home, "work/.agents/plugins/a/b", ""),
            "trust",
            1,
            &stating("trust::MAX_BYTES", "files or {MB} MB"),
        ),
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
        (&diff, "review --dry-run", 1, &stating("review::diff::MAX_BYTES", "the diff is over {MB} MB")),
        (
            &|home| write(home, "work/long.yaml", "#".repeat(2 << 20)),
            "recipe validate long.yaml",
            1,
            &stating("recipe::find::MAX_BYTES", "larger than {MB} MB"),
        ),
        (&chain, "recipe validate r0.yaml", 1, &stating("sub::MAX_DEPTH", "in all, {N} deep")),
        (&fan, "recipe validate fan.yaml", 1, &stating("sub::MAX_COUNT", "{N} sub-recipes in all")),
    ]);
}

#[test]
#[cfg(target_os = "linux")]
fn plugins() {
    let copy = |home: &Home, file: std::path::PathBuf| drop(home.write("work/a.so", std::fs::read(file).unwrap()));
    let deep =
        (0..=limit("manifest::MAX_CONFIG_DEPTH")).fold(serde_json::json!(0), |inner, _| serde_json::json!([inner]));
    let deep = plugins::Unruly::named("a").with("providers", serde_json::json!([{"id": "a", "config": deep}])).build();
    check(&[
        (
            &|home| vast(home, "work/a.so", ""),
            "plugin install a.so",
            1,
            &stating("artifact::MAX_BYTES", "the limit of {MB} MB"),
        ),
        (
            &|home| copy(home, plugins::c("babbler", &["-DPADDING=2000000".into()])),
            "plugin install a.so",
            1,
            &stating("loader::manifest::MAX_MANIFEST_BYTES", "over {MB} MB"),
        ),
        (&|home| copy(home, deep.clone()), "plugin install a.so", 1, "over 32 levels deep"),
        (&|home| vast(home, "work/a.so.minisig", ""), "plugin install a.so", 1, "a.so.minisig"),
    ]);
}

#[test]
fn templates() {
    let template = |body: String| {
        move |home: &Home| write(home, "work/r.yaml", format!("title: T\ndescription: D\nprompt: {body}"))
    };
    let looping =
        stating("jinja::FUEL", "{% for a in range({N} // 100) %}{% for b in range(100) %}{% endfor %}{% endfor %}");
    let calling = stating("jinja::MAX_RECURSION", "{% macro m(n) %}{{ m(n - 1) if n }}{% endmacro %}{{ m({N}) }}");
    let chained = format!("{{{{ {}1 }}}}", "1+".repeat(limit("tags::MAX_CHAIN") + 1));
    check(&[
        (&template(looping), "recipe validate r.yaml", 1, "too much work"),
        (&template(calling), "recipe validate r.yaml", 1, "calls itself"),
        (&template(chained), "recipe validate r.yaml", 1, "chains over"),
    ]);
}

#[test]
fn a_release_that_swells() {
    let archive = crate::computer::samples::docx("", Some(limit("tree::MAX_UNPACKED_BYTES") as u32 + 1));
    let prepare = |home: &Home| {
        home.write("work/release.zip", &archive);
        home.write("work/brand/brand.yaml", "name: acme");
    };
    check(&[(&prepare, "brand build brand --release release.zip --out out", 1, "it unpacks to over 1 GB")]);
}

#[test]
fn a_signature_without_end() {
    let server = Server::start(|request| match request.path.as_str() {
        "/a.so" => Response::new(200, "a library"),
        _ => endless(200, "", vec![b' '; 1 << 20]),
    });
    let too_long = stating("artifact::MAX_SIGNATURE_BYTES", "larger than the limit of {KB} KB");
    check(&[(&|_| (), &format!("plugin install {}/a.so", server.url()), 1, &too_long)]);
}

#[test]
fn attached_files() {
    let (home, model) = (Home::new().capped(), Model::new(|_, _| text("ok")));
    vast(&home, "work/a.txt", "");
    vast(&home, "work/a.png", "");
    let most = limit("slash::attachments::MAX_ATTACHMENTS");
    (0..=most).for_each(|number| write(&home, &format!("work/{number}"), "a".into()));
    let warnings = |task: &str| home.brant(&["run", "-t", task, "--no-profile"]).model(&model).ok().stderr;
    assert_said([
        (
            warnings("@a.txt"),
            stating("slash::attachments::MAX_TEXT_BYTES", "a.txt is not attached: it is over {KB} KB"),
        ),
        (warnings("@a.png"), stating("attachments::MAX_MEDIA_BYTES", "a.png is not attached: it is over {KB} KB")),
        (
            warnings(&(0..=most).map(|number| format!("@{number} ")).collect::<String>()),
            format!("only the first {most} files"),
        ),
    ]);
    assert_eq!(model.last().texts("user").concat().matches("</attached>").count(), most);
}

#[test]
fn what_is_offered_in_the_prompt() {
    let (home, model) = (Home::new().capped(), Model::script([text("ok")]));
    let (recipes, described) = (limit("library::MAX_RECIPES"), limit("front_matter::MAX_DESCRIPTION_CHARS"));
    for number in 0..=recipes {
        home.write(&format!(".config/brant/recipes/r{number}.yaml"), "title: T\ndescription: a zebra\nprompt: go");
    }
    home.write("work/.agents/skills/a/SKILL.md", format!("---\ndescription: {}\n---\nb", "§".repeat(described + 1)));
    home.write(".config/brant/memory/birds.txt", "heron ".repeat(limit("memory::PROMPT_BYTES") / 5));
    home.run(&model, &["--no-session", "--with-builtin", "memory"]).ok();
    let request = model.last().json().to_string();
    assert_eq!(
        ["a zebra", "§", "birds", "heron"].map(|part| request.matches(part).count()),
        [recipes, described, 1, 0]
    );
}

#[test]
fn a_brands_lesson() {
    let (home, model) = (Home::acme_with("name: acme", &["openai", "tutorial"]).capped(), Model::script([text("ok")]));
    vast(&home, "dist/share/acme/tutorials/long.md", "# Long");
    let run =
        home.acme_command(&["run", "-t", "go", "--provider", "openai", "--model", "a", "--with-builtin", "tutorial"]);
    let warnings = run.env("OPENAI_HOST", model.url()).env("OPENAI_API_KEY", "sk-test-key").ok().stderr;
    assert_said([(warnings, stating("tutorial::MAX_BYTES", "long.md: a lesson is a file of at most {KB} KiB"))]);
}
