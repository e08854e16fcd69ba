//! Making, showing and storing users.

use std::fs::File;
use std::io::Read;

use super::{ADMINISTRATIVE, FOR_ANYONE};
use crate::commands::help::bad_subcommand;
use crate::commands::prelude::*;
use crate::engine::acl::{DEFAULT_USER, RuleError, Rules, Selector, User, is_word};
use crate::resp::Writer;

const BAD_NAME: Error = Error::fixed("ERR Usernames can't contain spaces or null characters");
const EMPTY_NAME: Error = Error::fixed("ERR Usernames can't be empty");
const DEFAULT_STAYS: Error = Error::fixed("ERR The 'default' user cannot be removed");
const BAD_BITS: Error = Error::fixed(
    "ERR ACL GENPASS argument must be the number of bits for the output password, a positive \
     number up to 4096",
);

pub const SETUSER: Command = Command::new("setuser", -3, setuser)
    .secrets(|_, index| index > 1)
    .flags(ADMINISTRATIVE)
    .usage("username [rule [rule ...]]")
    .summary("Applies all of the rules to a user, or none. Creates the user if need be.");

fn setuser(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (name, rules) = (args.get(2), Rules::new(&cx.server.config, cx.server.commands));
    let user = match cx.server.acl.user(name) {
        Some(user) => User::clone(user),
        None if name.is_empty() => return Err(EMPTY_NAME),
        None if !is_word(name) => return Err(BAD_NAME),
        None => User::new(name, rules),
    };
    let explain = |(rule, error): (Vec<u8>, _)| match error {
        RuleError::UnmatchedParenthesis => {
            Error::quoting("ERR Unmatched parenthesis in acl selector starting at '", &rule, "'.")
        }
        _ => Error::quoting("ERR Error in ACL SETUSER modifier '", &rule, &format!("': {error}")),
    };
    cx.put_user(user.with(args.tail(3), rules).map_err(explain)?);
    cx.reply.ok();
    Ok(())
}

pub const DELUSER: Command = Command::new("deluser", -3, deluser)
    .secrets(|_, index| index > 1)
    .flags(ADMINISTRATIVE)
    .usage("username [username ...]")
    .summary("Deletes users, and closes their connections.");

fn deluser(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if args.tail(2).any(|name| name == DEFAULT_USER) {
        return Err(DEFAULT_STAYS);
    }
    let deleted = cx.delete_users(args.tail(2));
    cx.reply.count(deleted);
    Ok(())
}

pub const GETUSER: Command = Command::new("getuser", 3, getuser)
    .secrets(|_, index| index > 1)
    .flags(ADMINISTRATIVE)
    .usage("username")
    .summary("Returns a user's flags, password hashes and rules.");

fn getuser(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let reply = &mut *cx.reply;
    let Some(user) = cx.server.acl.user(args.get(2)) else {
        reply.nil();
        return Ok(());
    };
    let flags = user.flags();
    reply.map(6);
    reply.bulk("flags");
    reply.set(flags.len());
    flags.into_iter().for_each(|flag| reply.bulk(flag));
    reply.bulk("passwords");
    reply.bulks(user.password_hashes());
    write_selector(reply, &user.root);
    reply.bulk("selectors");
    reply.array(user.selectors.len());
    for selector in &user.selectors {
        reply.map(3);
        write_selector(reply, selector);
    }
    Ok(())
}

/// Writes three pairs of a map.
fn write_selector(reply: &mut Writer, selector: &Selector) {
    for (name, rules) in selector.parts() {
        reply.bulk(name);
        reply.bulk(rules.join(&b' '));
    }
}

pub const USERS: Command =
    Command::new("users", 2, users).flags(ADMINISTRATIVE).summary("Returns the users' names.");

fn users(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.bulks(cx.server.acl.users().map(|user| &user.name));
    Ok(())
}

pub const LIST: Command = Command::new("list", 2, list)
    .flags(ADMINISTRATIVE)
    .summary("Returns each user as a line of an ACL file.");

fn list(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.bulks(cx.server.acl.users().map(User::line));
    Ok(())
}

pub const LOAD: Command = Command::new("load", 2, |cx, _| cx.load_users().map(|()| cx.reply.ok()))
    .flags(ADMINISTRATIVE)
    .summary("Replaces all users with those in the ACL file.");

pub const SAVE: Command = Command::new("save", 2, |cx, _| cx.save_users().map(|()| cx.reply.ok()))
    .flags(ADMINISTRATIVE)
    .summary("Writes all users to the ACL file.");

pub const GENPASS: Command = Command::new("genpass", -2, genpass)
    .flags(FOR_ANYONE)
    .usage("[bits]")
    .summary("Returns a random password, of 256 bits by default.");

fn genpass(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let bits = match args.len() {
        2 => 256,
        3 => args.int(2)?,
        _ => return Err(bad_subcommand("ACL", args)),
    };
    if !(1..=4096).contains(&bits) {
        return Err(BAD_BITS);
    }
    let mut digits = vec![0_u8; (bits as usize).div_ceil(4)];
    File::open("/dev/urandom")
        .and_then(|mut source| source.read_exact(&mut digits))
        .map_err(|error| Error::new(format!("ERR cannot read /dev/urandom: {error}")))?;
    digits.iter_mut().for_each(|digit| *digit = b"0123456789abcdef"[usize::from(*digit % 16)]);
    cx.reply.bulk(digits);
    Ok(())
}
