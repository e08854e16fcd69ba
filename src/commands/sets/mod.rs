//! Sets.

mod algebra;
mod members;
mod random;

use super::prelude::*;
use crate::resp::Writer;
use crate::types::Set;

pub const FAMILY: Family = Family {
    name: "set",
    categories: Categories::SET,
    commands: &[members::COMMANDS, random::COMMANDS, algebra::COMMANDS],
};

fn reply_with_members(reply: &mut Writer, set: Option<&Set>) {
    reply.set(set.map_or(0, Set::len));
    if let Some(set) = set {
        set.iter().for_each(|member| reply.bulk(&*member));
    }
}
