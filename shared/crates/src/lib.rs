//! The crates that cargo links into a package, with their checksums and licence texts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{Error, Result};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value;

/// A file or folder with one of these in its name holds a licence or a notice, as in `MIT_license`.
const NOTICE_WORDS: [&str; 4] = ["LICEN", "COPYING", "COPYRIGHT", "NOTICE"];

pub struct Crate {
    pub name: String,
    pub version: String,
    /// An SPDX expression, or nothing.
    pub license: String,
    pub authors: String,
    /// Of its archive, if it is from a registry.
    pub sha256: Option<String>,
    /// Whether it is from a folder, and not from a registry or from git.
    pub is_local: bool,
    pub folder: PathBuf,
    /// The ids of what is linked with it: not what only its tests, build script and macros use.
    pub dependencies: Vec<String>,
    license_file: Option<PathBuf>,
}

pub struct Workspace {
    /// By cargo's ids.
    pub crates: BTreeMap<String, Crate>,
    pub members: Vec<String>,
}

impl Workspace {
    /// Asks cargo about the workspace that `dir` is in, as it is built for the triple `target`.
    pub fn read(dir: &Path, target: &str) -> Result<Self> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.args(["metadata", "--format-version=1", "--filter-platform", target]);
        let output = cargo.current_dir(dir).stderr(Stdio::inherit()).output();
        let output = output.map_err(|error| Error::other(format!("cannot run cargo: {error}")))?;
        let metadata: Value =
            serde_json::from_slice(&output.stdout).map_err(|_| Error::other("`cargo metadata` failed"))?;
        let lock = fs::read_to_string(Path::new(text(&metadata["workspace_root"])).join("Cargo.lock"))?;
        let checksums = checksums(&lock);

        let packages: HashMap<_, _> = list(&metadata["packages"]).map(|it| (text(&it["id"]), it)).collect();
        let is_macro = |id: &str| list(&packages[id]["targets"]).any(|target| target["kind"][0] == "proc-macro");
        let mut crates = BTreeMap::new();
        for node in list(&metadata["resolve"]["nodes"]) {
            let package = packages[text(&node["id"])];
            let [name, version] = ["name", "version"].map(|key| text(&package[key]));
            let normal = list(&node["deps"]).filter(|it| list(&it["dep_kinds"]).any(|it| it["kind"].is_null()));
            let folder = Path::new(text(&package["manifest_path"])).with_file_name("");
            let found = Crate {
                name: name.into(),
                version: version.into(),
                // Older crates write a choice with a slash.
                license: text(&package["license"]).split('/').map(str::trim).collect::<Vec<_>>().join(" OR "),
                authors: list(&package["authors"]).map(text).collect::<Vec<_>>().join(", "),
                sha256: checksums.get(&(name, version)).map(|sum| sum.to_string()),
                is_local: package["source"].is_null(),
                dependencies: normal.map(|it| text(&it["pkg"])).filter(|id| !is_macro(id)).map(Into::into).collect(),
                license_file: package["license_file"].as_str().map(|file| folder.join(file)),
                folder,
            };
            crates.insert(text(&node["id"]).to_owned(), found);
        }
        Ok(Self { crates, members: list(&metadata["workspace_members"]).map(|id| text(id).into()).collect() })
    }

    /// What can end up in the binary of the crate `id`, other than itself.
    pub fn linked(&self, id: &str) -> Vec<&Crate> {
        let mut found = BTreeSet::new();
        let mut pending: Vec<_> = self.crates[id].dependencies.iter().collect();
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(&self.crates[id].dependencies);
            }
        }
        found.into_iter().map(|id| &self.crates[id]).collect()
    }

    /// What `user` itself depends on.
    pub fn dependencies<'a>(&'a self, user: &'a Crate) -> impl Iterator<Item = &'a Crate> {
        user.dependencies.iter().map(|id| &self.crates[id])
    }
}

impl Crate {
    pub fn package_url(&self) -> String {
        package_url(if self.is_local { "generic" } else { "cargo" }, &self.name, &self.version)
    }

    /// The licences and notices that it comes with, by their files' names.
    pub fn licence_texts(&self) -> Result<BTreeMap<String, String>> {
        let mut files = Vec::from_iter(self.license_file.clone());
        for path in entries(&self.folder)? {
            if !NOTICE_WORDS.iter().any(|word| file_name(&path).to_uppercase().contains(word)) {
                continue;
            }
            if path.is_dir() {
                files.extend(entries(&path)?);
            } else {
                files.push(path);
            }
        }
        let mut texts = BTreeMap::new();
        for file in files.iter().filter(|file| file.is_file()) {
            let text = String::from_utf8_lossy(&fs::read(file)?).replace("\r\n", "\n");
            // A link that was packed on Windows is a file that holds only its target.
            if text.trim().contains(' ') {
                texts.insert(file_name(file), text);
            }
        }
        Ok(texts)
    }
}

/// A package URL, such as `pkg:npm/%40scope/name@1.0.0`.
pub fn package_url(kind: &str, name: &str, version: &str) -> String {
    let encode = |part: &str| -> String {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_~".contains(&byte);
        part.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
    };
    let path = name.split('/').map(encode).collect::<Vec<_>>().join("/");
    if version.is_empty() { format!("pkg:{kind}/{path}") } else { format!("pkg:{kind}/{path}@{}", encode(version)) }
}

/// By name and version. Cargo writes a lock file with one key a line, so this needs no parser.
fn checksums(lock: &str) -> HashMap<(&str, &str), &str> {
    let mut found = HashMap::new();
    for table in lock.split("[[package]]") {
        let value =
            |key: &str| table.lines().find_map(|it| it.strip_prefix(key)?.strip_prefix(" = \"")?.strip_suffix('"'));
        if let (Some(name), Some(version), Some(checksum)) = (value("name"), value("version"), value("checksum")) {
            found.insert((name, version), checksum);
        }
    }
    found
}

fn entries(dir: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect()
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
