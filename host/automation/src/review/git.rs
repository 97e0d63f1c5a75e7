//! Running git.

use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};

use brant_sdk::{Context, Error, Result, text};

/// These override the settings that would change the form of a diff, leave part of it out, or have a program make it.
const DIFF: &str = "-c diff.suppressBlankEmpty=false -c core.quotePath=true diff --no-ext-diff --no-textconv \
    --no-color --no-relative --submodule=short --ignore-submodules=untracked --src-prefix=a/ --dst-prefix=b/";

pub struct Git<'a> {
    pub folder: &'a Path,
    /// Output ends one byte past this.
    pub max_bytes: u64,
}

impl Git<'_> {
    pub fn diff(&self, options: &[&str], base: &str, paths: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        let mut args: Vec<_> = DIFF.split_whitespace().collect();
        args.extend(options);
        args.extend(["--end-of-options", base, "--"]);
        self.run(&args, paths)
    }

    /// What it prints, where that is one line.
    pub fn line(&self, args: &[&str]) -> Result<Vec<u8>> {
        let mut output = self.run(args, &[] as &[&str])?;
        output.pop_if(|byte| *byte == b'\n');
        Ok(output)
    }

    pub fn run(&self, args: &[&str], paths: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        Ok(self.run_with_warnings(args, paths)?.0)
    }

    /// Its output, and its standard error in English.
    pub fn run_with_warnings(&self, args: &[&str], paths: &[impl AsRef<OsStr>]) -> Result<(Vec<u8>, String)> {
        let mut errors = tempfile::tempfile()?;
        let mut command = Command::new("git");
        // `GIT_DIFF_OPTS` would overrule `--unified`.
        command.args(args).args(paths).current_dir(self.folder).env_remove("GIT_DIFF_OPTS").env("LC_ALL", "C");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
        let mut child = command.spawn().context("cannot start git")?;
        let mut output = Vec::new();
        let read = child.stdout.take().map(|pipe| pipe.take(self.max_bytes + 1).read_to_end(&mut output));
        let status = child.wait()?;
        read.transpose()?;
        let was_cut = output.len() as u64 > self.max_bytes;
        let mut said = Vec::new();
        errors.rewind()?;
        errors.read_to_end(&mut said)?;
        let said = text::decode(&said);
        if !status.success() && !was_cut {
            return Err(Error::invalid(format_args!("git: {}", said.trim())));
        }
        Ok((output, said.into_owned()))
    }
}
