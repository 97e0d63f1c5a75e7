//! Part of the build script: what makes an optimised build smaller on Linux, on disk and in memory.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::Result;

/// Applies only to a native build with rustc's own linker, which it has for this one target. Gives the arguments that
/// the plugins' linker is to get too. Their script is written into `folder`.
pub fn shrink(workspace: &Path, folder: &Path) -> Result<Vec<String>> {
    let is_native = ["HOST", "TARGET"].iter().all(|name| env::var(name).as_deref() == Ok("x86_64-unknown-linux-gnu"));
    let is_customised = env::var_os("RUSTC_LINKER").is_some() || !env::var("CARGO_ENCODED_RUSTFLAGS")?.is_empty();
    if env::var("PROFILE")? != "release" || !is_native || is_customised {
        return Ok(Vec::new());
    }
    let libraries = output(&env::var("RUSTC")?, &["--print", "target-libdir"])?;
    if !Path::new(&libraries).with_file_name("bin").join("gcc-ld").exists() {
        return Ok(Vec::new());
    }
    let script = folder.join("by-crate.ld");
    fs::create_dir_all(folder)?;
    fs::write(&script, script_by_crate(workspace)?)?;
    let mut arguments = vec!["-Wl,--icf=all,-O2".to_owned(), format!("-T{}", script.display())];
    // Packed relocations need glibc 2.36 to run.
    let macros = output("cc", &["-E", "-dM", "-include", "features.h", "-xc", "/dev/null"]).unwrap_or_default();
    let glibc_minor = macros.lines().find_map(|line| line.strip_prefix("#define __GLIBC_MINOR__ ")?.parse().ok());
    if glibc_minor >= Some(36) {
        arguments.push("-Wl,-z,pack-relative-relocs".into());
    }
    for argument in &arguments {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(arguments)
}

/// A linker script that keeps each crate's code together, with the generic code that is made for its types.
///
/// The kernel maps 64 KB around each page that runs. The optimiser mixes the crates, so that a run would otherwise hold
/// most of those that it never calls.
fn script_by_crate(workspace: &Path) -> Result<String> {
    let manifest = format!("--manifest-path={}", workspace.join("Cargo.toml").display());
    let args = ["tree", "--workspace", "--edges=normal,no-proc-macro", "--prefix=depth", "--format= {lib}", &manifest];
    let tree = output(&env::var("CARGO")?, &args)?;
    let mut depths = BTreeMap::new();
    for line in tree.lines() {
        if let [depth, name, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            && name != "(*)"
        {
            let deepest: &mut usize = depths.entry(name).or_default();
            *deepest = depth.parse::<usize>()?.max(*deepest);
        }
    }
    // A symbol that names two crates goes with the first, which should be the one that uses the other.
    let mut crates = Vec::from_iter(depths);
    crates.sort_by_key(|(_, depth)| *depth);
    // Destructors have a place of their own. Equal ones are folded into one, which would otherwise lie in any crate's code.
    let mut script = String::from("SECTIONS { .text.crates : {\n*(.text.unlikely.*)\n*(.text.*drop_in_place*)\n");
    for (name, _) in crates {
        // Mangled, a crate is `4name` at the start of a path, and `name..` within a type.
        script += &format!("*(.text.*{}{name}[0-9]* .text.*[$_]{name}..*)\n", name.len());
    }
    // What is left is the standard library's generic code. Sorted, the kinds that a run never uses lie apart.
    Ok(script + "*(SORT(.text._ZN*))\n} } INSERT BEFORE .text;\n")
}

fn output(program: &str, args: &[&str]) -> Result<String> {
    Ok(String::from_utf8(Command::new(program).args(args).output()?.stdout)?.trim().into())
}
