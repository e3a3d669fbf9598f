use zookeeper_client::{Acl, AuthId, Permission};

use crate::{Error, Result};

/// The ACL of created nodes: the given entries, or else a default that suits the credentials.
pub(super) fn resolve(entries: Option<&[String]>, has_credentials: bool) -> Result<Vec<Acl>> {
    match entries {
        Some([]) => Err(Error::invalid("the acl option needs at least one entry")),
        Some(entries) => {
            entries.iter().zip(1..).map(|(entry, position)| parse(entry.trim(), position)).collect()
        }
        None if has_credentials => Ok(vec![
            Acl::new(Permission::ALL, AuthId::authed()),
            Acl::new(Permission::READ, AuthId::anyone()),
        ]),
        None => Ok(vec![Acl::new(Permission::ALL, AuthId::anyone())]),
    }
}

// An entry may hold a password hash, so errors give its position and not its text.
fn parse(entry: &str, position: usize) -> Result<Acl> {
    let invalid = |cause: &str| Error::invalid(format!("acl entry {position} {cause}"));
    let (scheme, id, letters) = entry
        .split_once(':')
        .and_then(|(scheme, rest)| rest.rsplit_once(':').map(|(id, letters)| (scheme, id, letters)))
        .filter(|(scheme, _, letters)| !scheme.is_empty() && !letters.is_empty())
        .ok_or_else(|| invalid("is not scheme:id:permissions, such as world:anyone:r"))?;
    let permission = letters.chars().try_fold(Permission::NONE, |all, letter| {
        Ok(all
            | match letter.to_ascii_lowercase() {
                'c' => Permission::CREATE,
                'd' => Permission::DELETE,
                'r' => Permission::READ,
                'w' => Permission::WRITE,
                'a' => Permission::ADMIN,
                _ => return Err(invalid("has a permission other than c, d, r, w and a")),
            })
    })?;
    Ok(Acl::new(permission, AuthId::new(scheme, id)))
}
