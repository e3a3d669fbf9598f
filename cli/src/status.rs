//! `zklock status`.

use std::io;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::tcgetwinsize;
use zklock::blocking::Client;
use zklock::{ErrorKind, LockStatus};

use crate::arguments::Status;
use crate::connection::Connection;
use crate::exit::{Failure, Outcome};
use crate::{output, report};

const CURSOR_HOME: &str = "\x1b[H";
const ERASE_BELOW: &str = "\x1b[J";

pub fn show(status: &Status, connection: &Connection) -> Outcome {
    let client = connection.connect()?;
    if status.watch {
        return watch(status, &client);
    }
    output::print(&render(status, &client.locks(&status.path)?)).map(|()| 0)
}

fn render(status: &Status, locks: &[LockStatus]) -> String {
    if status.json { report::json(locks) } else { report::text(locks, &status.path) }
}

/// Redraws a terminal at each look, and gives anything else a new listing at each change.
fn watch(status: &Status, client: &Client) -> Outcome {
    let redraws = !status.json && output::can_redraw(&io::stdout());
    let mut previous = None;
    loop {
        let started = Instant::now();
        let found = client.locks(&status.path);
        let is_new = previous.as_ref() != Some(&found);
        match &found {
            Err(error) if error.kind() != ErrorKind::Unavailable => return Err(error.clone().into()),
            Err(error) if redraws => {
                redraw(&format!("{}; trying again", output::escape(&error.to_string())))?
            }
            Err(error) if is_new => output::say(&format!("{error}; trying again")),
            Ok(locks) if redraws => redraw(&render(status, locks))?,
            Ok(locks) if is_new => {
                let separator = if status.json || previous.is_none() { "" } else { "---\n" };
                output::print(&format!("{separator}{}", render(status, locks)))?;
            }
            _ => {}
        }
        // A look reads every node, so a large tree is looked at less often.
        let rest = if found.is_ok() { started.elapsed() * 10 } else { Duration::ZERO };
        previous = Some(found);
        if reader_leaves_within(rest.clamp(Duration::from_secs(1), Duration::from_secs(10))) {
            return Ok(0);
        }
    }
}

/// One write that leaves the terminal as it found it, so Ctrl-C needs no cleaning up.
fn redraw(text: &str) -> Result<(), Failure> {
    let (height, width) = tcgetwinsize(io::stdout()).map_or((0, 0), |size| (size.ws_row, size.ws_col));
    // The last row is the cursor's.
    let room = if height > 2 { usize::from(height) - 1 } else { usize::MAX };
    let mut lines: Vec<String> = output::styled_for_stdout(text).lines().map(Into::into).collect();
    if lines.len() > room {
        let cut = lines.drain(room - 1..).count();
        lines.push(format!("... and {cut} more lines"));
    }
    let page: String = lines.iter().map(|line| output::row(line, width) + "\n").collect();
    output::print_as_is(&format!("{CURSOR_HOME}{page}{ERASE_BELOW}"))
}

/// Sleeps, unless standard output is closed at its other end.
fn reader_leaves_within(pause: Duration) -> bool {
    let stdout = io::stdout();
    let timeout = Timespec::try_from(pause).ok();
    poll(&mut [PollFd::new(&stdout, PollFlags::empty())], timeout.as_ref()).is_ok_and(|closed| closed > 0)
}
