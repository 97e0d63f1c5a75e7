use super::*;
use crate::support::assert_contains;

fn in_cmd(home: &Home, run: Run) -> Run {
    with_only(&std::env::var("ComSpec").unwrap(), home, run)
}

#[test]
fn a_command_keeps_its_quotes_and_its_status() {
    let home = Home::new();
    let results = results(&[r#"echo "a b"& exit 3"#, "echo a\necho b"], |model| in_cmd(&home, home.run(model, &[])));
    assert_contains(&results[0], "\"a b\"\n");
    assert_contains(&results[0], "3");
    assert_contains(&results[1], "only the first line");
}

#[test]
fn a_hook_blocks() {
    let home = Home::new();
    home.write(&format!("{BUNDLE}/check.cmd"), "@echo not today 1>&2\r\n@exit 2\r\n");
    add_hook(&home, r"${PLUGIN_ROOT}\check.cmd");
    assert_contains(&results(&["echo a> made"], |model| in_cmd(&home, home.run(model, &[])))[0], "not today");
    assert!(!home.path("work/made").exists());
}

#[test]
fn a_recipes_check_gets_a_value_as_one_word() {
    let home = Home::new();
    let model = Model::new(|_, _| text("done"));
    let check = "if not exist {{ name }} (echo missing 1>&2 & exit 4)";
    in_cmd(&home, run_check(&home, &model, check)).fails(1, "exit code 4");
    assert_contains(&model.last().texts("user").concat(), "missing");
    home.write(&format!("work/{AWKWARD}"), "");
    in_cmd(&home, run_check(&home, &model, check)).ok();
}
