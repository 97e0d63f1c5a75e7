//! Bundles the app with npm. It works on a copy, since a build may write only to `OUT_DIR`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const LOCK: &str = "package-lock.json";

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    if out.join("app").exists() {
        fs::remove_dir_all(out.join("app"))?;
    }
    for input in ["app", "bundle.js", "package.json", LOCK, ".npmrc"] {
        println!("cargo::rerun-if-changed={input}");
        copy(Path::new(input), &out.join(input))?;
    }
    let installed = out.join("node_modules").join(LOCK);
    if fs::read(&installed).ok() != Some(fs::read(LOCK)?) {
        npm(&out, &["ci", "--omit=dev", "--prefer-offline"])?;
        fs::copy(LOCK, installed)?;
    }
    npm(&out, &["run", "bundle"])
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::write(to, fs::read(from)?);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| entry.and_then(|entry| copy(&entry.path(), &to.join(entry.file_name()))))
}

fn npm(dir: &Path, args: &[&str]) -> Result<()> {
    let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    let status = npm.args(args).current_dir(dir).stdout(io::stderr()).status();
    match status.map_err(|error| format!("cannot run npm ({error}); the app needs Node 20 or later"))?.success() {
        true => Ok(()),
        false => Err(format!("`npm {}` failed", args.join(" ")).into()),
    }
}
