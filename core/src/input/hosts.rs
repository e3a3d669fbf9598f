use std::fmt;
use std::net::Ipv6Addr;
use std::num::NonZeroU16;

use tokio_rustls::rustls::pki_types::ServerName;

use super::path;
use crate::{Error, Result};

const DEFAULT_PORT: u16 = 2181;

#[derive(Clone, Debug)]
pub(crate) struct Host {
    pub name: ServerName<'static>,
    pub port: u16,
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.to_str() {
            name if name.contains(':') => write!(f, "[{name}]:{}", self.port),
            name => write!(f, "{name}:{}", self.port),
        }
    }
}

/// The servers and the chroot (`/` for none) of a connection string.
pub(super) fn parse(text: &str) -> Result<(Vec<Host>, String)> {
    if text.contains("://") {
        return Err(Error::invalid("hosts take no URL scheme: write \"zk1:2181,zk2:2181/chroot\""));
    }
    let (list, chroot) = text.split_once('/').unwrap_or((text, ""));
    if list.contains('@') {
        return Err(Error::invalid("hosts take no credentials: use the digest or SASL option"));
    }
    let list = list.split(':').map(str::trim).collect::<Vec<_>>().join(":");
    let entries = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty());
    let hosts = entries.map(parse_host).collect::<Result<Vec<_>>>()?;
    if hosts.is_empty() {
        return Err(Error::invalid(format!("hosts {text:?} name no server")));
    }
    Ok((hosts, path::normalize(chroot.trim().trim_end_matches(','))?))
}

fn parse_host(entry: &str) -> Result<Host> {
    let (name, port) = match entry.rsplit_once(':') {
        Some((name, port)) if !entry.ends_with(']') && entry.parse::<Ipv6Addr>().is_err() => {
            let port: NonZeroU16 = port
                .parse()
                .map_err(|_| Error::invalid(format!("host {entry:?} needs a port from 1 to 65535")))?;
            (name, port.get())
        }
        _ => (entry, DEFAULT_PORT),
    };
    let name = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
    let name = ServerName::try_from(name.to_owned())
        .map_err(|_| Error::invalid(format!("host {entry:?} is neither a host name nor an IP address")))?;
    Ok(Host { name, port })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_forms_give_the_clean_result() {
        for (typed, hosts, chroot) in [
            ("a", "a:2181", "/"),
            (" a : 1 , b:2, ", "a:1 b:2", "/"),
            ("a:1 b:2\n", "a:1 b:2", "/"),
            ("[::1],[::2]:5,::3", "[::1]:2181 [::2]:5 [::3]:2181", "/"),
            ("zk_1.example:1,/app/x/ ", "zk_1.example:1", "/app/x"),
            ("a/", "a:2181", "/"),
        ] {
            let (found, root) = parse(typed).unwrap();
            let found: Vec<_> = found.iter().map(Host::to_string).collect();
            assert_eq!((found.join(" ").as_str(), root.as_str()), (hosts, chroot), "{typed:?}");
        }
    }

    #[test]
    fn bad_forms_name_the_cause() {
        for (typed, cause) in [
            (" , ", "no server"),
            ("a:0", "port"),
            ("a:70000", "port"),
            (":2181", "neither"),
            ("[::1", "neither"),
            ("zk://a", "scheme"),
            ("me:hunter2@a", "credentials"),
            ("a/x/../y", ".."),
        ] {
            let message = parse(typed).unwrap_err().to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{typed:?}: {message}");
        }
    }
}
