use std::fs;
use std::path::PathBuf;

use brant_sdk::extension::GetInstructions;
use brant_sdk::service::Log;
use brant_sdk::testing::{TestHost, TestInstance};
use brant_sdk::{Preview, Result, ToolResult};
use serde_json::json;
use tempfile::TempDir;

use crate::entry::{self, Entry};

const OWN: &str = "work/.test/memory/c.txt";
const INHERITED: &str = "work/.goose/memory/c.txt";

struct Home(TempDir);

impl Home {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let home = Self(TempDir::new().unwrap());
        fs::create_dir(home.path("work")).unwrap();
        for (name, bytes) in files {
            fs::create_dir_all(home.path(name).parent().unwrap()).unwrap();
            fs::write(home.path(name), bytes).unwrap();
        }
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn open(&self) -> TestInstance {
        let host = TestHost::new(crate::PLUGIN).working_dir(self.path("work"));
        let folders = (self.path("config"), Some(self.path("goose")));
        host.info(|info| (info.config_dir, info.goose_config_dir) = folders).open().unwrap()
    }

    /// Calls a tool on the project's memories, in a session of its own.
    fn call(&self, tool: &str, category: &str, text: &str) -> Result<ToolResult> {
        self.open().tool(tool, json!({"category": category, "data": text, "memory_content": text, "is_global": false}))
    }

    #[track_caller]
    fn holds(&self, expected: &str) {
        assert_eq!(self.call("retrieve_memories", "*", "").unwrap(), ToolResult::text(expected));
    }
}

#[test]
fn any_text_reads_back_whole() {
    let texts = ["a", "a\n\n\nb", "# title\nb", "#", "\\", "a\n\\\\\nb", "\r\n  a \r\n \r\nb\r\n", "\u{feff}# é"];
    for tags in [vec![], vec!["two words".to_owned(), "#x".into(), " ".into()]] {
        let entries = texts.map(|text| Entry::new(&tags, text));
        assert!(entry::parse(&entry::write(&entries)) == entries, "{}", entry::write(&entries));
    }
}

#[test]
fn inherited_memories_are_read_and_removed_but_their_file_is_untouched() {
    let file = "\u{feff}# t\r\none\r\n \r\n# t\r\ntwo\r\nlines".as_bytes();
    let home = Home::with(&[(INHERITED, file)]);
    home.call("remember_memory", "c", "one more").unwrap();
    home.holds("[c]\n- one (tags: t)\n- two\n  lines (tags: t)\n- one more\n");
    for (text, expected) in [("on", "2 memories match"), ("absent", "no memory in `c`"), (" ", "no memory in `c`")] {
        assert!(home.call("remove_specific_memory", "c", text).unwrap_err().message.starts_with(expected));
    }
    home.call("remove_specific_memory", "c", "one").unwrap();
    home.holds("[c]\n- two\n  lines (tags: t)\n- one more\n");
    assert_eq!(home.call("remove_memory_category", "*", "").unwrap(), ToolResult::text("Memories removed: 2."));
    home.holds("There are no memories in this scope.");
    home.call("remove_memory_category", "c", "").unwrap_err();
    home.call("remember_memory", "c", "one").unwrap();
    home.holds("[c]\n- one\n");
    assert_eq!(fs::read(home.path(INHERITED)).unwrap(), file);
}

#[test]
fn global_memories_enter_the_prompt_and_a_bad_file_costs_a_warning() {
    let long = vec![b'x'; crate::PROMPT_BYTES];
    let home = Home::with(&[
        ("goose/memory/a.txt", b"old"),
        ("config/memory/bad.txt", b"\0\xff"),
        ("config/memory/long.txt", &long),
        (OWN, b"local"),
    ]);
    let memory = home.open();
    let remember = |name| json!({"category": name, "data": "new", "tags": ["t", "u"], "is_global": true});
    memory.tool("remember_memory", remember("a")).unwrap();
    memory.tool("remember_memory", remember("bad")).unwrap_err();
    assert_eq!(fs::read(home.path("config/memory/a.txt")).unwrap(), b"# t u\nnew\n\n");
    assert_eq!(fs::read(home.path("config/memory/bad.txt")).unwrap(), b"\0\xff");
    let expected = "Global memories:\n[a]\n- old\n- new (tags: t, u)\n\nGlobal categories too long to show here: long.";
    assert_eq!(memory.call(&GetInstructions {}).unwrap().text, format!("{}\n\n{expected}", crate::GUIDE));
    assert_eq!(memory.asked::<Log>().len(), 1);
}

#[test]
fn concurrent_sessions_lose_nothing_even_after_a_killed_one() {
    let home = &Home::with(&[("work/.test/memory/.tmpAbc123", b"half"), ("work/.test/memory/.lock", b"")]);
    std::thread::scope(|scope| {
        for number in 0..16 {
            scope.spawn(move || home.call("remember_memory", "c", &number.to_string()).unwrap());
        }
    });
    assert_eq!(entry::parse(&fs::read_to_string(home.path(OWN)).unwrap()).len(), 16);
    assert!(!home.path("work/.test/memory/.tmpAbc123").exists());
}

#[test]
fn bad_categories_and_texts_are_refused() {
    let (home, vast) = (Home::with(&[]), "x".repeat(1 << 20));
    for (category, text) in [("../c", "a"), ("a\\b", "a"), ("", "a"), ("*", "a"), ("c", " \n"), ("c", &vast)] {
        home.call("remember_memory", category, text).unwrap_err();
    }
    home.holds("There are no memories in this scope.");
}

#[cfg(unix)]
#[test]
fn a_projects_links_do_not_lead_out_of_it() {
    let home = Home::with(&[("elsewhere/memory/c.txt", b"private")]);
    std::os::unix::fs::symlink(home.path("elsewhere"), home.path("work/.test")).unwrap();
    for tool in ["retrieve_memories", "remember_memory", "remove_memory_category"] {
        assert!(home.call(tool, "c", "a").unwrap_err().message.ends_with("out of the project"));
    }
}

#[test]
fn previews_name_the_files() {
    let home = Home::with(&[(INHERITED, b"a")]);
    let paths = |names: &[&str]| names.iter().map(|name| home.path(name)).collect();
    let (sources, targets) = (&[INHERITED, OWN][..], &[OWN, "work/.test/memory/c.forgotten"][..]);
    for (tool, reads, writes) in [
        ("remember_memory", &[][..], &[OWN][..]),
        ("retrieve_memories", sources, &[]),
        ("remove_memory_category", sources, targets),
        ("remove_specific_memory", sources, targets),
    ] {
        let arguments = json!({"category": "c", "data": "a", "memory_content": "a", "is_global": false});
        let expected = Preview { reads: paths(reads), writes: paths(writes), ..Preview::default() };
        assert_eq!(home.open().preview(tool, arguments).unwrap(), expected);
    }
    assert!(!home.path("work/.test").exists());
}
