//! The processes in `/proc`, and what each has of our standard input.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use super::{Process, Table, WritingEnd};

/// Both ends of our standard input, as the links in a process's `fd` folder name them.
struct Ends {
    reading: PathBuf,
    /// None if it cannot be told.
    writing: Option<PathBuf>,
}

/// None where `/proc` is not mounted, or is that of another namespace.
pub fn table() -> Option<Table> {
    if fs::read_link("/proc/self").ok()? != Path::new(&std::process::id().to_string()) {
        return None;
    }
    let stdin = fs::metadata("/proc/self/fd/0").ok()?;
    let reading = fs::read_link("/proc/self/fd/0").ok()?;
    let writing = if stdin.file_type().is_socket() {
        socket_peer(stdin.ino()).map(|inode| format!("socket:[{inode}]").into())
    } else {
        Some(reading.clone())
    };
    let ends = Ends { reading, writing };
    let mut table = Table::new();
    for entry in fs::read_dir("/proc").ok()?.flatten() {
        if let Ok(id) = entry.file_name().to_string_lossy().parse()
            && let Some(process) = read_process(&entry.path(), &ends)
        {
            table.insert(id, process);
        }
    }
    Some(table)
}

/// None for one that has ended.
fn read_process(folder: &Path, ends: &Ends) -> Option<Process> {
    let stat = fs::read(folder.join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once(" (")?.1.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    if fields.next()? == "Z" {
        return None;
    }
    Some(Process {
        name: name.into(),
        parent: fields.next()?.parse().ok()?,
        group: fields.next()?.parse().ok()?,
        writing_end: writing_end(folder, ends).unwrap_or(WritingEnd::Unknown),
        shares_stdin: fs::read_link(folder.join("fd/0")).is_ok_and(|target| target == ends.reading),
    })
}

fn writing_end(folder: &Path, ends: &Ends) -> Option<WritingEnd> {
    let writing = ends.writing.as_ref()?;
    let mut found = WritingEnd::Absent;
    for link in fs::read_dir(folder.join("fd")).ok()?.flatten() {
        match fs::read_link(link.path()) {
            Ok(target) if target == *writing => {}
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => return None,
            _ => continue,
        }
        // A pipe's two ends have one name. The link's own mode says which this is.
        if !link.metadata().is_ok_and(|link| link.mode() & libc::S_IWUSR != 0) {
            continue;
        }
        if link.file_name() == "1" || link.file_name() == "2" {
            return Some(WritingEnd::Output);
        }
        found = WritingEnd::Elsewhere;
    }
    Some(found)
}

/// The inode at the other end of a Unix socket, with which ksh and Node.js make their pipes. See sock_diag(7).
fn socket_peer(inode: u64) -> Option<u32> {
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const UDIAG_SHOW_PEER: u32 = 4;
    const UNIX_DIAG_PEER: u16 = 2;
    const REQUEST_BYTES: u32 = 40;

    // An `nlmsghdr`: length, type, flags, sequence number and port.
    let mut request = Vec::from(REQUEST_BYTES.to_ne_bytes());
    request.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request.extend((libc::NLM_F_REQUEST as u16).to_ne_bytes());
    request.extend([0; 8]);
    // A `unix_diag_req`: family, protocol and padding; any state; the inode; what to show; no cookie.
    request.extend([libc::AF_UNIX as u8, 0, 0, 0]);
    for field in [u32::MAX, inode.try_into().ok()?, UDIAG_SHOW_PEER, u32::MAX, u32::MAX] {
        request.extend(field.to_ne_bytes());
    }

    let protocol = Some(netlink::SOCK_DIAG);
    let kernel =
        rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, protocol).ok()?;
    rustix::net::send(&kernel, &request, SendFlags::empty()).ok()?;
    let mut reply = [0; 256];
    rustix::net::recv(&kernel, &mut reply, RecvFlags::DONTWAIT).ok()?;

    // An `nlmsghdr` and a `unix_diag_msg` of 16 bytes each, then an attribute: its length, its type and the inode.
    let has_peer = reply[4..6] == SOCK_DIAG_BY_FAMILY.to_ne_bytes() && reply[34..36] == UNIX_DIAG_PEER.to_ne_bytes();
    has_peer.then(|| u32::from_ne_bytes([reply[36], reply[37], reply[38], reply[39]]))
}
