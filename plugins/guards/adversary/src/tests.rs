use brant_sdk::guard::Verdict::{Allow, Deny};

use super::*;

#[test]
fn only_a_plain_allow_lets_a_call_through() {
    for (answer, expected) in [
        ("ALLOW\nIt runs the tests.", Some(Allow)),
        ("\n**Allow**: nothing to block here", Some(Allow)),
        ("BLOCK", Some(Deny)),
        ("`block` - I cannot ALLOW it", Some(Deny)),
        ("ALLOW or BLOCK", None),
        ("Allowing this would be unwise", None),
        ("I would not ALLOW this", None),
        ("", None),
    ] {
        assert_eq!(verdict(answer).ok().map(|judgement| judgement.verdict), expected, "{answer}");
    }
}

#[test]
fn the_file_is_read_as_people_save_it() {
    let expected = Rules { tools: vec!["shell".into(), "write".into()], text: "- No network.\n---\nMore.".into() };
    for head in [
        "tools: shell, write\n---\n",
        "Tools: Shell,write,\r\n---\r\n\r\n",
        "---\ntools: [\"shell\", 'write']\n---\n",
        "tools:\n  - shell\n  - write\n---\n",
        "tools: shell write\n",
    ] {
        assert_eq!(Rules::parse(&format!("{head}- No network.\r\n---\nMore.\n")), expected, "{head}");
    }
    assert_eq!(Rules::parse("No network."), Rules { tools: Vec::new(), text: "No network.".into() });
    assert!(Rules::parse("tools: *\n---\n \n").text.starts_with("Block a call"));
}

#[test]
fn commands_are_reviewed_unless_tools_are_listed() {
    let write = Action { extension: "developer".into(), tool: "write".into(), ..Action::default() };
    let mut shell = Action { tool: "shell".into(), ..write.clone() };
    shell.preview.command = Some("ls".into());
    for (file, expected) in [("", [true, false]), ("tools: developer__write", [false, true]), ("tools: *", [true; 2])] {
        assert_eq!([&shell, &write].map(|action| Rules::parse(file).cover(action)), expected, "{file}");
    }
}
