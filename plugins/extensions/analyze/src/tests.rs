use brant_sdk::ToolResult;
use brant_sdk::manifest::Manifest;
use brant_sdk::testing::TestHost;
use serde_json::{Value, json};

use super::*;

fn analyze(files: &[(&str, &str)], arguments: Value) -> Result<ToolResult> {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    TestHost::new(PLUGIN).working_dir(dir.path()).open().unwrap().tool("analyze", arguments)
}

fn text(files: &[(&str, &str)], arguments: Value) -> String {
    let result = serde_json::to_value(analyze(files, arguments).unwrap()).unwrap();
    result["content"][0]["text"].as_str().unwrap().into()
}

/// Checks the outline below its heading, and the callers of `leaf`, also as an editor on Windows saves the file.
#[track_caller]
fn check(name: &str, source: &str, outline: &[&str], callers: &[&str]) {
    for source in [source.into(), format!("\u{feff}{}", source.replace('\n', "\r\n"))] {
        let files = [(name, source.as_str())];
        assert_eq!(text(&files, json!({"path": name})).lines().skip(1).collect::<Vec<_>>(), outline);
        let trace = text(&files, json!({"path": name, "focus": "leaf", "follow_depth": 1}));
        assert_eq!(
            trace.lines().skip_while(|it| *it != "Callers:").skip(1).map(str::trim).collect::<Vec<_>>(),
            callers
        );
    }
}

#[test]
fn the_manifest_has_the_tool_as_it_is() {
    let manifest: Manifest = serde_json::from_str(PLUGIN.manifest).unwrap();
    assert_eq!(manifest.extensions[0].tools, TestHost::new(PLUGIN).open().unwrap().tools().unwrap());
}

#[test]
fn rust() {
    let source = "use a::{b,\n  c};\nmod d;\nstruct S<T>(T);\nimpl<T> x::Tr for S<T> {\n  fn go(&self) { m::leaf::<T>() }\n}\n\
                  fn leaf() {}\nfn t() { assert!(x.leaf()); } // leaf()\n";
    let outline = ["Imports:", "  1 use a::{b, c};", "Definitions:", "  4 struct S", "  5-7 impl S"];
    let rest = ["    6 function go(&self)", "  8 function leaf()", "  9 function t()"];
    check("a.rs", source, &[&outline[..], &rest].concat(), &["S.go a.rs:6", "t a.rs:9"]);
}

#[test]
fn python() {
    let source =
        "from a import b\nclass C(B):\n  @d\n  async def go(self, n=1):\n    await self.leaf('leaf()')\nleaf()\n";
    let outline =
        ["Imports:", "  1 from a import b", "Definitions:", "  2-5 class C", "    4-5 function go(self, n=1)"];
    check("a.py", source, &outline, &["C.go a.py:5", "(top level) a.py:6"]);
}

#[test]
fn javascript() {
    let source = "const fs = require('fs');\nconst App = p => <div>{leaf()}</div>;\nclass C { go() { this.leaf?.() } }\n\
                  exports.run = function () { new leaf() };\nconst o = { k: () => 1, n: 2 };\n";
    let outline = ["Imports:", "  1 require('fs')", "Definitions:", "  2 function App(p)", "  3 class C"];
    let rest = ["    3 function go()", "  4 function run()", "  5 function k()"];
    check("a.js", source, &[&outline[..], &rest].concat(), &["App a.js:2", "C.go a.js:3", "run a.js:4"]);
}

#[test]
fn typescript() {
    let source = "import { x } from './x';\nexport interface I { m(): void }\ntype T = 1;\n\
                  export async function go<A>(a: A) {\n  return await leaf<A>(<T>a);\n}\n";
    let outline = ["Imports:", "  1 import { x } from './x';", "Definitions:", "  2 interface I", "    2 function m()"];
    check("a.ts", source, &[&outline[..], &["  3 type T", "  4-6 function go(a: A)"]].concat(), &["go a.ts:5"]);
    let trace = text(&[("a.tsx", "function A() { return <b><B /></b> }")], json!({"path": ".", "focus": "A"}));
    assert!(trace.contains("Callees:\n  defined elsewhere: B\n"), "{trace}");
}

#[test]
fn go() {
    let source = "package p\nimport (\n  \"fmt\"\n)\ntype S[T any] struct{}\nfunc (s *S[T]) Go(n int) { p.leaf() }\n";
    let outline = ["Imports:", "  3 \"fmt\"", "Definitions:", "  5 type S", "  6 function S.Go(n int)"];
    check("a.go", source, &outline, &["S.Go a.go:6"]);
}

#[test]
fn java() {
    let source = "import a.B;\nclass A {\n  A() { new a.leaf<B>(); }\n  void go(int n) { b\n.leaf(); }\n}\n";
    let outline = ["Imports:", "  1 import a.B;", "Definitions:", "  2-6 class A", "    3 function A()"];
    check(
        "A.java",
        source,
        &[&outline[..], &["    4-5 function go(int n)"]].concat(),
        &["A.A A.java:3", "A.go A.java:5"],
    );
}

#[test]
fn c() {
    let source = "#include <a.h>\nstruct s { int (*f)(void); };\nint leaf(void);\n#define M(x) x\n\
                  static char *go(struct s *new) { int n = leaf(); }\ntypedef int id;\n";
    let outline = ["Imports:", "  1 #include <a.h>", "Definitions:", "  2 struct s", "  3 prototype leaf(void)"];
    let rest = ["  4 macro M(x)", "  5 function go(struct s *new)", "  6 type id"];
    check("a.c", source, &[&outline[..], &rest].concat(), &["go a.c:5"]);
}

#[test]
fn cpp() {
    let source =
        "namespace n {\nclass C { int &go(); ~C() { p->leaf(); } };\n}\nint &C::go() { C c(d); n::leaf<int>(); }\n";
    let outline = ["Definitions:", "  1-3 namespace n", "    2 class C", "      2 prototype go()"];
    let rest = ["      2 function ~C()", "  4 function C.go()"];
    check("a.CPP", source, &[&outline[..], &rest].concat(), &["C.~C a.CPP:2", "C.go a.CPP:4"]);
}

#[test]
fn ruby() {
    let source = "require 'a'\nmodule M\n  def self.go(n)\n    leaf\n  end\n  def ok?\n    x.leaf 1\n  end\nend\n";
    let outline = ["Imports:", "  1 require 'a'", "Definitions:", "  2-9 module M", "    3-5 function go(n)"];
    check("a.rb", source, &[&outline[..], &["    6-8 function ok?"]].concat(), &["M.go a.rb:4", "M.ok? a.rb:7"]);
}

const PROJECT: [(&str, &str); 6] = [
    ("main.py", "def main():\n  serve()\nmain()\n"),
    ("a/b/c/deep.py", "def serve():\n  load()\n"),
    ("a/store.py", "class Store:\n  def load(self):\n    print(parse())\ndef parse():\n  check()\n  load()\n"),
    ("a/check.go", "package a\nfunc check() {}\n"),
    (".gitignore", "built\n"),
    ("built/copy.py", "load()\n"),
];

#[test]
fn a_folder_is_counted_down_to_a_depth() {
    let expected = "[1 folder not entered; raise `max_depth`]\n3 files: Go 2 lines, Python 9 lines\n\
                    lines functions types path\n2 1 0 a/check.go\n6 2 1 a/store.py\n3 1 0 main.py";
    assert_eq!(text(&PROJECT, json!({"path": "."})), expected);
    assert!(text(&PROJECT, json!({"path": ".", "max_depth": 0})).starts_with("4 files"));
}

#[test]
fn calls_are_followed_across_files_and_round_a_cycle() {
    let expected = [
        "`load` in 4 files, matched by name",
        "Definitions:",
        "  function Store.load a/store.py:2",
        "Callees:",
        "  parse a/store.py:4",
        "    check a/check.go:2",
        "    Store.load a/store.py:2",
        "  defined elsewhere: print",
        "Callers:",
        "  serve a/b/c/deep.py:2",
        "    main main.py:2",
        "  parse a/store.py:6",
        "    Store.load a/store.py:3",
    ];
    let trace = |focus, depth| text(&PROJECT, json!({"path": ".", "focus": focus, "follow_depth": depth}));
    assert_eq!(trace("Store::load()", None), expected.join("\n"));
    assert_eq!(trace("load", Some(0)), expected[..3].join("\n"));
    assert_eq!(trace("load", Some(1000)).lines().count(), expected.len() + 1);
    assert_eq!(trace("SERV", None), "`SERV` is neither defined nor called in 4 files. Similar: serve.");
}

#[test]
fn what_cannot_be_analysed_is_named() {
    let big = "#".repeat(3 << 20);
    let files = [("big.py", &*big), ("wide.py", "a\0"), ("notes.txt", ""), ("cut.py", "def ok(): pass\ndef (")];
    for (path, cause) in [("big.py", "limit of 2 MB"), ("wide.py", "UTF-16"), ("notes.txt", "Rust, "), ("no", "no: ")] {
        let message = analyze(&files, json!({"path": path})).unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }
    assert!(text(&files, json!({"path": "."})).starts_with("[Skipped big.py: over the limit of 2 MB]\n[Skipped wide"));
    assert!(text(&files, json!({"path": "cut.py"})).contains("did not parse"));
}

#[test]
fn a_long_answer_is_cut_unless_forced_and_a_deep_tree_is_read() {
    let source =
        format!("{}x = {}1{}\n", "def function(): pass\n".repeat(2000), "f(".repeat(20_000), ")".repeat(20_000));
    let answer = |force| text(&[("a.py", &source)], json!({"path": "a.py", "force": force}));
    assert!(answer(false).len() < MAX_ANSWER_BYTES + 100 && answer(false).ends_with("or set `force`.]"));
    assert!(answer(true).ends_with("2000 function function()"));
}
