use std::fs;
use std::path::Path;

use brant_sdk::extension::GetInstructions;
use brant_sdk::service::Log;
use brant_sdk::testing::{TestHost, TestInstance};
use brant_sdk::{Preview, ToolResult};
use serde_json::json;
use tempfile::TempDir;

use super::{arguments, front_matter};

fn write(root: &Path, name: &str, text: &str) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), text).unwrap();
}

fn open(root: &Path, reads_goose: bool) -> TestInstance {
    let host = TestHost::new(crate::PLUGIN).id("skills").working_dir(root.join("work")).info(|info| {
        (info.home_dir, info.config_dir) = (root.join("home"), root.join("config"));
        (info.brand_dir, info.goose_config_dir) = (Some(root.join("brand")), reads_goose.then(|| root.join("goose")));
    });
    host.open().unwrap()
}

fn listed(skills: &TestInstance) -> Vec<String> {
    skills.call(&GetInstructions {}).unwrap().text.lines().skip(1).map(Into::into).collect()
}

#[test]
fn every_place_is_read_in_order_and_no_skill_means_no_tool() {
    let root = TempDir::new().unwrap();
    let none = open(root.path(), true);
    assert_eq!((none.tools().unwrap().len(), none.call(&GetInstructions {}).unwrap().text), (0, String::new()));
    let weakest_first = "brand goose home/.config/agents home/.claude home/.agents config \
        work/.claude work/.goose work/.agents work/.test";
    for place in weakest_first.split(' ') {
        write(root.path(), &format!("{place}/skills/s/SKILL.md"), &format!("---\ndescription: {place}\n---\nbody"));
        let expected = [format!("- s: {place}")];
        assert_eq!(listed(&open(root.path(), true)), expected);
        assert_eq!(listed(&open(root.path(), false)) == expected, !place.ends_with("goose"));
    }
}

#[test]
fn front_matter_is_read_as_people_write_it() {
    let nested = format!("other: {}\nname: n\ndescription: a b", "[".repeat(5000));
    let cases = [
        ("name: n # short\ndescription: a b", "a b"),
        ("Name: 'n'\n\"description\": \"a \\\"b\\\"\" # note", "a \"b\""),
        ("name: n\ndescription: Use when: bug #1", "Use when: bug #1"),
        ("name: n\ndescription: \"a\" or [b]", "\"a\" or [b]"),
        ("description: >-\n  a\n\n  b\nname: n", "a b"),
        ("name: n\ndescription: |\n  a:\n  ---\n  b", "a: --- b"),
        ("metadata:\n  name: other\nname: n\ndescription:\n  a\n  b", "a b"),
        (&nested, "a b"),
    ];
    for (head, description) in cases {
        let file = format!("---\n{head}\n---\nbody");
        for file in [format!("\u{feff}{}", file.replace('\n', "\r\n")), file] {
            let file = front_matter::decode(file.as_bytes());
            assert_eq!(front_matter::describe(&file, "folder").unwrap(), ("n".into(), description.into()));
        }
    }
}

#[test]
fn a_broken_skill_costs_only_a_warning() {
    let root = TempDir::new().unwrap();
    let vast = format!("---\ndescription: {}\n---\n", "x".repeat(front_matter::MAX_BYTES));
    let broken = ["", "text", "---\nname: a", "---\ndescription:\n---", "---\nname: a/b\ndescription: c\n---", &vast];
    for (number, file) in broken.iter().chain(&["---\ndescription: fine\n---"]).enumerate() {
        write(root.path(), &format!("config/skills/{number}/SKILL.md"), file);
    }
    let skills = open(root.path(), true);
    assert_eq!(listed(&skills), ["- 6: fine"]);
    assert_eq!(skills.asked::<Log>().len(), broken.len());
}

#[test]
fn arguments_are_substituted_once() {
    for (text, args, expected) in [
        ("$2, $1; $ARGUMENTS", "it's \"b c\"", "b c, it's; it's \"b c\""),
        ("$1 $2 $10 $0 $", "$2 x", "$2 x $10 $0 $"),
        ("awk $1 $ARGUMENTS.", "", "awk $1 ."),
        ("$ARGUMENTS[1]$ARGUMENTS[5] $ARGUMENTS[x]", "a b", "b a b[x]"),
        ("text", "a", "text\n\nArguments: a"),
    ] {
        assert_eq!(arguments::substitute(text, args, 1).unwrap(), expected);
    }
    arguments::substitute(&"$1".repeat(2000), &"x".repeat(2000), 1).unwrap_err();
}

#[test]
fn a_skill_and_its_files_load_and_nothing_outside_it_does() {
    let root = TempDir::new().unwrap();
    let dir = root.path().join("config").join("skills").join("s");
    write(&dir, "SKILL.md", "---\r\ndescription: d\r\n---\r\nGreet $1.\r\n");
    write(&dir, "notes.md", "notes $1");
    write(root.path(), "config/skills/private", "private");
    let skills = open(root.path(), true);
    let load = |name: &str| skills.tool("load_skill", json!({"name": name, "args": "all"}));
    let files = "Load its other files as `skill/path`:\n- notes.md";
    let expected = format!("Greet all.\n\nThe skill's folder is {}. {files}", dir.display());
    assert_eq!(load("s").unwrap(), ToolResult::text(expected));
    assert_eq!(load("s/notes.md").unwrap(), ToolResult::text("notes $1"));
    assert_eq!(load("t").unwrap_err().message, "there is no skill `t`; the skills are: s");
    let expected = Preview { summary: "s".into(), reads: vec![dir.join("SKILL.md")], ..Preview::default() };
    assert_eq!(skills.preview("load_skill", json!({"name": "s"})).unwrap(), expected);

    let private = dir.with_file_name("private");
    let is_refused = |path: &str| load(&format!("s/{path}")).unwrap_err().message.ends_with("the skill's folder");
    assert!(is_refused("../private") && is_refused(private.to_str().unwrap()));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&private, dir.join("link")).unwrap();
        assert!(is_refused("link"));
    }
}
