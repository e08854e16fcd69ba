//! The CLIENT subcommands for client-side caching.

use std::collections::BTreeSet;
use std::ops::Bound;

use super::client::ANY_TIME;
use crate::commands::prelude::*;
use crate::engine::{Tracker, TrackingMode, TrackingOptions};

const TWO_REDIRECTS: Error =
    Error::fixed("ERR A client can only redirect to a single other client");
const NO_SUCH_TARGET: Error = Error::fixed("ERR The client ID you want redirect to does not exist");
const PREFIX_ALONE: Error = Error::fixed("ERR PREFIX option requires BCAST mode to be enabled");
const OPTION_IN_BROADCAST: Error =
    Error::fixed("ERR OPTIN and OPTOUT are not compatible with BCAST");
const IN_AND_OUT: Error = Error::fixed("ERR You can't specify both OPTIN mode and OPTOUT mode");
const BROADCAST_SWITCHED: Error = Error::fixed(
    "ERR You can't switch BCAST mode on/off before disabling tracking for this client, and then \
     re-enabling it with a different mode.",
);
const OPTION_SWITCHED: Error = Error::fixed(
    "ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and then \
     re-enabling it with a different mode.",
);
const NOT_TRACKING: Error = Error::fixed(
    "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or \
     OPTOUT mode enabled",
);
const NOT_OPT_IN: Error =
    Error::fixed("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.");
const NOT_OPT_OUT: Error =
    Error::fixed("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.");

pub const TRACKING: Command = Command::new("tracking", -3, tracking)
    .flags(ANY_TIME)
    .usage(
        "<ON | OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] \
         [OPTOUT] [NOLOOP]",
    )
    .summary("Has the server say when keys that the client may have cached change.");

#[derive(Default)]
struct Request<'a> {
    redirect: Option<u64>,
    prefixes: Vec<&'a [u8]>,
    broadcast: bool,
    opt_in: bool,
    opt_out: bool,
    no_loop: bool,
}

impl<'a> Request<'a> {
    fn parse(cx: &Call<'_>, args: Args<'a>) -> Result<Self> {
        let (mut request, mut options) = (Self::default(), args.options(3));
        while let Some(option) = options.word() {
            match &*option {
                b"redirect" if request.redirect.is_some() && options.remaining() > 0 => {
                    return Err(TWO_REDIRECTS);
                }
                b"redirect" => {
                    let id = options.int()? as u64;
                    cx.server.clients.conn_of(id).ok_or(NO_SUCH_TARGET)?;
                    request.redirect = Some(id);
                }
                b"prefix" => request.prefixes.push(options.value()?),
                b"bcast" => request.broadcast = true,
                b"optin" => request.opt_in = true,
                b"optout" => request.opt_out = true,
                b"noloop" => request.no_loop = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(request)
    }

    /// The mode that it asks for, if a client in mode `current` may have that.
    fn mode(&self, current: Option<TrackingMode>) -> Result<TrackingMode> {
        use TrackingMode::{Broadcast, OptIn, OptOut, Reads};
        if !self.broadcast && !self.prefixes.is_empty() {
            return Err(PREFIX_ALONE);
        }
        if current.is_some_and(|mode| (mode == Broadcast) != self.broadcast) {
            return Err(BROADCAST_SWITCHED);
        }
        match (self.opt_in, self.opt_out, current) {
            (false, false, _) => Ok(if self.broadcast { Broadcast } else { Reads }),
            _ if self.broadcast => Err(OPTION_IN_BROADCAST),
            (true, true, _) => Err(IN_AND_OUT),
            (true, _, Some(OptOut)) | (_, true, Some(OptIn)) => Err(OPTION_SWITCHED),
            (true, ..) => Ok(OptIn),
            (false, ..) => Ok(OptOut),
        }
    }
}

fn tracking(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let request = Request::parse(cx, args)?;
    match &*args.word(2) {
        b"on" => start(cx, request)?,
        b"off" => cx.server.tracking.stop(cx.client),
        _ => return Err(Error::SYNTAX),
    }
    cx.reply.ok();
    Ok(())
}

fn start(cx: &mut Call<'_>, mut request: Request<'_>) -> Result<()> {
    let current = cx.server.tracking.of(cx.client);
    let mode = request.mode(current.map(|tracker| tracker.options.mode))?;
    let mut provided = BTreeSet::new();
    for &prefix in &request.prefixes {
        if let Some(old) = current.and_then(|tracker| overlapping(&tracker.prefixes, prefix)) {
            return Err(overlap(prefix, "an existing", old));
        }
        if let Some(earlier) = overlapping(&provided, prefix) {
            return Err(overlap(earlier, "another provided", prefix));
        }
        provided.insert(prefix.into());
    }
    if request.broadcast && request.prefixes.is_empty() {
        request.prefixes.push(b"");
    }
    let options = TrackingOptions { mode, redirect: request.redirect, no_loop: request.no_loop };
    cx.server.tracking.start(cx.client, options, &request.prefixes);
    Ok(())
}

/// One of `prefixes` that starts `new` or starts with it. As they do not overlap each other, only
/// its neighbours can, and the empty one.
fn overlapping<'a>(prefixes: &'a BTreeSet<Box<[u8]>>, new: &[u8]) -> Option<&'a [u8]> {
    let below = prefixes.range::<[u8], _>((Bound::Unbounded, Bound::Included(new))).next_back();
    let above = prefixes.range::<[u8], _>((Bound::Excluded(new), Bound::Unbounded)).next();
    let mut candidates = [prefixes.first(), below, above].into_iter().flatten();
    candidates.find(|old| old.starts_with(new) || new.starts_with(old)).map(|old| &**old)
}

fn overlap(first: &[u8], kind: &str, second: &[u8]) -> Error {
    let middle = format!("' overlaps with {kind} prefix '");
    let end = b"'. Prefixes for a single client must not overlap.";
    Error::new([b"ERR Prefix '", first, middle.as_bytes(), second, end].concat())
}

pub const CACHING: Command = Command::new("caching", 3, caching)
    .flags(ANY_TIME)
    .usage("<YES | NO>")
    .summary("Says whether to track the keys of the next command, in OPTIN or OPTOUT mode.");

fn caching(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mode = cx.server.tracking.of(cx.client).ok_or(NOT_TRACKING)?.options.mode;
    match (&*args.word(2), mode) {
        (b"yes", TrackingMode::OptIn) | (b"no", TrackingMode::OptOut) => {}
        (b"yes", _) => return Err(NOT_OPT_IN),
        (b"no", _) => return Err(NOT_OPT_OUT),
        _ => return Err(Error::SYNTAX),
    }
    cx.server.tracking.set_excepted(cx.client, true);
    cx.reply.ok();
    Ok(())
}

pub const GETREDIR: Command = Command::new("getredir", 2, getredir)
    .flags(ANY_TIME)
    .summary("Returns the id of the client that gets this one's invalidations.");

fn getredir(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.integer(redirect_id(cx.server.tracking.of(cx.client)));
    Ok(())
}

/// -1 if tracking is off, and 0 if it is not redirected.
pub fn redirect_id(tracker: Option<&Tracker>) -> i64 {
    tracker.map_or(-1, |tracker| tracker.options.redirect.unwrap_or(0) as i64)
}

pub const TRACKINGINFO: Command = Command::new("trackinginfo", 2, trackinginfo)
    .flags(ANY_TIME)
    .summary("Returns the connection's tracking options.");

fn trackinginfo(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let tracker = cx.server.tracking.of(cx.client);
    let flags = tracker.map_or(vec!["off"], flag_names);
    let prefixes: Vec<_> = tracker.iter().flat_map(|tracker| &tracker.prefixes).collect();
    cx.reply.map(3);
    cx.reply.bulk("flags");
    cx.reply.set(flags.len());
    flags.iter().for_each(|flag| cx.reply.bulk(flag));
    cx.reply.bulk("redirect");
    cx.reply.integer(redirect_id(tracker));
    cx.reply.bulk("prefixes");
    cx.reply.bulks(prefixes.into_iter());
    Ok(())
}

fn flag_names(tracker: &Tracker) -> Vec<&'static str> {
    let mut names = vec!["on"];
    names.extend_from_slice(match (tracker.options.mode, tracker.excepted) {
        (TrackingMode::Reads, _) => &[],
        (TrackingMode::Broadcast, _) => &["bcast"],
        (TrackingMode::OptIn, false) => &["optin"],
        (TrackingMode::OptIn, true) => &["optin", "caching-yes"],
        (TrackingMode::OptOut, false) => &["optout"],
        (TrackingMode::OptOut, true) => &["optout", "caching-no"],
    });
    names.extend(tracker.options.no_loop.then_some("noloop"));
    names.extend(tracker.broken.then_some("broken_redirect"));
    names
}
