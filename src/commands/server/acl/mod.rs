//! ACL. The users and their rules are in [`crate::engine::acl`].

mod inspect;
mod users;

use super::ADMINISTRATIVE;
use crate::commands::help::HELP;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[ACL];

const FOR_ANYONE: Flags = ADMINISTRATIVE & !ADMIN;

const ACL: Command = Command::container(
    "acl",
    &[
        users::SETUSER,
        users::DELUSER,
        users::GETUSER,
        users::USERS,
        users::LIST,
        users::LOAD,
        users::SAVE,
        users::GENPASS,
        inspect::WHOAMI,
        inspect::CAT,
        inspect::DRYRUN,
        inspect::LOG,
        HELP,
    ],
)
.summary("Manages users and their rights.");
