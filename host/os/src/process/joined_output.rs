//! A child's standard output and error, read as one.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, ReadBuf};

use super::{Child, Reader, STDERR, STDOUT};

/// Gives bytes in the order that they are read, and ends when both pipes have.
pub struct JoinedOutput(Vec<Reader>);

impl JoinedOutput {
    /// Takes whichever of the two pipes `child` has.
    pub fn of(child: &mut Child) -> Self {
        Self([STDOUT, STDERR].into_iter().filter_map(|descriptor| child.take_output(descriptor)).collect())
    }
}

impl AsyncRead for JoinedOutput {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let mut at = 0;
        while let Some(pipe) = self.0.get_mut(at) {
            match Pin::new(pipe).poll_read(cx, buffer)? {
                Poll::Pending => at += 1,
                Poll::Ready(()) if buffer.filled().len() == before => drop(self.0.remove(at)),
                Poll::Ready(()) => return Poll::Ready(Ok(())),
            }
        }
        if self.0.is_empty() { Poll::Ready(Ok(())) } else { Poll::Pending }
    }
}
