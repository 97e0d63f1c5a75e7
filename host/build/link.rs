//! Part of the build script: what makes an optimised executable smaller on Linux.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::Result;

/// Applies only to a native build with rustc's own linker, which it has for this one target.
pub fn shrink() -> Result<()> {
    let is_native = ["HOST", "TARGET"].iter().all(|name| env::var(name).as_deref() == Ok("x86_64-unknown-linux-gnu"));
    let is_customised = env::var_os("RUSTC_LINKER").is_some() || !env::var("CARGO_ENCODED_RUSTFLAGS")?.is_empty();
    if env::var("PROFILE")? != "release" || !is_native || is_customised {
        return Ok(());
    }
    let libraries = output(&env::var("RUSTC")?, &["--print", "target-libdir"])?;
    if !Path::new(&libraries).with_file_name("bin").join("gcc-ld").exists() {
        return Ok(());
    }
    let mut arguments = vec!["-Wl,--icf=all,-O2".to_owned()];
    // Packed relocations need glibc 2.36 to run.
    let glibc = output("getconf", &["GNU_LIBC_VERSION"]).unwrap_or_default();
    if glibc.strip_prefix("glibc 2.").and_then(|minor| minor.parse().ok()) >= Some(36) {
        arguments.push("-Wl,-z,pack-relative-relocs".into());
    }
    for argument in &arguments {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

fn output(program: &str, args: &[&str]) -> Result<String> {
    Ok(String::from_utf8(Command::new(program).args(args).output()?.stdout)?.trim().into())
}
