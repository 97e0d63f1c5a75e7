//! What the model is told after an edit.

use super::*;

fn edit(path: &str, before: &str, after: &str) -> Response {
    call("edit", json!({"path": path, "before": before, "after": after}))
}

#[test]
fn only_a_new_syntax_error_is_reported() {
    let home = Home::new();
    home.write("work/a.py", "x = 1\n\ndef f(a):\n    return a\n");
    home.write("work/a.json", "{\n\"a\": 1,\n\"b\": 2\n}\n");
    let new_file = call("write", json!({"path": "a.rs", "content": "fn main() {\n    let x = ;\n}\n"}));
    let model = doing([
        edit("a.py", "(a):", "(a"),
        edit("a.py", "1", "2"),
        edit("a.py", "(a", "(a):"),
        edit("a.json", "1,", "1"),
        new_file,
    ]);
    home.run(&model, &[]).ok();
    let expected = [
        "Edited a.py at line 3.\n[a.py now seems to have a syntax error at line 3: def f(a]",
        "Edited a.py at line 1.",
        "Edited a.py at line 3.",
        "Edited a.json at line 2.\n[a.json now seems to have a syntax error at line 3: \"b\": 2]",
        "Created a.rs (3 lines).\n[a.rs now seems to have a syntax error at line 2: let x = ;]",
    ];
    assert_eq!(model.last().tool_results(), expected);
}

#[test]
fn the_projects_check_reports_faults_and_its_own_changes() {
    let home = Home::new();
    home.write("work/check.sh", r#"sed -i 's/ *$//' "$1"; ! grep -n TODO "$1""#);
    home.write("work/$(touch ran).txt", "a\nb\n");
    home.write(CONFIG, "edit_check: sh check.sh");
    let name = "$(touch ran).txt";
    let model = doing([edit(name, "a", "x  "), edit(name, "b", "TODO")]);
    home.run(&model, &[]).ok();
    let results = model.last().tool_results();
    assert_contains(&results[0], &format!("[The project's check has changed {name}."));
    assert!(results[1].ends_with("ended with exit code 1.]\n2:TODO"), "{}", results[1]);
    assert_eq!(home.read(&format!("work/{name}")), "x\nTODO\n");
    assert!(!home.path("work/ran").exists());
}
