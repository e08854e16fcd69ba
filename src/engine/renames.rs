//! `rename-command`: the names by which clients and scripts know the commands.
//!
//! Everything else keeps the usual names. They are what the stream of writes records and is read
//! by, so that a change of names never strands a log or a replica.

use crate::config::Rename;
use crate::link::Route;

/// Commands of Redis that hardened files disable, and that need not exist here for that.
const MAY_BE_ABSENT: [&str; 9] = [
    "asking",
    "cluster",
    "failover",
    "module",
    "pfdebug",
    "pfselftest",
    "readonly",
    "readwrite",
    "restore-asking",
];

/// It never shows a new name, which may serve as a password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RenameError {
    #[error("{0}: rename-command: there is no such command")]
    Unknown(String),
    #[error("{0}: rename-command: the new name is that of a command")]
    Taken(String),
}

/// The routes that are left after each of `renames` in turn.
pub(super) fn apply(usual: &[Route], renames: &[Rename]) -> Result<Vec<Route>, RenameError> {
    let mut routes = usual.to_vec();
    for Rename { from, to, place } in renames {
        let Some(index) = routes.iter().position(|route| route.name == from) else {
            if MAY_BE_ABSENT.contains(&from.as_str()) {
                continue;
            }
            return Err(RenameError::Unknown(place.clone()));
        };
        let route = routes.swap_remove(index);
        // A usual name stays taken, or a record of that command would run another.
        let takes = |other: &Route| other.name == to && other.command != route.command;
        if routes.iter().chain(usual).any(takes) {
            return Err(RenameError::Taken(place.clone()));
        }
        if !to.is_empty() {
            routes.push(Route { name: to.clone().leak(), ..route });
        }
    }
    Ok(routes)
}
