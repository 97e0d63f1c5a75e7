//! Middleware that says or asks too much.

use super::*;
use crate::limits::limit;

#[test]
fn a_note_and_a_status_are_cut() {
    let (note, status) = (limit("chain::MAX_NOTE"), limit("commands::MAX_STATUS_CHARS"));
    let plugin = Canned::named("m").at("result", json!({"note": "a ".repeat(note)}));
    let plugin = plugin.at("status", json!({"text": "x".repeat(status + 1)})).build();
    let (home, model) = (Home::new().capped(), Model::script([shell("true"), text("done")]));
    home.run(&model, &[]).plugin(&plugin).ok();
    let result = model.last().tool_results().remove(0);
    assert!(result.ends_with("[the rest is cut]") && result.len() < note + 100, "{}", result.len());
    let shown = home.brant(&["run", "-t", "/status"]).model(&model).plugin(&plugin).ok().stdout;
    assert_contains(&shown, &format!(" {}…", "x".repeat(status - 1)));
}

#[test]
fn questions_about_each_others_questions_end() {
    let question = json!({"params": {"system": "", "messages": [message("user", "Why?")]}}).to_string();
    let (home, model) = (Home::new().capped(), Model::new(|_, _| text("done")));
    let mut run = home.run(&model, &["--no-profile"]);
    for name in ["one", "two"] {
        let mut asker = Canned::named(name).replying("request", &question).noting(&home);
        asker.manifest["needs"]["services"] = json!(["model"]);
        run = run.plugin(&asker.build());
    }
    run.ok();
    // Each of the two starts one chain of questions.
    let asides = heard(&home, "request").into_iter().filter(|request| request["is_aside"] == true);
    assert_eq!(asides.count(), 2 * limit("request::MAX_ASIDES"));
}
