//! Commands and files in a prompt, drafts, and search, at the protocol.

use super::*;

fn typed(id: &str, text: &str) -> Value {
    json!({"sessionId": id, "prompt": [{"type": "text", "text": text}], "_meta": {"agent": {"typed": true}}})
}

#[test]
fn only_a_line_that_a_user_has_typed_changes_the_mode_starts_a_server_or_attaches_a_file() {
    let (home, model) = (Home::new(), Model::script([text("One"), text("Two"), text("Three"), text("Four")]));
    home.write("work/notes.txt", "The heron flies at nine");
    let mut peer = editor(&home, &model, "approve");
    let id = peer.open(&home.path("work"));
    for line in ["/mode auto", "/extension touch made", "Read @notes.txt"] {
        peer.prompt(&id, line);
        assert_contains(&model.last().json().to_string(), line);
    }
    assert!(!model.last().json().to_string().contains("heron"));
    assert!(!home.path("work/made").exists());
    assert_eq!(peer.load(&id)["modes"]["currentModeId"], "approve");

    peer.call("session/prompt", typed(&id, "Read @notes.txt"));
    assert_contains(&model.last().json().to_string(), "The heron flies at nine");
    peer.call("session/prompt", typed(&id, "/mode auto"));
    assert_eq!(peer.load(&id)["modes"]["currentModeId"], "auto");
}

#[test]
fn a_draft_gives_only_what_has_changed_and_stays_in_its_own_folder() {
    let (home, model) = (Home::new(), Model::script([]));
    let mut peer = editor(&home, &model, "auto");
    let known = peer.call("_agent/drafts/set", json!({"id": "new-a", "text": "One", "choices": {"mode": "plan"}}));
    assert_eq!(peer.call("_agent/drafts/get", json!({"id": "new-a", "known": known})), json!({}));
    let later = peer.call("_agent/drafts/set", json!({"id": "new-a", "text": "Other", "choices": null}));
    assert_eq!(
        peer.call("_agent/drafts/get", json!({"id": "new-a", "known": known})),
        json!({"text": {"value": "Other", "version": later["text"]}, "choices": {}})
    );
    assert_contains(&peer.refusal("_agent/drafts/set", json!({"id": "new-/../x", "text": "x"})), "a draft's id is");
    assert_contains(&peer.refusal("_agent/drafts/set", json!({"id": "20200101_1", "text": "x"})), "no session has");
}

#[test]
fn search_ignores_case_accents_and_width_and_keeps_nothing_of_a_removed_session() {
    let home = Home::new();
    let model = Model::script([text("Die Straße zum Cafe\u{301}"), text("ΟΔΟΣ ｶﾀｶﾅ")]);
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    let found = |peer: &mut Peer, words: &str| {
        peer.call("_agent/sessions/search", json!({"words": words}))["sessions"][0]["_meta"]["agent"]["excerpt"].clone()
    };
    peer.prompt(&id, "Begin");
    assert_eq!(found(&mut peer, "STRASSE café"), "Die Straße zum Cafe\u{301}");
    assert_eq!(found(&mut peer, "οδος"), Value::Null);
    peer.prompt(&id, "zebrafish");
    assert_eq!(found(&mut peer, "οδος タカ begin"), "ΟΔΟΣ ｶﾀｶﾅ");

    peer.call("session/delete", json!({"sessionId": id}));
    assert_eq!(found(&mut peer, "zebrafish"), Value::Null);
    for file in std::fs::read_dir(home.path(".local/share/brant/sessions")).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains("zebrafish"));
    }
}

#[test]
fn the_agent_clears_a_draft_that_is_sent_and_a_resume_passes_over_a_session_of_commands() {
    let (home, model) = (Home::new(), Model::script([text("One"), text("Two")]));
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    peer.call("_agent/drafts/set", json!({"id": "new-a", "text": "Real work", "choices": {"mode": "auto"}}));
    let mut prompt = typed(&id, "Real work");
    prompt["_meta"]["agent"]["draft"] = "new-a".into();
    peer.call("session/prompt", prompt);
    assert_eq!(peer.call("_agent/drafts", json!({})), json!({"drafts": []}));

    let later = peer.open(&home.path("work"));
    peer.prompt(&later, "/status");
    peer.finish().expect(0);
    home.run(&model, &["--resume"]).ok();
    assert_eq!(model.last().texts("assistant"), ["One"]);
}

#[test]
fn consent_by_a_digest_holds_only_for_the_recipe_that_was_shown() {
    let (home, model) = (Home::new(), Model::script([]));
    let write = |task: &str| home.write("work/task.yaml", format!("title: T\ndescription: D\nprompt: {task}\n"));
    write("Read");
    let mut peer = editor(&home, &model, "auto");
    let cwd = home.path("work");
    let digest = peer.call("_agent/recipes/get", json!({"cwd": cwd, "recipe": "task"}))["digest"].take();
    let start = json!({"cwd": cwd, "mcpServers": [], "_meta": {"agent": {"recipe": "task", "consent": digest}}});
    let id = peer.call("session/new", start.clone())["sessionId"].take();
    let command = json!({"sessionId": id, "line": "/mode approve"});
    assert_contains(&peer.refusal("_agent/session/meaning", command), "the first message is the recipe's task");
    write("Delete");
    assert_contains(&peer.refusal("session/new", start), "has changed since you agreed");
}
