use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::runtime::{lock, process};
use crate::{Error, ErrorKind, Result};

/// Wake-ups for any number of [`Pending`](super::Pending) calls, behind one descriptor that an event loop
/// can watch. The descriptor is readable while [`drain`](Self::drain) has ids to give.
///
/// In a forked child it is inert: make a new one.
#[derive(Clone, Debug)]
pub struct Wakeups(Arc<Channel>);

#[derive(Debug)]
struct Channel {
    epoch: u32,
    ids: Mutex<Vec<u64>>,
    reader: UnixStream,
    writer: UnixStream,
}

struct Wakeup(Wakeups, u64);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.0.post(self.1);
    }
}

impl Wakeups {
    /// Opens the descriptor.
    pub fn new() -> Result<Self> {
        let open = || {
            let (reader, writer) = UnixStream::pair()?;
            reader.set_nonblocking(true)?;
            Ok(Self(Arc::new(Channel {
                epoch: super::process_epoch(),
                ids: Mutex::default(),
                reader,
                writer,
            })))
        };
        open().map_err(|error: std::io::Error| {
            Error::new(ErrorKind::Unavailable, format!("cannot open a descriptor to wait on: {error}"))
        })
    }

    /// A waker for [`Pending::take`](super::Pending::take) that posts `id`.
    pub fn waker(&self, id: u64) -> Waker {
        Arc::new(Wakeup(self.clone(), id)).into()
    }

    /// Adds `id` to the next [`drain`](Self::drain).
    pub fn post(&self, id: u64) {
        if self.0.epoch == process::epoch() {
            let mut ids = lock(&self.0.ids);
            // One byte stands for all the ids, so the socket never fills.
            if ids.is_empty() {
                let _ = (&self.0.writer).write(&[0]);
            }
            ids.push(id);
        }
    }

    /// The ids posted since the last call. It never blocks.
    pub fn drain(&self) -> Vec<u64> {
        if self.0.epoch != process::epoch() {
            return Vec::new();
        }
        let mut ids = lock(&self.0.ids);
        if !ids.is_empty() {
            let _ = (&self.0.reader).read(&mut [0]);
        }
        std::mem::take(&mut ids)
    }

    /// Blocks until an id is posted, a signal arrives or `timeout` passes, and then drains.
    pub fn wait(&self, timeout: Option<Duration>) -> Vec<u64> {
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        let _ = poll(&mut [PollFd::new(self, PollFlags::IN)], timeout.as_ref());
        self.drain()
    }
}

impl AsFd for Wakeups {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.reader.as_fd()
    }
}
