//! How long the session is certain to live. Being connected proves nothing: a follower that is cut off
//! from its leader keeps answering. With T the session timeout:
//!
//! - A write that commits on a new connection proves that the leader saw that connection open.
//! - Later, followers report a session's activity only when the leader pings, every half tick, which is at
//!   most T/4. So once request R is answered, a write W1 is sent T/4 or more after that, and a write W2
//!   sent after W1's answer commits, the leader has heard of R.
//!
//! Either way the lease runs for T from the moment that the leader has heard of, less T/16 for clock drift.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use crate::clock::Time;

/// Samples are T/64 apart or more, so these reach back at least T/2.
const SAMPLES_KEPT: usize = 32;

/// An unbroken stretch of the lease. Guards read it from any thread; once lapsed, it stays lapsed (P5).
#[derive(Debug)]
pub(crate) struct Term {
    until: AtomicU64,
    /// How long after `until` the server may expire the session, by our clock.
    pub margin: Duration,
}

impl Term {
    pub fn covers(&self, now: Time) -> bool {
        self.until.fetch_update(SeqCst, SeqCst, |until| (now.0 >= until).then_some(0)).is_err()
    }

    pub fn until(&self) -> Time {
        Time(self.until.load(SeqCst))
    }

    fn extend(&self, now: Time, to: Time) -> bool {
        self.until.fetch_update(SeqCst, SeqCst, |until| (now.0 < until).then_some(to.0.max(until))).is_ok()
    }
}

/// A request R, and when it (or the W1 that follows it) was answered.
#[derive(Clone, Copy)]
struct Sample {
    sent: Time,
    answered: Time,
}

#[derive(Default)]
pub(super) struct Lease {
    timeout: Duration,
    /// `None` from the moment that a lapse has been reported until the next proof.
    term: Option<Arc<Term>>,
    answered: VecDeque<Sample>,
    /// Requests whose W1 has committed.
    witnessed: VecDeque<Sample>,
    last_answer: Time,
    last_commit: Time,
}

impl Lease {
    /// A connection whose opening `began` then has committed a write. Call [`Self::take_lapse`] first.
    pub fn restart(&mut self, began: Time, timeout: Duration, now: Time) {
        let term = self.term.take();
        *self = Self { timeout, term, last_answer: now, last_commit: now, ..Self::default() };
        self.answered.push_back(Sample { sent: began, answered: now });
        self.renew(began, now);
    }

    /// Notes the answer to a request. True if that moved the end of the lease.
    pub fn observe(&mut self, sent: Time, committed: bool, now: Time) -> bool {
        self.last_answer = now;
        let mut renewed = false;
        if committed {
            self.last_commit = now;
            while let Some(&proven) = self.witnessed.front().filter(|r| r.answered <= sent) {
                self.witnessed.pop_front();
                renewed |= self.renew(proven.sent, now);
            }
            let ripe = self.answered.iter().rposition(|r| r.answered + self.timeout / 4 <= sent);
            if let Some(r) = ripe.and_then(|newest| self.answered.drain(..=newest).next_back()) {
                self.witnessed.push_back(Sample { sent: r.sent, answered: now });
            }
        }
        if self.answered.back().is_none_or(|r| r.sent + self.timeout / 64 <= sent) {
            if self.answered.len() == SAMPLES_KEPT {
                self.answered.pop_front();
            }
            self.answered.push_back(Sample { sent, answered: now });
        }
        renewed
    }

    fn renew(&mut self, heard: Time, now: Time) -> bool {
        let until = self.proven_by(heard);
        match &self.term {
            Some(term) => term.extend(now, until),
            None => {
                self.term = Some(Arc::new(Term { until: until.0.into(), margin: self.timeout / 16 }));
                true
            }
        }
    }

    fn proven_by(&self, heard: Time) -> Time {
        heard + (self.timeout - self.timeout / 16)
    }

    /// True once for each lapse.
    pub fn take_lapse(&mut self, now: Time) -> bool {
        self.term.take_if(|term| !term.covers(now)).is_some()
    }

    /// The server has ended the session.
    pub fn end(&mut self) {
        self.term = None;
    }

    pub fn until(&self) -> Option<Time> {
        self.term.as_ref().map(|term| term.until())
    }

    /// The term for a new grant, if enough of it is left to be renewed in time.
    pub fn for_grant(&self, now: Time) -> Option<Arc<Term>> {
        self.term.as_ref().filter(|term| now + self.timeout / 4 < term.until()).cloned()
    }

    /// When a client with nothing held or queued sends its next read.
    pub fn read_due(&self) -> Time {
        self.last_answer + self.timeout / 8
    }

    /// When a client that has had something held or queued `since` then sends its next write.
    pub fn write_due(&self, since: Time) -> Time {
        self.last_commit.max(since) + self.timeout / 8
    }

    /// When a write next helps a lease that is running low.
    pub fn rescue_due(&self, now: Time) -> Time {
        let until = self.until().unwrap_or_default();
        let low = until - self.timeout * 3 / 8;
        if now < low {
            return low;
        }
        let helps = |r: &&Sample| self.proven_by(r.sent) > until.max(now + self.timeout / 4);
        if self.witnessed.iter().any(|r| helps(&r)) {
            return now;
        }
        // With no request to build on, the write serves as one.
        self.answered.iter().find(helps).map_or(now, |r| r.answered + self.timeout / 4)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ms(millis: u64) -> Time {
        Time::default() + Duration::from_millis(millis)
    }

    fn started() -> Lease {
        let mut lease = Lease::default();
        lease.restart(ms(0), Duration::from_secs(16), ms(10));
        lease
    }

    #[test]
    fn a_new_connection_gives_the_timeout_less_a_sixteenth() {
        assert_eq!(started().until(), Some(ms(15_000)));
    }

    #[test]
    fn reads_alone_renew_nothing() {
        let mut lease = started();
        for second in 1..15 {
            assert!(!lease.observe(ms(second * 1000), false, ms(second * 1000 + 1)));
        }
        assert!(lease.take_lapse(ms(15_000)));
    }

    #[test]
    fn renewal_needs_a_late_write_and_another_after_its_answer() {
        let mut lease = started();
        lease.observe(ms(1000), false, ms(1010));
        lease.observe(ms(5009), true, ms(5009)); // Too soon to be W1.
        lease.observe(ms(5010), true, ms(5020));
        lease.observe(ms(5019), true, ms(5021)); // Sent before W1's answer.
        assert_eq!(lease.until(), Some(ms(15_000)));
        lease.observe(ms(5020), true, ms(5030));
        assert_eq!(lease.until(), Some(ms(16_000)));
    }

    #[test]
    fn a_lapse_that_a_guard_saw_is_not_undone_by_a_renewal_from_before() {
        let mut lease = started();
        let term = lease.for_grant(ms(20)).unwrap();
        assert!(!term.covers(ms(15_000)));
        lease.restart(ms(14_000), Duration::from_secs(16), ms(14_999));
        assert!(!term.covers(ms(14_999)));
        assert!(lease.take_lapse(ms(14_999)));
    }
}
