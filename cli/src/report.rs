//! Locks as text and as JSON.

use std::fmt::Write;
use std::time::{Duration, SystemTime};

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};
use zklock::{Contender, LockStatus};

use crate::output::{escape, is_hidden};

const PATH: Style = Style::new().bold();
const HEADING: Style = Style::new().dimmed();
const HOLDER: Style = AnsiColor::Green.on_default();
const WARNING: Style = AnsiColor::Red.on_default().bold();

/// A table for each lock, with colours.
pub fn text(locks: &[LockStatus], root: &str) -> String {
    if locks.is_empty() {
        return format!("No lock is held at or under {}\n", escape(root));
    }
    let sections: Vec<String> = locks.iter().map(section).collect();
    sections.join("\n")
}

fn section(lock: &LockStatus) -> String {
    let path = format!("{PATH}{}{PATH:#}", escape(&lock.path));
    if !lock.readable {
        return format!("{path}  hidden by its ACL\n");
    }
    let mut section = format!("{path}  {} waiting\n", lock.contenders.len().saturating_sub(1));
    if let Some((one, other)) = lock.conflict() {
        let (one, other) = (one.library(), other.library());
        let warning = format!("WARNING: {one} and {other} do not exclude each other here; both may hold");
        let _ = writeln!(section, "  {WARNING}{warning}{WARNING:#}");
    }
    section + &table(&lock.contenders)
}

/// One row for each contender, the holder first.
pub fn table(contenders: &[Contender]) -> String {
    let tokens = contenders.iter().map(|each| each.token.to_string().len()).fold("TOKEN".len(), usize::max);
    let libraries = contenders.iter().map(|each| each.library().len()).fold("LIBRARY".len(), usize::max);
    let row = |style: Style, [place, token, age, library, name]: [&str; 5]| {
        format!("  {style}{place:<6}  {token:>tokens$}  {age:>6}  {library:<libraries$}  {name}{style:#}\n")
    };
    let mut table = row(HEADING, ["PLACE", "TOKEN", "AGE", "LIBRARY", "IDENTIFIER"]);
    for (place, each) in contenders.iter().enumerate() {
        let (style, place) =
            if place == 0 { (HOLDER, "holder".into()) } else { (Style::new(), place.to_string()) };
        table +=
            &row(style, [&place, &each.token.to_string(), &span(age(each)), each.library(), &name(each)]);
    }
    table
}

/// The identifier, safe to show.
pub fn name(contender: &Contender) -> String {
    match contender.identifier.as_str() {
        _ if contender.is_revoke_requested() => "(asked to let go)".into(),
        "" => "(no identifier)".into(),
        identifier => escape(identifier),
    }
}

/// Zero if the server's clock is ahead of ours.
fn age(contender: &Contender) -> Duration {
    SystemTime::now().duration_since(contender.since).unwrap_or_default()
}

/// The two largest units, as `4s`, `3m07s` or `2d05h`.
pub fn span(duration: Duration) -> String {
    match duration.as_secs() {
        s @ ..60 => format!("{s}s"),
        s @ 60..3600 => format!("{}m{:02}s", s / 60, s % 60),
        s @ 3600..86400 => format!("{}h{:02}m", s / 3600, s / 60 % 60),
        s => format!("{}d{:02}h", s / 86400, s / 3600 % 24),
    }
}

/// One line. It parses to the exact identifiers, and is safe to show as well.
pub fn json(locks: &[LockStatus]) -> String {
    let mut line = String::new();
    for c in Value::from_iter(locks.iter().map(lock_json)).to_string().chars() {
        if is_hidden(c) {
            line.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            line.push(c);
        }
    }
    line + "\n"
}

fn lock_json(lock: &LockStatus) -> Value {
    json!({
        "path": lock.path,
        "readable": lock.readable,
        "holder": lock.contenders.first().map(contender_json),
        "waiters": Value::from_iter(lock.contenders.iter().skip(1).map(contender_json)),
        "conflict": lock.conflict().map(|(one, other)| [one.library(), other.library()]),
    })
}

fn contender_json(contender: &Contender) -> Value {
    json!({
        "identifier": contender.identifier,
        "token": contender.token,
        "since": humantime::format_rfc3339_millis(contender.since).to_string(),
        "age_seconds": age(contender).as_secs(),
        "node": contender.node,
        "library": contender.library(),
        "revoke_requested": contender.is_revoke_requested(),
    })
}
