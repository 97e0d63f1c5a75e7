//! Tables and recipes as people write them, good and bad.

use serde_json::json;

use crate::home::{Home, LEAN, assert_contains};

#[test]
fn a_table_is_the_same_job_however_it_was_saved() {
    let home = Home::new();
    let tables = [
        "task,team\n\"a, é\nb\",x\n7,\n",
        "\u{feff}\r\nTask ,team,,\r\n\"a, é\r\nb\",x,,\r\n,,,\r\n\r\n\"7\",,,\r\n,,,",
        "\u{feff}task;team\r\n\"a, é\r\nb\";x\r\n;\r\n7\r\n",
        "\u{feff}{\"task\": \"a, é\\nb\", \"team\": \"x\"}\r\n\r\n{\"task\": 7, \"team\": null}",
    ];
    let names = tables.map(|table| {
        home.write("rows", table);
        home.fleet("run --recipe lean.yaml --each rows", 0).stdout
    });
    assert_eq!(names, [(); 4].map(|()| names[0].clone()));
    assert_eq!(home.model.tasks(), ["7", "a, é\nb"]);
}

#[test]
fn a_table_is_read_in_the_encodings_that_spreadsheets_save() {
    let home = Home::new();
    let table = "task\r\ncafé crème\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{table}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, table.chars().map(|character| character as u8).collect()] {
        home.write("rows", bytes);
        home.fleet("run --recipe lean.yaml --each rows", 0);
    }
    assert_eq!(home.model.tasks(), ["café crème"]);
}

#[test]
fn bad_input_starts_nothing_and_says_where() {
    let home = Home::new();
    home.write("typed.yaml", LEAN.replace("task}]", "task}, {key: n, input_type: number, default: 1}]"));
    let refusal = |table: &[u8]| {
        home.write("rows", table);
        home.fleet("run --recipe typed.yaml --each rows", 1).stderr
    };
    let said = refusal(
        b"task,n,repository,revision\r\n\"go\r\nod\",1\r\n\r\nx,many\r\n,2\r\nx,,--upload-pack=touch ran\r\n\
          x,,ext::sh -c touch% ran\r\nx,,/r,--orphan=x\r\nx,,https://me:hunter2@127.0.0.1/r\r\nx,,,main\r\nx,,acme/api\r\n\
          x,,https://hunter2hunter2hunter2@127.0.0.1/r\r\n",
    );
    let expected = [
        ("rows:5: ", "expected a number, found `many`"),
        ("rows:6: ", "no value was given for the parameter task"),
        ("rows:7: ", "the repository must be"),
        ("rows:8: ", "the repository must be"),
        ("rows:9: ", "the revision must be"),
        ("rows:10: ", "holds a password"),
        ("rows:11: ", "a revision but no repository"),
        ("rows:12: ", "--no-checkout"),
        ("rows:13: ", "or a token"),
    ];
    assert_contains(&said, "9 rows are not valid");
    for (place, problem) in expected {
        assert_contains(said.lines().find(|line| line.starts_with(place)).expect(&said), problem);
    }
    assert!(!said.contains("hunter2"));

    let long = format!("task\n{}\n", "x".repeat(100_001));
    let cases: [(&[u8], &str); 8] = [
        (b"PK\x03\x04\0", "rows is not text"),
        (b"task\n", "rows has no rows"),
        (b"task\na\n\"b\nc\n", "rows:3: a quote is never closed"),
        (b"task\na, b\n", "rows:2: column 2 has no name"),
        (b"task,TASK\na,b\n", "rows:2: `task` is given twice"),
        (b"{\"task\": 1}\n{task}\n", "rows:2:2: expected one JSON object"),
        (b"[{\"task\": 1}]", "one JSON list"),
        (long.as_bytes(), "rows:2: its values are over 100 kB"),
    ];
    for (table, problem) in cases {
        assert_contains(&refusal(table), problem);
    }

    home.tasks(["fine"]);
    let line = "run --recipe lean.yaml --each rows.jsonl";
    home.fleet(&format!("{line} --params tusk=1"), 1).says("no parameter `tusk`");
    home.fleet(&format!("{line} --require developer>=99"), 1).says("requires the plugin developer >=99");
    home.fleet(&format!("{line} --detach"), 1).says("needs a server");
    home.fleet(&format!("{line} --name ../up"), 2);
    assert_eq!((home.model.tasks(), home.fleet("list", 0).stdout), (vec![], String::new()));
}

#[test]
fn a_recipe_that_cannot_travel_is_refused() {
    let home = Home::new();
    home.rows([json!({"task": "fine"})]);
    let refusal = |more: &str| {
        home.write("r.yaml", format!("{}{more}\n", LEAN.replace("extensions: []\n", "")));
        home.fleet("run --recipe r.yaml --each rows.jsonl", 1)
    };
    refusal(&format!("sub_recipes: [{{name: sub, path: {}}}]", home.path("lean.yaml").display()))
        .says("relative paths");
    let server = "extensions: [{type: stdio, name: s, cmd: s, envs: {API_TOKEN: written-in-full}}]";
    assert!(!refusal(server).says("the value of API_TOKEN").stderr.contains("written-in-full"));
}
