//! A request to start a program, as it crosses from the host to the starter.
//!
//! It is three words (the counts of descriptors, arguments and bytes) that carry the descriptors, then strings that
//! end in NUL: each descriptor's number, the folder, the arguments and the variables. The reply is an id and an errno.

use std::ffi::CStr;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};

use crate::spawn::Plan;

const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(64));

pub struct Request {
    /// Each with the number that it is to have.
    pub descriptors: Vec<(i32, OwnedFd)>,
    args: usize,
    strings: Vec<u8>,
}

pub fn send(mut socket: &UnixStream, plan: &Plan<'_>) -> io::Result<(i32, i32)> {
    let inputs = plan.inputs.iter().map(|(number, pipe)| (number.to_string(), pipe.as_fd()));
    let outputs = plan.outputs.iter().map(|(number, pipe)| (number.to_string(), pipe.as_fd()));
    let (numbers, descriptors): (Vec<_>, Vec<_>) = inputs.chain(outputs).unzip();
    let mut strings = Vec::new();
    let mut add = |parts: &[&[u8]]| {
        if parts.iter().any(|part| part.contains(&0)) {
            return Err(io::Error::other("an argument or variable holds a NUL character"));
        }
        for part in parts {
            strings.extend_from_slice(part);
        }
        strings.push(0);
        Ok(())
    };
    for number in &numbers {
        add(&[number.as_bytes()])?;
    }
    add(&[plan.dir.as_os_str().as_bytes()])?;
    add(&[plan.program.as_os_str().as_bytes()])?;
    for arg in plan.args {
        add(&[arg.as_bytes()])?;
    }
    for (name, value) in &plan.env {
        add(&[name.as_bytes(), b"=", value.as_bytes()])?;
    }

    let header = [descriptors.len(), plan.args.len() + 1, strings.len()].map(usize::to_ne_bytes);
    let message = [header.as_flattened(), &strings].concat();
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let mut reply = [[0; 4]; 2];
    retry_on_intr(|| rustix::net::sendmsg(socket, &[IoSlice::new(&message)], &mut control, SendFlags::NOSIGNAL))
        .map_err(io::Error::from)
        .and_then(|sent| socket.write_all(&message[sent..]))
        .and_then(|()| socket.read_exact(reply.as_flattened_mut()))
        .map_err(|error| io::Error::other(format!("the sandbox has ended ({error})")))?;
    Ok(reply.map(i32::from_ne_bytes).into())
}

pub fn reply(mut socket: &UnixStream, pid: i32, errno: i32) -> io::Result<()> {
    socket.write_all([pid, errno].map(i32::to_ne_bytes).as_flattened())
}

impl Request {
    pub fn receive(mut socket: &UnixStream) -> io::Result<Self> {
        let mut header = [[0; size_of::<usize>()]; 3];
        let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let into = &mut [IoSliceMut::new(header.as_flattened_mut())];
        let received = retry_on_intr(|| rustix::net::recvmsg(socket, into, &mut control, RecvFlags::CMSG_CLOEXEC))?;
        socket.read_exact(&mut header.as_flattened_mut()[received.bytes..])?;
        let [count, args, length] = header.map(usize::from_ne_bytes);
        let mut strings = vec![0; length];
        socket.read_exact(&mut strings)?;

        let numbers: Vec<i32> = split(&strings).take(count).filter_map(|it| it.to_str().ok()?.parse().ok()).collect();
        let descriptors: Vec<_> = match control.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(descriptors)) => numbers.into_iter().zip(descriptors).collect(),
            _ => Vec::new(),
        };
        if descriptors.len() != count {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(Self { descriptors, args, strings })
    }

    /// The folder, the arguments and the variables.
    pub fn strings(&self) -> (&CStr, Vec<&CStr>, Vec<&CStr>) {
        let mut strings = split(&self.strings).skip(self.descriptors.len());
        (strings.next().unwrap_or_default(), strings.by_ref().take(self.args).collect(), strings.collect())
    }
}

fn split(strings: &[u8]) -> impl Iterator<Item = &CStr> {
    strings.split_inclusive(|byte| *byte == 0).filter_map(|string| CStr::from_bytes_with_nul(string).ok())
}
