use brant_sdk::Content;
use brant_sdk::extension::GetInstructions;
use brant_sdk::service::Log;
use brant_sdk::testing::TestHost;
use serde_json::json;

#[test]
fn stock_lessons_name_only_the_running_product() {
    let tutorials = TestHost::new(crate::PLUGIN).open().unwrap();
    for (name, _) in crate::STOCK {
        let text = Content::join_text(&tutorials.tool("load_tutorial", json!({"name": name})).unwrap().content);
        for word in ["brant", "goose", "{{program", "{{product", "{{lib", "{{.so"] {
            assert!(!text.to_lowercase().contains(word), "{word} in {name}");
        }
    }
}

#[test]
fn a_brand_adds_replaces_and_removes_lessons() {
    let brand = tempfile::TempDir::new().unwrap();
    let dir = brand.path().join("tutorials");
    std::fs::create_dir(&dir).unwrap();
    let files: [(&str, &[u8]); 6] = [
        ("Deploy.MD", "\u{feff}# Deploy with {{product}}\r\nRun `{{program}} info`.\r\n".as_bytes()),
        ("first-game.md", b"# Our game"),
        ("build-brand.md", b"\n"),
        ("latin.md", b"# Caf\xe9"),
        ("vast.md", &[b'a'; 65 << 10]),
        ("logo.png", b"\xe9"),
    ];
    files.iter().for_each(|(name, bytes)| std::fs::write(dir.join(name), bytes).unwrap());
    let tutorials =
        TestHost::new(crate::PLUGIN).info(|info| info.brand_dir = Some(brand.path().into())).open().unwrap();

    let list = tutorials.call(&GetInstructions {}).unwrap().text;
    assert!(list.contains("\n- deploy: Deploy with Test\n- first-game: Our game") && !list.contains("build-brand"));
    assert!(list.contains("\n- latin: Café"), "{list}");
    let load = |name| tutorials.tool("load_tutorial", json!({"name": name}));
    assert!(Content::join_text(&load("Deploy").unwrap().content).starts_with("# Deploy with Test\nRun `test info`."));
    assert!(load("../deploy").unwrap_err().message.contains("- build-plugin: "));
    assert!(matches!(&tutorials.asked::<Log>()[..], [log] if log.message.contains("vast.md")));
}
