//! Windows's keyring, whose entries are small. It is the user's real one, so the test keeps to the brand `acme`.

use crate::support::{Home, Model, assert_contains, model};

#[test]
fn secrets_of_any_size_fit() {
    let home = Home::acme("name: acme");
    let acme = |args: &[&str]| home.acme_command(args).without("ACME_DISABLE_KEYRING");
    let model = Model::new(|_, _| model::text("done"));
    acme(&["secret", "set", "OTHER_TOKEN"]).stdin("other-value").ok();
    for key in ["short-key".into(), "a".repeat(5000), "b".repeat(3000), "short-again".to_owned()] {
        acme(&["secret", "set", "OPENAI_API_KEY"]).stdin(key.as_str()).ok();
        let run = acme(&["run", "-t", "go", "--provider", "openai", "--model", "test-model"]);
        run.env("OPENAI_HOST", model.url()).ok();
        assert_eq!(model.last().headers["authorization"], format!("Bearer {key}"));
    }
    assert_contains(&acme(&["secret", "list"]).ok().stdout, "keyring");
    for name in ["OPENAI_API_KEY", "OTHER_TOKEN"] {
        acme(&["secret", "remove", name]).ok();
    }
}
