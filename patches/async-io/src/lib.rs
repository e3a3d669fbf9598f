//! The part of `async-io` that `zookeeper-client` uses, on tokio's timers.
//!
//! The real crate runs one reactor thread per process, which a forked child lacks and cannot restart.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::time::{Sleep, sleep_until};

/// A future that yields the time when it fires. An interval can be awaited again and again.
#[derive(Debug)]
pub struct Timer {
    sleep: Option<Pin<Box<Sleep>>>,
    period: Option<Duration>,
}

impl Timer {
    /// Never fires.
    pub fn never() -> Self {
        Self { sleep: None, period: None }
    }

    /// Fires at `deadline`.
    pub fn at(deadline: Instant) -> Self {
        Self { sleep: Some(Box::pin(sleep_until(deadline.into()))), period: None }
    }

    /// Fires once `delay` has passed.
    pub fn after(delay: Duration) -> Self {
        Instant::now().checked_add(delay).map_or_else(Self::never, Self::at)
    }

    /// Fires every `period`.
    pub fn interval(period: Duration) -> Self {
        Self { period: Some(period), ..Self::after(period) }
    }
}

impl Future for Timer {
    type Output = Instant;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Instant> {
        let Self { sleep: Some(sleep), period } = self.get_mut() else { return Poll::Pending };
        ready!(sleep.as_mut().poll(cx));
        let now = Instant::now();
        if let Some(period) = period {
            sleep.as_mut().reset((now + *period).into());
        }
        Poll::Ready(now)
    }
}
