//! TCP with the network off: tools reach the servers that they start and the listed ports, on the loopback alone.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Mutex;

use brant_base::sync::lock;
use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};

use super::super::super::landlock_rules;
use super::caller::Caller;
use super::listener::{Answer, Reply, errno};
use crate::confine::Setup;

/// Of `sockaddr_in6`, as far as the end of the address.
const ADDRESS_BYTES: usize = 24;
/// The states of a socket, as `/proc/net/tcp` numbers them.
const CONNECTING: u8 = 2;
const LISTENING: u8 = 10;
const TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];

pub struct Sockets {
    ports: Vec<u16>,
    /// The inodes of the sockets on which tools have listened.
    servers: Mutex<HashSet<u64>>,
    /// The inodes of the sockets that we have put in the place of a tool's.
    swapped: Mutex<HashSet<u64>>,
    /// Whether Landlock keeps a tool that connects by itself from every TCP port, and from the Unix sockets outside.
    is_guarded: bool,
}

/// A socket that listens, connects or is connected.
struct ActiveSocket {
    port: u16,
    state: u8,
    inode: u64,
}

impl Sockets {
    pub fn new(setup: &Setup) -> Self {
        Self {
            ports: setup.ports.clone(),
            servers: Mutex::default(),
            swapped: Mutex::default(),
            is_guarded: landlock_rules::scopes_unix_sockets(),
        }
    }

    /// None if the call is not about a socket.
    pub fn answer(&self, caller: &Caller<'_>) -> Option<Answer> {
        match caller.number {
            libc::SYS_socket => Some(make(caller)),
            libc::SYS_listen => Some(self.note_server(caller)),
            libc::SYS_connect => Some(self.connect(caller)),
            _ => None,
        }
    }

    fn note_server(&self, caller: &Caller<'_>) -> Answer {
        let inode = socket_inode(caller)?;
        lock(&self.servers).insert(inode);
        Ok(Reply::Proceed)
    }

    fn connect(&self, caller: &Caller<'_>) -> Answer {
        let length = (caller.int(2).cast_unsigned() as usize).min(ADDRESS_BYTES);
        let Some(address) = parse(&caller.bytes(caller.args[1], length)?) else {
            return if self.is_guarded { Ok(Reply::Proceed) } else { Err(Errno::PERM) };
        };
        let host = address.ip().to_canonical();
        if !host.is_loopback() && !host.is_unspecified() {
            return Err(Errno::NETUNREACH);
        }
        let is_localhost = host == Ipv4Addr::LOCALHOST || host == Ipv6Addr::LOCALHOST;
        let is_listed = is_localhost && self.ports.contains(&address.port());
        if !is_listed && !self.is_served_inside(address.port()) {
            return Err(Errno::CONNREFUSED);
        }
        let socket = caller.borrow(caller.int(0)).or_else(|_| self.swap(caller, address))?;
        let waits = !rustix::fs::fcntl_getfl(&socket)?.contains(OFlags::NONBLOCK);
        let connect = move || net::connect(&socket, &address).map(|()| Reply::Done);
        if waits { Ok(Reply::Slow(Box::new(connect))) } else { connect() }
    }

    /// Where we cannot borrow the caller's socket, it gets one of ours in its place, without the options that it had set.
    fn swap(&self, caller: &Caller<'_>, address: SocketAddr) -> Result<OwnedFd> {
        let inode = socket_inode(caller)?;
        // Some programs call `connect` again until they hear that it is done.
        if lock(&self.swapped).contains(&inode) {
            return Err(match TABLES.into_iter().flat_map(active_sockets).find(|it| it.inode == inode) {
                Some(active) if active.state == CONNECTING => Errno::ALREADY,
                Some(_) => Errno::ISCONN,
                None => {
                    lock(&self.swapped).remove(&inode);
                    Errno::CONNREFUSED
                }
            });
        }
        // The epoll would not watch the new socket, and the program would wait for ever.
        if caller.watches(inode) {
            return Err(Errno::PERM);
        }
        let had = caller.flags_of(caller.int(0))?;
        let flags = if had.contains(OFlags::NONBLOCK) { SocketFlags::NONBLOCK } else { SocketFlags::empty() };
        let socket =
            loopback_socket(if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 }, flags)?;
        net::sockopt::set_tcp_nodelay(&socket, true)?;
        caller.replace(caller.int(0), socket.as_fd(), had.contains(OFlags::CLOEXEC))?;
        lock(&self.swapped).insert(rustix::fs::fstat(&socket)?.st_ino);
        Ok(socket)
    }

    fn is_served_inside(&self, port: u16) -> bool {
        let listening: Vec<_> = TABLES.into_iter().flat_map(|table| listening_on(table, port)).collect();
        let servers = lock(&self.servers);
        !listening.is_empty() && listening.iter().all(|inode| servers.contains(inode))
    }
}

fn make(caller: &Caller<'_>) -> Answer {
    let flags = SocketFlags::from_bits_truncate(caller.int(1).cast_unsigned());
    let is_stream = caller.int(1) & 0xf == libc::SOCK_STREAM;
    if !is_stream || ![0, libc::IPPROTO_TCP].contains(&caller.int(2)) {
        return Err(Errno::PERM);
    }
    let family = if caller.int(0) == libc::AF_INET { AddressFamily::INET } else { AddressFamily::INET6 };
    let file = loopback_socket(family, flags)?;
    Ok(Reply::File { file, closes_on_exec: flags.contains(SocketFlags::CLOEXEC), is_new: false })
}

/// Whichever address it is then bound to, no other machine reaches it. Only a capability could undo that.
#[allow(unsafe_code, reason = "this option has no safe interface")]
fn loopback_socket(family: AddressFamily, flags: SocketFlags) -> Result<OwnedFd> {
    let socket = net::socket_with(family, SocketType::STREAM, flags, None)?;
    // SAFETY: the name has the length that is given, and outlives the call.
    let bound = unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_BINDTODEVICE, c"lo".as_ptr().cast(), 3)
    };
    if bound == 0 { Ok(socket) } else { Err(errno(std::io::Error::last_os_error())) }
}

fn socket_inode(caller: &Caller<'_>) -> Result<u64> {
    Ok(rustix::fs::fstat(caller.handle(caller.int(0))?)?.st_ino)
}

fn parse(address: &[u8]) -> Option<SocketAddr> {
    let host = match u16::from_ne_bytes(*address.first_chunk()?).into() {
        libc::AF_INET => IpAddr::from(*address.get(4..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*address.get(8..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(host, u16::from_be_bytes([address[2], address[3]])))
}

/// The inodes of the sockets that listen on `port`. The table has those before all others.
fn listening_on(table: &str, port: u16) -> Vec<u64> {
    let listening = active_sockets(table).take_while(|it| it.state == LISTENING);
    listening.filter(|it| it.port == port).map(|it| it.inode).collect()
}

fn active_sockets(table: &str) -> impl Iterator<Item = ActiveSocket> {
    let lines = File::open(table).into_iter().flat_map(|table| BufReader::new(table).lines().skip(1));
    lines.map_while(|line| {
        let line = line.ok()?;
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        let [_, local, _, state, _, _, _, _, _, inode, ..] = fields[..] else { return None };
        Some(ActiveSocket {
            port: u16::from_str_radix(local.rsplit_once(':')?.1, 16).ok()?,
            state: u8::from_str_radix(state, 16).ok()?,
            inode: inode.parse().ok()?,
        })
    })
}
