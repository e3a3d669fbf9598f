//! The part of `async-net` that `zookeeper-client` uses, on tokio's sockets.
//!
//! Replies then arrive on the thread that handles them, Nagle's algorithm is off, and requests that are
//! ready together leave in one write.

use std::io::{IoSlice, Result};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A TCP connection with the `futures-io` traits.
#[derive(Debug)]
pub struct TcpStream {
    socket: tokio::net::TcpStream,
    /// How many buffers the last, postponed write offered.
    offered: usize,
}

impl TcpStream {
    /// Resolves the host and connects to it.
    pub async fn connect(address: (&str, u16)) -> Result<Self> {
        // The caller retries in a loop, which must not spin when connecting fails at once.
        tokio::task::yield_now().await;
        let stream = tokio::net::TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self { socket: stream, offered: 0 })
    }
}

impl futures_io::AsyncRead for TcpStream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<Result<usize>> {
        let mut buf = ReadBuf::new(buf);
        Pin::new(&mut self.socket).poll_read(cx, &mut buf).map_ok(|()| buf.filled().len())
    }
}

impl futures_io::AsyncWrite for TcpStream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<Result<usize>> {
        Pin::new(&mut self.socket).poll_write(cx, buf)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<Result<usize>> {
        // The caller offers its requests as it finds them. Waiting until it finds no more sends them as one.
        if std::mem::replace(&mut self.offered, bufs.len()) != bufs.len() {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let written = ready!(Pin::new(&mut self.socket).poll_write_vectored(cx, bufs));
        self.offered = 0;
        Poll::Ready(written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
