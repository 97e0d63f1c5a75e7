//! Masking harms nothing: a mask never reaches the disk, and ordinary text is left alone.

use super::*;
use crate::support::model::reply;

const ENV: &str = "OPENAI_API_KEY=sk-test-key\nDB_PASSWORD='hunter2'\n# OLD_TOKEN=abcd1234efgh\nPORT=80\n";

/// A model that reads `path`, and then takes the step that `next` makes of what it saw.
fn reading_then(path: &'static str, next: impl Fn(&str) -> Response + Send + Sync + 'static) -> Model {
    Model::new(move |index, request| match index {
        0 => read(path),
        1 => next(&unnumbered(&request.tool_results()[0])),
        _ => text("Done"),
    })
}

#[test]
fn a_file_gets_its_secrets_back() {
    let changes: [fn(&str) -> Response; 2] =
        [|seen| write(".env", &seen.replace("=80", "=81")), |seen| edit(".env", seen, &seen.replace("=80", "=81"))];
    for change in changes {
        let home = Home::new();
        home.write("work/.env", ENV);
        let model = reading_then(".env", change);
        let output = home.run(&model, &[]).ok();
        assert_eq!(home.read("work/.env"), ENV.replace("=80", "=81"));
        assert_contains(&model.last().tool_results()[0], "OPENAI_API_KEY=[redacted:OPENAI_API_KEY]\n");
        let shown = typed(&home, "/diff").ok().stderr;
        assert_contains(&shown, "PORT=81");
        for secret in ["sk-test-key", "hunter2", "abcd1234efgh"] {
            assert_lacks(&format!("{}{}{shown}", sent(&model), output.stderr), secret);
        }
    }
}

#[test]
fn a_mask_is_not_named_after_another_secret() {
    const TOKEN: &str = "secret_q7Zx91LmPw40KdTe";
    let home = Home::new();
    let file = format!("NOTION_TOKEN={TOKEN}\n{TOKEN}=aB3dE5fG7hI9jK1l\nPORT=80\n");
    home.write("work/.env", &file);
    let model = reading_then(".env", |seen| write(".env", &seen.replace("=80", "=81")));
    home.run(&model, &[]).ok();
    assert_lacks(&sent(&model), TOKEN);
    assert_contains(&model.last().tool_results()[0], "=[redacted:secret.");
    assert_eq!(home.read("work/.env"), file.replace("=80", "=81"));
}

#[test]
fn a_streamed_password_is_masked_though_its_end_could_start_another() {
    let home = Home::new();
    home.write("work/.env", "DB_PASSWORD=hunt3D\n");
    let pieces = ["DB_PASSWORD=hunt3D", " it is"].map(|piece| json!({"content": piece}));
    let model = Model::script([read(".env"), reply(pieces, "stop", 1)]);
    let output = home.run(&model, &["--output-format", "stream-json"]).ok();
    assert_contains(&output.stdout, " it is");
    assert_lacks(&output.stdout, "hunt3D");
}

#[test]
fn line_numbers_are_not_written_back() {
    let home = project(r"printf 'a\n\nb\n' > notes; printf '1\ta\n' > table");
    let page = results(&home, &[], [read("notes")]).remove(0);
    let writes = [write("notes", &page), write("notes", "1\ta\n2\n3\tc\n"), write("table", "1\ta\n2\tb\n")];
    for answer in &results(&home, &[], writes)[..2] {
        assert_contains(answer, "the content has the line numbers");
    }
    assert_eq!([home.read("work/notes"), home.read("work/table")], ["a\n\nb\n", "1\ta\n2\tb\n"]);
}

#[test]
fn a_mask_goes_nowhere_else() {
    let attempts: [fn(&str) -> Response; 5] = [
        |seen| write("copy", seen),
        |seen| shell(&format!("cat > .env <<'END'\n{seen}END")),
        |_| write(".env", "OPENAI_API_KEY=[redacted]\nPORT=81\n"),
        |_| write(".env", "OPENAI_API_KEY=[redacted:OTHER]\nPORT=81\n"),
        |seen| call("memory__remember_memory", json!({"category": "a", "data": seen, "is_global": false})),
    ];
    let home = Home::new();
    home.write("work/.env", ENV);
    for attempt in attempts {
        let model = reading_then(".env", attempt);
        home.run(&model, &["--with-builtin", "memory"]).ok();
        assert_contains(&model.last().tool_results()[1], "stands for a secret");
        assert_eq!(files_in(&home.path("work")).into_values().collect::<Vec<_>>(), [ENV.as_bytes()]);
    }
}

#[test]
fn a_mask_from_an_earlier_run_still_stands_for_its_secret() {
    let home = project("mkdir api; printf 'TOKEN=abcd1234efgh\\nPORT=80\\n' > api/.env");
    let seen = unnumbered(&results(&home, &[], [read("api/.env")])[0]);
    assert!(seen.starts_with("TOKEN=[redacted:TOKEN."), "{seen}");
    results(&home, &["-r"], [write("api/.env", &seen.replace("=80", "=81"))]);
    assert_eq!(home.read("work/api/.env"), "TOKEN=abcd1234efgh\nPORT=81\n");
}

#[test]
fn a_file_about_masks_can_be_edited() {
    let home = project("echo 'It shows [redacted:API_KEY].' > doc.md");
    results(
        &home,
        &[],
        [edit("doc.md", "shows [redacted:API_KEY]", "says [redacted:API_KEY]"), write("new", "[redacted]")],
    );
    assert_eq!([home.read("work/doc.md"), home.read("work/new")], ["It says [redacted:API_KEY].\n", "[redacted]"]);
}

#[test]
fn stand_ins_words_and_references_are_left_alone() {
    let source = "<input placeholder=\"Name\">\nimage: postgres:16\npostgres://postgres:postgres@db/bookstore\n\
        GH_TOKEN=$(cat gh.tok)\nAUTH_TOKEN=${OTHER_VARIABLE}\nSORT_KEY=created_at\nKEY_FILE=/etc/app/key.pem\n\
        API_KEY=your-key-here\nssh://git@host/repo\nHEADER = \"-----BEGIN PRIVATE KEY-----\"\n";
    let home = Home::new();
    home.write("work/page", source);
    home.write("work/.env", source.lines().filter(|line| line.contains("_")).collect::<Vec<_>>().join("\n"));
    let model = doing([read("page"), write("copy", source)]);
    let run = home.run(&model, &[]).env("OPENAI_API_KEY", "placeholder").env("POSTGRES_PASSWORD", "postgres");
    run.env("DB_PASSWORD", "bookstore").ok();
    assert_eq!([unnumbered(&model.last().tool_results()[0]), home.read("work/copy")], [source; 2]);

    let patch = json!({"patch": "+    image: postgres:16"}).to_string() + "\n";
    let filter = home.brant(&["secret", "redact"]).env("POSTGRES_PASSWORD", "postgres");
    assert_eq!(filter.stdin(patch.clone()).ok().stdout, patch);
}

#[test]
fn masks_of_one_name_keep_their_meanings_in_a_later_run() {
    let address = |password: &str| format!("postgres://app:{password}@db/app\n");
    let home = Home::new();
    home.write("work/a", address("Dummy1local"));
    home.write("work/b", address("Dummy2staging") + &address("Dummy3prod"));
    let seen: Vec<_> = results(&home, &[], [read("a"), read("b")]).iter().map(|page| unnumbered(page)).collect();
    let staging = seen[1].lines().next().unwrap();
    let answers = results(&home, &["-r"], [write("b", &format!("{}{staging}\n", seen[1])), write("b", &seen[0])]);
    assert_eq!(home.read("work/b"), ["Dummy2staging", "Dummy3prod", "Dummy2staging"].map(address).concat());
    assert_contains(&answers[1], "stands for a secret, but for none that");
}

#[test]
fn a_password_that_the_user_types_reaches_a_file_and_not_the_model() {
    let home = Home::new();
    let model = Model::new(|index, request| match index {
        0 => write(".env", request.texts("user")[0].rsplit("Save ").next().unwrap()),
        _ => text("Done"),
    });
    home.brant(&["run", "-t", "Save URL=postgres://app:Dummy9pass77@db/app"]).model(&model).ok();
    assert_eq!(home.read("work/.env"), "URL=postgres://app:Dummy9pass77@db/app");
    assert_lacks(&sent(&model), "Dummy9pass77");
}

#[test]
fn code_and_the_output_of_tests_are_left_alone() {
    let source = r#"--- PASS: TestBase64Encode (0.00s)
STORAGE_KEY = 'todo-app-v1'
HOTKEY = 'Ctrl+F12'
S3_KEY = 'reports/2024/q1.csv'
KEY_CIPHER = 'aes-256-gcm'
TOKEN_ENCODING = 'cl100k_base'
API_KEY = process.env.S3_API_KEY
connect(SECRET_KEY=config.s3.secretKey, TOKEN=load("a1"))
url = "postgres://#{user}:#{password}@host/db"
uses: docker://alpine:3.18.4@sha256:0123
see https://example.com:8080?email=a@b.com
import shop_api, acme-shop; app.secret_key = 1
"#;
    let home = Home::new();
    home.write("work/code", source);
    home.write("work/.env", "DB_PASSWORD=shop_api\nJWT_SECRET=secret_key\nAPP=acme-shop\nREDIS_PASSWORD=acme-shop\n");
    home.write("work/templates/secrets.yaml", "key: database-url\n");
    let made_up = "TEST_API_KEY = 'a1b2c3d4e5f6'\n";
    let steps = [read("code"), read("templates/secrets.yaml"), write("test", made_up), read("test"), read(".env")];
    let answers = results(&home, &[], steps);
    assert_eq!([0, 1, 3].map(|at| unnumbered(&answers[at])), [source, "key: database-url\n", made_up]);
    assert_eq!(answers[4].matches("=[redacted:").count(), 3);
}
