//! What the host and the sandbox's own processes send each other.

use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use brant_sdk::{Error, Result};
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(1));

pub fn ask(socket: &UnixStream, question: &impl Serialize) -> Result<()> {
    say(socket, question)?;
    hear(socket)?
}

/// One line of JSON. Each is answered before the next is sent, so a reader's buffer never holds more.
pub fn say(mut socket: &UnixStream, message: &impl Serialize) -> Result<()> {
    Ok(socket.write_all((serde_json::to_string(message)? + "\n").as_bytes())?)
}

pub fn hear<T: DeserializeOwned>(socket: &UnixStream) -> Result<T> {
    let line = BufReader::new(socket).lines().next().ok_or_else(|| Error::other("its process has ended"))?;
    Ok(serde_json::from_str(&line?)?)
}

pub fn send_descriptor(socket: &UnixStream, descriptor: BorrowedFd<'_>) -> io::Result<()> {
    let descriptors = [descriptor];
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    retry_on_intr(|| rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL))?;
    Ok(())
}

pub fn receive_descriptor(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let into = &mut [IoSliceMut::new(&mut byte)];
    retry_on_intr(|| rustix::net::recvmsg(socket, into, &mut control, RecvFlags::CMSG_CLOEXEC))?;
    let received = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut descriptors)) => descriptors.next(),
        _ => None,
    };
    received.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}
