//! Reading a child's pipe, which Windows can do only by blocking.
//!
//! A thread waits with a read of no bytes. What the child wrote thus stays in the pipe, where [`read_now`] finds all of it.

use std::io::{self, PipeReader, Read};
use std::os::windows::io::AsRawHandle;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{ptr, thread};

use brant_base::cancel::runtime;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::task::JoinHandle;
use windows_sys::Win32::System::IO::CancelIoEx;
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

use super::check;

#[derive(Debug)]
pub struct Reader {
    pipe: Arc<PipeReader>,
    /// Ends when the pipe has bytes, or is closed.
    waiter: Option<JoinHandle<()>>,
}

pub fn reader(pipe: PipeReader) -> io::Result<Reader> {
    Ok(Reader { pipe: Arc::new(pipe), waiter: None })
}

/// Reads what the pipe holds.
pub fn read_now(reader: &mut Reader, bytes: &mut Vec<u8>) -> Poll<io::Result<usize>> {
    reader.stop_waiting();
    let start = bytes.len();
    bytes.resize(start + ready!(reader.available())?.min(bytes.capacity() - start), 0);
    Poll::Ready((&*reader.pipe).read_exact(&mut bytes[start..]).map(|()| bytes.len() - start))
}

impl Reader {
    /// How many bytes can be read at once, and 0 at the end. It would queue up behind a waiter.
    fn available(&self) -> Poll<io::Result<usize>> {
        let mut count = 0;
        let pipe = self.pipe.as_raw_handle();
        // SAFETY: the handle is open, and only the count is asked for.
        let peeked =
            unsafe { PeekNamedPipe(pipe, ptr::null_mut(), 0, ptr::null_mut(), &raw mut count, ptr::null_mut()) };
        match check(peeked) {
            Ok(()) if count == 0 => Poll::Pending,
            Ok(()) => Poll::Ready(Ok(count as usize)),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Poll::Ready(Ok(0)),
            Err(error) => Poll::Ready(Err(error)),
        }
    }

    fn stop_waiting(&mut self) {
        let Some(waiter) = self.waiter.take() else { return };
        waiter.abort();
        // Its read may not have begun yet, and then there is nothing to cancel.
        while !waiter.is_finished() {
            // SAFETY: the handle is open.
            unsafe { CancelIoEx(self.pipe.as_raw_handle(), ptr::null()) };
            thread::yield_now();
        }
    }
}

impl AsyncRead for Reader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            if let Some(waiter) = &mut self.waiter {
                ready!(Pin::new(waiter).poll(context))?;
                self.waiter = None;
            }
            if let Poll::Ready(count) = self.available()? {
                let count = count.min(buffer.remaining());
                (&*self.pipe).read_exact(buffer.initialize_unfilled_to(count))?;
                buffer.advance(count);
                return Poll::Ready(Ok(()));
            }
            let pipe = self.pipe.clone();
            self.waiter = Some(runtime().spawn_blocking(move || drop((&*pipe).read(&mut []))));
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.stop_waiting();
    }
}
