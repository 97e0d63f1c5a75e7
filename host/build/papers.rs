//! Part of the build script: packs the manual and the licences for `brand build`, which has no cargo to ask.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use flate2::Compression;
use flate2::write::DeflateEncoder;
use serde_json::{Value, json};

use crate::Result;

type Papers = BTreeMap<String, String>;

const NOTICE_PREFIXES: [&str; 5] = ["LICEN", "UNLICEN", "COPYING", "COPYRIGHT", "NOTICE"];

/// A deflated JSON object of texts by path.
pub fn pack(root: &Path, workspaces: impl Iterator<Item = PathBuf>) -> Result<Vec<u8>> {
    let mut papers = Papers::new();
    if env::var_os("CLIPPY_ARGS").is_none() {
        for input in ["docs", "LICENSE", "Cargo.lock", "sdk/include"] {
            println!("cargo::rerun-if-changed={}", root.join(input).display());
        }
        papers.insert("LICENSE".into(), read(&root.join("LICENSE"))?);
        add_manual(root, &mut papers)?;
        add_licences(root, workspaces, &mut papers)?;
    }
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&serde_json::to_vec(&papers)?)?;
    Ok(encoder.finish()?)
}

fn add_manual(root: &Path, papers: &mut Papers) -> Result<()> {
    let headers = files(&root.join("sdk/include"))?.iter().map(|path| read(path)).collect::<Result<String>>()?;
    let macros: BTreeSet<_> = headers.split(|c| !is_word(c)).collect();
    for path in files(&root.join("docs"))?.iter().filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let page = read(path)?.split_inclusive('\n').map(|line| mark_names(line, &macros)).collect();
        papers.insert(format!("manual/{}", file_name(path)), page);
    }
    Ok(())
}

/// Puts `@name@` or `@NAME@` for the product's name. The names of the ABI, the SDK and the crates are no brand's.
fn mark_names(line: &str, macros: &BTreeSet<&str>) -> String {
    let mut marked = String::new();
    let mut copied = 0;
    for (start, _) in line.to_ascii_lowercase().match_indices("brant") {
        let (before, rest) = line.split_at(start);
        let word = rest.split(|c| !is_word(c)).next().unwrap_or(rest);
        let is_fixed =
            ["brant_", "brant.h", "brant-sdk", "brant-abi", "brant-core"].iter().any(|it| rest.starts_with(it));
        let is_section = before.ends_with('.') && line.contains("__brant");
        if !(is_fixed
            || is_section
            || before.ends_with(is_word)
            || (word.starts_with("BRANT_") && macros.contains(word)))
        {
            marked += &line[copied..start];
            marked += if word.starts_with("BRANT_") { "@NAME@" } else { "@name@" };
            copied = start + "brant".len();
        }
    }
    marked + &line[copied..]
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Covers every plugin, bundled or not, since a release puts them beside a bare host.
fn add_licences(root: &Path, workspaces: impl Iterator<Item = PathBuf>, papers: &mut Papers) -> Result<()> {
    let all: Vec<_> = workspaces.map(|workspace| metadata(&workspace)).collect::<Result<_>>()?;
    let graphs =
        all.iter().map(|it| (it, Graph { packages: by_id(&it["packages"]), nodes: by_id(&it["resolve"]["nodes"]) }));

    let mut users = BTreeMap::<&str, (&Value, BTreeSet<String>)>::new();
    for (metadata, graph) in graphs {
        for id in list(&metadata["workspace_members"]).map(text) {
            let dir = folder(graph.packages[id]);
            if dir.ends_with("host") || dir.ancestors().nth(2).is_some_and(|it| it.ends_with("plugins")) {
                for linked in graph.linked(id) {
                    users.entry(linked).or_insert((graph.packages[linked], BTreeSet::new())).1.insert(file_name(&dir));
                }
            }
        }
    }
    let mut packages = Vec::new();
    let mut paths_by_text = HashMap::new();
    for (package, used_by) in users.values().filter(|(package, _)| !package["source"].is_null()) {
        let [name, version, license] = ["name", "version", "license"].map(|key| text(&package[key]));
        let mut notices = Vec::new();
        for file in files(&folder(package))? {
            if NOTICE_PREFIXES.iter().any(|prefix| file_name(&file).to_uppercase().starts_with(prefix)) {
                let path = format!("licenses/{name}-{version}-{}", file_name(&file));
                notices.push(paths_by_text.entry(read(&file)?).or_insert(path).clone());
            }
        }
        packages.push(
            json!({"name": name, "version": version, "license": license, "used_by": used_by, "notices": notices}),
        );
    }
    packages.push(model_facts(&root.join("host/providers/data"), papers)?);
    papers.extend(paths_by_text.into_iter().map(|(text, path)| (path, text)));
    papers.insert("packages.json".into(), serde_json::to_string(&packages)?);
    Ok(())
}

/// The snapshot of model facts is no crate, but is in the host all the same. Its first line names its source's version.
fn model_facts(data: &Path, papers: &mut Papers) -> Result<Value> {
    let snapshot = read(&data.join("models.tsv"))?;
    let version = snapshot.split([' ', ',']).nth(4).ok_or("models.tsv does not name its source")?;
    let notice = format!("licenses/litellm-catalogue-{version}-LICENSE");
    papers.insert(notice.clone(), read(&data.join("LICENSE"))?);
    Ok(
        json!({"name": "litellm-catalogue", "version": version, "license": "MIT", "used_by": ["host"], "notices": [notice]}),
    )
}

fn metadata(workspace: &Path) -> Result<Value> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["metadata", "--format-version=1", "--filter-platform"]).arg(env::var("TARGET")?);
    let output = cargo.current_dir(workspace).stderr(Stdio::inherit()).output()?;
    Ok(serde_json::from_slice(&output.stdout).map_err(|_| "`cargo metadata` failed")?)
}

fn folder(package: &Value) -> PathBuf {
    Path::new(text(&package["manifest_path"])).parent().map(Into::into).unwrap_or_default()
}

struct Graph<'a> {
    packages: HashMap<&'a str, &'a Value>,
    nodes: HashMap<&'a str, &'a Value>,
}

impl<'a> Graph<'a> {
    /// What can end up in a package's binary: not what only its tests, build scripts and macros use.
    fn linked(&self, id: &'a str) -> BTreeSet<&'a str> {
        let is_macro = |id: &str| list(&self.packages[id]["targets"]).any(|target| target["kind"][0] == "proc-macro");
        let mut found = BTreeSet::new();
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            if !is_macro(id) && found.insert(id) {
                let normal =
                    list(&self.nodes[id]["deps"]).filter(|it| list(&it["dep_kinds"]).any(|it| it["kind"].is_null()));
                pending.extend(normal.map(|dependency| text(&dependency["pkg"])));
            }
        }
        found
    }
}

fn by_id(items: &Value) -> HashMap<&str, &Value> {
    list(items).map(|item| (text(&item["id"]), item)).collect()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn files(dir: &Path) -> Result<BTreeSet<PathBuf>> {
    Ok(fs::read_dir(dir)?.flatten().map(|entry| entry.path()).filter(|path| path.is_file()).collect())
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn read(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).replace("\r\n", "\n"))
}
