//! Builds the plugins in `tests/plugins` and `sdk/examples`. Each file lies alone in its folder, so that
//! [`Run::plugin`] can put that folder on the plugin path. Copy a file before you change or sign it.

use std::collections::BTreeMap;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use brant_sdk::ffi::{Table, abi};
use serde_json::{Value, json};

use super::Run;

/// Builds `tests/plugins/unruly.c`, a provider and an extension that both have the plugin's name.
///
/// | Tool, or model | What it does |
/// |---|---|
/// | `version`, or any other model | answers `version 1.0.0` |
/// | `pid` | answers with its process id |
/// | `wait {path, started}` | makes the file `started`, waits for `path` or a cancel, and answers as `version` |
/// | `segfault`, `exit` | ends the process |
/// | `hang` | never returns, cancelled or not |
/// | `flood` | sends events until it is told to stop |
/// | `junk` | writes to standard output, and answers `wrote junk` |
/// | `invalid_json` | sends a broken result |
/// | `cut` | sends half an answer, and fails with no reason |
/// | `read_file {path}`, `write_file {path}` | answers `read: TEXT`, `written` or `refused: REASON` |
/// | `connect {port, protocol}`, `connect_unix {path}` | sends `unruly` on loopback; `connected` or `refused: REASON` |
/// | `secret {name}`, `service {method, params, path}` | answers with the host's reply, as JSON; first writes its thread's id to `path` |
/// | `state` | answers with the host's reply to `state/get` |
/// | `env {name}` | answers with the variable, or `unset` |
pub struct Unruly {
    manifest: Value,
    manifest_text: Option<String>,
    abi: u32,
    marker: PathBuf,
    fault: [&'static str; 2],
    schema: Value,
}

impl Unruly {
    pub fn named(name: &str) -> Self {
        let manifest = json!({
            "name": name, "version": "1.0.0", "description": "Misbehaves", "interfaces": ["provider/1", "extension/1"],
            "providers": [{"id": name, "default_model": "version"}], "extensions": [{"id": name}],
        });
        Self {
            manifest,
            manifest_text: None,
            abi: 1,
            marker: PathBuf::new(),
            fault: ["", ""],
            schema: json!({"type": "object"}),
        }
    }

    /// Replaces one field of the manifest, such as `version` or `needs`.
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.manifest[field] = value.into();
        self
    }

    /// Replaces the whole manifest, with text that need not be JSON.
    pub fn manifest_text(self, text: &str) -> Self {
        Self { manifest_text: Some(text.into()), ..self }
    }

    pub fn abi(self, abi: u32) -> Self {
        Self { abi, ..self }
    }

    /// Has the library make this file as soon as it is loaded.
    pub fn marker(self, marker: impl Into<PathBuf>) -> Self {
        Self { marker: marker.into(), ..self }
    }

    /// Has it misbehave, unasked, in every call of a method: as one of the tools does, or as `commit_fault` lists.
    pub fn fault(self, fault: &'static str, method: &'static str) -> Self {
        Self { fault: [fault, method], ..self }
    }

    /// Gives all its tools this schema.
    pub fn schema(self, schema: Value) -> Self {
        Self { schema, ..self }
    }

    pub fn build(self) -> PathBuf {
        // A JSON string is a C string too.
        let defines = [
            format!("-DMANIFEST={}", json!(self.manifest_text.unwrap_or_else(|| self.manifest.to_string()))),
            format!("-DVERSION={}", self.manifest["version"]),
            format!("-DSCHEMA={}", json!(self.schema.to_string())),
            format!("-DABI={}", self.abi),
            format!("-DMARKER={}", json!(self.marker)),
            format!("-DFAULT={:?}", self.fault[0]),
            format!("-DFAULT_AT={:?}", self.fault[1]),
        ];
        c("unruly", &defines)
    }
}

/// The plugin `unruly`, which asks for nothing.
pub fn unruly() -> PathBuf {
    Unruly::named("unruly").build()
}

/// The plugin `frozen`: a provider, an extension, a guard and a command from the first release.
pub fn frozen() -> PathBuf {
    c("frozen", &[])
}

/// That plugin and, where this machine can load it, its twin that was built with that release's Rust SDK.
pub fn all_frozen() -> Vec<PathBuf> {
    let mut all = vec![frozen()];
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        all.push(repository().join("tests/frozen/0.1.0-rust/libfrozen.so"));
    }
    all
}

/// The plugin `panicky`: a provider that panics, and an extension with the tools `panic` and `calm`.
pub fn panicky() -> PathBuf {
    rust("brant-test-panicky")
}

/// The extension `relay`, whose tool `run {spawn}` talks to a child process.
pub fn relay() -> PathBuf {
    rust("brant-test-relay")
}

/// The provider `sample`, which makes the mistake that `SAMPLE_FAULT` names.
pub fn sample() -> PathBuf {
    rust("brant-test-sample")
}

/// The extension `curious`, with the tool `ask {question}` and the prompt `greet`.
pub fn curious() -> PathBuf {
    rust("brant-test-curious")
}

/// The guard `keep-out`, which denies calls that touch `.env` or `.ssh`, and asks about commands that name them.
pub fn example_guard() -> PathBuf {
    rust("brant-example-guard")
}

/// The command `matching TEXT`.
pub fn example_command() -> PathBuf {
    rust("brant-example-command")
}

/// The example provider `gateway`, or the example middleware `redact`, `lint` or `standup`.
pub fn example(name: &str) -> PathBuf {
    rust(&format!("brant-example-{name}"))
}

impl Run {
    /// Adds a plugin from this module to the plugin path, which makes it trusted.
    pub fn plugin(self, file: &Path) -> Self {
        const VARIABLE: &str = "BRANT_PLUGIN_PATH";
        let earlier = self.command.get_envs().find(|(name, _)| *name == VARIABLE).and_then(|(_, value)| value);
        let folders = earlier.into_iter().flat_map(std::env::split_paths).chain(file.parent().map(Into::into));
        let path = std::env::join_paths(folders).unwrap();
        self.env(VARIABLE, path)
    }
}

pub fn repository() -> &'static Path {
    static HOST: LazyLock<PathBuf> = LazyLock::new(|| std::path::absolute(env!("CARGO_MANIFEST_DIR")).unwrap());
    HOST.parent().unwrap()
}

/// Where the host's build script builds the bundle. Building there shares its dependencies.
pub fn target_dir() -> PathBuf {
    std::path::absolute(env!("BRANT_PLUGIN_TARGET_DIR")).unwrap()
}

/// The folder in which cargo puts what it builds there with a profile.
pub fn built(profile: &str) -> PathBuf {
    target_dir().join(std::env::var_os("CARGO_BUILD_TARGET").unwrap_or_default()).join(profile)
}

/// A library's bytes, changed to say that it is for another processor, and the name of that platform.
pub fn for_another_machine(library: &Path) -> (Vec<u8>, &'static str) {
    let mut bytes = std::fs::read(library).unwrap();
    let (at, machine, platform): (usize, u16, _) = match (std::env::consts::OS, std::env::consts::ARCH) {
        ("windows", _) => (usize::from(u16::from_le_bytes([bytes[60], bytes[61]])) + 4, 0xaa64, "windows-aarch64"),
        ("macos", "aarch64") => (4, 7, "macos-x86_64"),
        ("macos", _) => (4, 12, "macos-aarch64"),
        (_, "aarch64") => (18, 62, "linux-x86_64"),
        _ => (18, 183, "linux-aarch64"),
    };
    bytes[at..at + 2].copy_from_slice(&machine.to_le_bytes());
    (bytes, platform)
}

/// The C compiler, which `TEST_CC` may name.
pub fn cc() -> Command {
    Command::new(std::env::var_os("TEST_CC").unwrap_or("cc".into()))
}

/// Loads a bundled plugin into this process, for good.
#[allow(unsafe_code, reason = "it loads a plugin")]
pub fn load(name: &str) -> Table {
    let file =
        built(if cfg!(debug_assertions) { "debug" } else { "release" }).join(library_name(&format!("brant-{name}")));
    // SAFETY: it is our own plugin, and is never unloaded.
    let library = Box::leak(Box::new(unsafe { libloading::Library::new(file) }.unwrap()));
    // SAFETY: the SDK exports a table that follows the ABI under this name.
    unsafe { Table::new(**library.get::<*const abi::Plugin>(abi::PLUGIN_SYMBOL).unwrap()) }
}

/// Cargo, building in [`target_dir`].
pub fn cargo(dir: &Path, args: &[&str]) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or(env!("CARGO").into()));
    cargo.args(args).current_dir(dir).env("CARGO_TARGET_DIR", target_dir()).env("CARGO_BUILD_BUILD_DIR", target_dir());
    cargo
}

/// Runs a build tool, and gives all that it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{printed}");
    printed
}

pub fn library_name(name: &str) -> String {
    format!("{DLL_PREFIX}{}{DLL_SUFFIX}", name.replace('-', "_"))
}

/// Builds `tests/plugins/NAME.c`.
pub fn c(name: &str, defines: &[String]) -> PathBuf {
    once(name, defines, |file| {
        let mut cc = cc();
        cc.current_dir(repository()).args(["-shared", "-fPIC", "-Wall", "-Wextra", "-Isdk/include"]).args(defines);
        succeed(cc.arg(format!("tests/plugins/{name}.c")).arg("-o").arg(file));
    })
}

/// Builds a package of this workspace.
fn rust(package: &str) -> PathBuf {
    once(package, &[], |file| {
        succeed(&mut cargo(repository(), &["build", "--package", package]));
        std::fs::copy(built("debug").join(library_name(package)), file).unwrap();
    })
}

/// Builds each variant once in this process. The file is moved into place, as another process may have it open.
fn once(name: &str, variant: &[String], build: impl FnOnce(&Path)) -> PathBuf {
    static BUILT: Mutex<BTreeMap<PathBuf, Arc<OnceLock<()>>>> = Mutex::new(BTreeMap::new());
    let mut hasher = DefaultHasher::new();
    variant.hash(&mut hasher);
    let root = std::path::absolute(env!("CARGO_TARGET_TMPDIR")).unwrap().join("plugins");
    let file = root.join(format!("{name}-{:x}", hasher.finish())).join(library_name(name));
    let built = BUILT.lock().unwrap().entry(file.clone()).or_default().clone();
    built.get_or_init(|| {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        // A DLL differs with each build, so those of one run under Wine, where each test is a process, are kept.
        let turn = std::fs::File::create(file.parent().unwrap().with_added_extension("lock")).unwrap();
        turn.lock().unwrap();
        if std::env::var_os("TEST_KEEPS_PLUGINS").is_some() && file.exists() {
            return;
        }
        let draft = tempfile::NamedTempFile::with_suffix_in(DLL_SUFFIX, &root).unwrap().into_temp_path();
        build(&draft);
        draft.persist(&file).unwrap();
    });
    file
}
