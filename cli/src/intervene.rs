//! `zklock revoke` and `zklock break`. Both act on one node by its name, so never on a successor.

use std::io::{self, IsTerminal};

use zklock::Contender;
use zklock::blocking::Mutex;

use crate::arguments::Target;
use crate::connection::Connection;
use crate::exit::{Failure, NOT_DONE, Outcome, USAGE};
use crate::output::{self, escape};
use crate::report;

pub fn revoke(target: &Target, connection: &Connection) -> Outcome {
    let (mutex, holder) = find_holder(target, connection)?;
    if !mutex.request_revoke(&holder)? {
        return Err(has_left(&mutex, &holder));
    }
    output::print(&format!("Asked {} to let go of {}\n", describe(&holder), escape(mutex.path()))).map(|()| 0)
}

pub fn break_lock(target: &Target, confirmed: bool, connection: &Connection) -> Outcome {
    let (mutex, holder) = find_holder(target, connection)?;
    let path = escape(mutex.path());
    let shown = format!("{path}\n{}", report::table(std::slice::from_ref(&holder)));
    if confirmed {
        output::print(&shown)?;
    } else {
        confirm(&shown)?;
    }
    if !mutex.evict(&holder)? {
        return Err(has_left(&mutex, &holder));
    }
    output::print(&format!("Took {path} from {}\n", describe(&holder))).map(|()| 0)
}

fn find_holder(target: &Target, connection: &Connection) -> Result<(Mutex, Contender), Failure> {
    let mutex = connection.connect()?.mutex(&target.path)?;
    let Some(holder) = mutex.contenders()?.into_iter().next() else {
        return Err(Failure::new(NOT_DONE, format!("nobody holds {}", mutex.path())));
    };
    if let Some(token) = target.token.filter(|&token| token != holder.token) {
        let message = format!("{} is held by {}, and not by token {token}", mutex.path(), describe(&holder));
        return Err(Failure::new(NOT_DONE, message));
    }
    Ok((mutex, holder))
}

fn confirm(shown: &str) -> Result<(), Failure> {
    anstream::eprint!("{shown}");
    if !io::stdin().is_terminal() {
        return Err(Failure::new(USAGE, "there is no terminal to ask on; pass --yes to break the lock"));
    }
    output::write_to_stderr("The next waiter starts at once, while this holder may still be working.\n");
    output::write_to_stderr("Break the lock? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).map_err(Failure::cannot("read the answer"))?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::new(NOT_DONE, "nothing was changed")),
    }
}

fn describe(holder: &Contender) -> String {
    format!("{} (token {})", report::name(holder), holder.token)
}

fn has_left(mutex: &Mutex, holder: &Contender) -> Failure {
    Failure::new(
        NOT_DONE,
        format!("{} no longer holds {}; nothing was changed", describe(holder), mutex.path()),
    )
}
