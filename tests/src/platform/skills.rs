//! `skills list` and `/skills`.

use crate::support::model::text;
use crate::support::{Home, Model, assert_contains};

#[test]
fn skills_are_listed_and_called_up() {
    let (home, model) = (Home::new(), Model::script([text("done")]));
    let slash = |line: &str| home.brant(&["run", "-t", line]).model(&model);
    assert_eq!(home.brant(&["skills", "list"]).ok().stdout, "There are no skills.\n");
    assert_eq!(slash("/skills").ok().stdout, "There are no skills.\n");
    home.brant(&["skills", "lsit"]).fails(2, "Usage: brant skills list");

    home.write("work/.agents/skills/ship/SKILL.md", "---\ndescription: Cut a release\n---\nTag it.");
    home.write(".claude/skills/a/SKILL.md", "---\ndescription: Odd \x1b[2J\n---\nBe brief.");
    let table = home.brant(&["skills", "list"]).ok().stdout;
    assert_contains(&table, "Name  Description    Tokens listed  Tokens loaded  Location\na     Odd \u{fffd}[2J ");
    assert_contains(&table, "ship  Cut a release  ~5             ~11            ");
    assert_contains(&slash("/skills").ok().stdout, "\nship  Cut a release\n");

    slash("/skills ship a").ok();
    let sent = model.last().texts("user").concat();
    assert_contains(&sent, "Follow the skill `ship`:\nTag it.");
    assert_contains(&sent, "Follow the skill `a`:\nBe brief.");
    slash("/skills shop").fails(1, "there is no skill `shop`; the skills are: a, ship");
}

#[test]
fn a_skill_loads_however_it_was_saved() {
    let file = "---\ndescription: Order a café crème\n---\nAsk for the café crème.\n";
    let utf16 = format!("\u{feff}{}", file.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = file.chars().map(|character| character as u8).collect();
    for bytes in [file.replace('\n', "\r").into_bytes(), utf16, latin1] {
        let (home, model) = (Home::new(), Model::script([text("done")]));
        home.write("work/.agents/skills/order/SKILL.md", bytes);
        home.brant(&["run", "-t", "/skills order"]).model(&model).ok();
        assert_contains(&model.last().system(), "- order: Order a café crème");
        assert_contains(&model.last().texts("user").concat(), "Ask for the café crème.\n\n");
    }
}
