use std::fs::{self, File, Metadata};
use std::io::Result;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

pub fn create(path: &Path, executable: bool) -> Result<File> {
    File::options().write(true).create(true).truncate(true).mode(if executable { 0o755 } else { 0o644 }).open(path)
}

/// Makes `link` lead to `target`, in one step.
pub fn point(link: &Path, target: &Path) -> Result<()> {
    let draft = link.with_extension("new");
    let _left_by_an_interruption = fs::remove_file(&draft);
    symlink(target, &draft)?;
    fs::rename(draft, link)
}

pub fn target(link: &Path) -> Result<PathBuf> {
    fs::read_link(link)
}

/// Makes `command` run `program` within whatever `link` leads to, and gives the file that it made.
pub fn link_command(command: &Path, link: &Path, program: &str) -> Result<PathBuf> {
    point(command, &link.join(program)).map(|()| command.into())
}
