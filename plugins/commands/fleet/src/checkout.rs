//! A row's working folder, and the patch of what changed in it.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use brant_sdk::process::Spawn;

use crate::program::{Product, Watch};
use crate::submodules::{self, Inspector};

const WORK: &str = "work";
/// A second repository, outside the working folder. The patch is made with it, so that nothing which a tool wrote
/// into `.git` is run, and commits that the recipe made are part of the patch.
const BASE: &str = "base.git";
/// Limit: the patch of a fleet's row, in bytes. Past it: the row fails.
const MAX_PATCH: usize = 8 << 20;
/// Forges take a token in the place of a user's name.
const SHORTEST_TOKEN: usize = 20;
const NEXT_FILE: &str = "\ndiff --git ";
const BINARY: &str = "\nGIT binary patch\n";

/// Refuses what git would take for an option or a program, and an address that holds a password.
pub fn check(repository: Option<&String>, revision: Option<&String>) -> Result<()> {
    let Some(repository) = repository else {
        ensure!(revision.is_none(), "there is a revision but no repository");
        return Ok(());
    };
    let is_scheme = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.'));
    let is_word = |text: &str| !text.starts_with('-') && !text.contains(char::is_control);
    let url = repository.split_once("://");
    let is_plain = is_word(repository)
        && !repository.split_once("::").is_some_and(|(helper, _)| is_scheme(helper))
        && url.is_none_or(|(scheme, _)| matches!(scheme, "https" | "http" | "ssh" | "git" | "file"));
    ensure!(is_plain, "the repository must be a path, USER@HOST:PATH, or an https, http, ssh, git or file address");
    let user = url.and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@')).map(|(user, _)| user);
    ensure!(
        !user
            .is_some_and(|user| user.contains(':') || (repository.starts_with("http") && user.len() >= SHORTEST_TOKEN)),
        "the repository's address holds a password or a token; take it out, and give git a credential helper where the rows run"
    );
    ensure!(revision.is_none_or(|it| is_word(it)), "the revision must be a branch, a tag or a commit");
    Ok(())
}

pub struct Checkout<'a> {
    product: &'a Product,
    folder: &'a Path,
    /// None for a row without a repository, which starts with an empty folder.
    pub commit: Option<String>,
}

impl<'a> Checkout<'a> {
    pub fn make(
        product: &'a Product,
        folder: &'a Path,
        (repository, revision): (Option<&String>, Option<&String>),
        watch: Watch<'_>,
    ) -> Result<Self> {
        check(repository, revision)?;
        let mut this = Self { product, folder, commit: None };
        let Some(repository) = repository else { return Ok(fs::create_dir(this.work()).map(|()| this)?) };
        let git = |args: &[&str]| this.git(args, "", watch);
        git(&["clone", "--quiet", "--no-hardlinks", "--", repository, WORK]).context("cannot clone the repository")?;
        if let Some(revision) = revision {
            git(&["-C", WORK, "checkout", "--quiet", revision, "--"]).context("cannot check out the revision")?;
        }
        let commit = git(&["-C", WORK, "rev-parse", "--verify", "HEAD"]).context("the repository has no commit")?;
        git(&["clone", "--quiet", "--bare", "--template=", WORK, BASE])?;
        this.commit = Some(String::from_utf8(commit)?.trim().into());
        Ok(this)
    }

    pub fn work(&self) -> PathBuf {
        self.folder.join(WORK)
    }

    /// What differs from the commit, new files included and ignored ones not. It is exact or it fails: a patch
    /// with a mask in it would write the mask into the files that it is applied to.
    pub fn patch(&self, watch: Watch<'_>, holds_secret: impl Fn(&str) -> Result<bool>) -> Result<Option<String>> {
        let base = |args: &[&str], input: &str| {
            let place = ["-C", WORK, "--git-dir", &format!("../{BASE}"), "--work-tree", "."];
            self.git(&[&place, args].concat(), input, watch)
        };
        let mut paths = String::from(".\0");
        if let Some(commit) = &self.commit {
            base(&["read-tree", commit], "")?;
            let recorded = submodules::links(&base(&["ls-files", "--stage", "-z"], "")?);
            let inspector = Inspector { product: self.product, base: path::absolute(self.folder.join(BASE))?, watch };
            inspector.check(&path::absolute(self.work())?, &recorded)?;
            paths = submodules::all_but(&self.work(), &recorded);
        } else if fs::read_dir(self.work())?.next().is_some() {
            self.git(&["init", "--quiet", "--bare", "--template=", BASE], "", watch)?;
        } else {
            return Ok(None);
        }
        loop {
            // git names a repository that a tool has made, and not its files.
            let new =
                String::from_utf8_lossy(&base(&["ls-files", "--others", "--exclude-standard", "-z"], "")?).into_owned();
            let nested: Vec<_> = new.split('\0').filter(|path| path.ends_with('/')).collect();
            if nested.is_empty() {
                break;
            }
            for git in nested.iter().map(|path| self.work().join(path).join(".git")) {
                fs::remove_file(&git).or_else(|_| fs::remove_dir_all(&git))?;
            }
        }
        base(&["add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"], &paths)?;
        let diff = |form: &[&str]| {
            let plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", "-U3"];
            base(&[&["diff", "--cached"], &plain[..], form, self.commit.as_deref().as_slice()].concat(), "")
        };
        let mut patch = diff(&["--binary"])?;
        if str::from_utf8(&patch).is_err() {
            // Text in another encoding survives JSON only as a binary patch.
            let info = self.folder.join(BASE).join("info");
            fs::create_dir_all(&info).and_then(|()| fs::write(info.join("attributes"), "* -diff\n"))?;
            patch = diff(&["--binary"])?;
        }
        ensure!(patch.len() <= MAX_PATCH, "it is over {} MB; have git ignore what is generated", MAX_PATCH >> 20);
        let patch = String::from_utf8(patch)?;
        let mut leaking = files_with_secret(&patch, &holds_secret)?;
        if patch.contains(BINARY) {
            // git's encoding hides a secret from the mask, and may hold the whole of a file and not only its changes.
            let whole = String::from_utf8_lossy(&diff(&["--text", "-U999999999"])?).into_owned();
            let encoded: Vec<_> = patch.split(NEXT_FILE).collect();
            let plain: Vec<_> = whole.split(NEXT_FILE).collect();
            ensure!(encoded.len() == plain.len(), "its binary files cannot be checked");
            for (encoded, plain) in encoded.into_iter().zip(plain) {
                if encoded.contains(BINARY) {
                    leaking.extend(files_with_secret(plain, &holds_secret)?);
                }
            }
        }
        ensure!(
            leaking.is_empty(),
            "it would hold a secret, in or beside the changes to {}; keep the secret out of what git tracks",
            leaking.join(", ")
        );
        Ok(Some(patch).filter(|patch| !patch.is_empty()))
    }

    fn git(&self, args: &[&str], input: &str, watch: Watch<'_>) -> Result<Vec<u8>> {
        self.product.run(git().args(args.iter().copied()).dir(self.folder), input, watch)?.into_stdout()
    }
}

pub fn git() -> Spawn {
    let settings = ["-c", "core.quotePath=true", "-c", "core.fsmonitor=false"];
    Spawn::new("git").args(settings).env("GIT_TERMINAL_PROMPT", "0")
}

/// The files whose part of `patch` holds a secret.
fn files_with_secret(patch: &str, holds_secret: &impl Fn(&str) -> Result<bool>) -> Result<Vec<String>> {
    let mut names = Vec::new();
    if !holds_secret(patch)? {
        return Ok(names);
    }
    for part in patch.split(NEXT_FILE) {
        if holds_secret(part)? {
            // The first line ends in ` b/NAME`, or in ` "b/NAME"` if the name has odd characters.
            let head = part.lines().next().unwrap_or_default().replace('"', "");
            names.push(head.rsplit(" b/").next().unwrap_or_default().into());
        }
    }
    if names.is_empty() {
        names.push("several files".into());
    }
    Ok(names)
}
