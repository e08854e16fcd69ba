//! Publish and subscribe. Channels, patterns and shard channels differ only in their [`Topic`].

use super::help::{HELP, bad_subcommand};
use super::prelude::*;
use crate::engine::Topic;
use crate::resp::Aggregate;
use crate::text::Glob;

pub const FAMILY: Family = Family {
    name: "pubsub",
    categories: Categories::empty(),
    commands: &[&[
        SUBSCRIBE,
        PSUBSCRIBE,
        SSUBSCRIBE,
        UNSUBSCRIBE,
        PUNSUBSCRIBE,
        SUNSUBSCRIBE,
        PUBLISH,
        SPUBLISH,
        INTROSPECTION,
    ]],
};

const ANY_TIME: Flags = PUBSUB | LOADING | STALE;
const SUBSCRIBING: Flags = ANY_TIME | NO_SCRIPT | WHILE_SUBSCRIBED;

const SUBSCRIBE: Command =
    Command::new("subscribe", -2, |cx, args| subscribe(cx, args, Topic::Channel))
        .flags(SUBSCRIBING | DENY_OOM)
        .channels(Topic::Channel, Keys::ALL)
        .usage("channel [channel ...]")
        .summary("Listens to channels.");

const PSUBSCRIBE: Command =
    Command::new("psubscribe", -2, |cx, args| subscribe(cx, args, Topic::Pattern))
        .flags(SUBSCRIBING | DENY_OOM)
        .channels(Topic::Pattern, Keys::ALL)
        .usage("pattern [pattern ...]")
        .summary("Listens to all channels that match a pattern.");

const SSUBSCRIBE: Command =
    Command::new("ssubscribe", -2, |cx, args| subscribe(cx, args, Topic::Shard))
        .flags(SUBSCRIBING | DENY_OOM)
        .keys_for(Access::Channel, Keys::ALL)
        .channels(Topic::Shard, Keys::ALL)
        .usage("channel [channel ...]")
        .summary("Listens to shard channels.");

fn subscribe(cx: &mut Call<'_>, args: Args<'_>, topic: Topic) -> Result<()> {
    if topic == Topic::Shard && cx.is_nested() {
        return Err(Error::fixed("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client"));
    }
    for name in args.tail(1) {
        cx.server.pubsub.subscribe(cx.client.conn, &mut cx.client.subscriptions, topic, name);
        confirm(cx, topic, Some(name));
    }
    cx.update_output_limit();
    Ok(())
}

const UNSUBSCRIBE: Command =
    Command::new("unsubscribe", -1, |cx, args| unsubscribe(cx, args, Topic::Channel))
        .flags(SUBSCRIBING)
        .usage("[channel [channel ...]]")
        .summary("Stops listening to some channels, or to all.");

const PUNSUBSCRIBE: Command =
    Command::new("punsubscribe", -1, |cx, args| unsubscribe(cx, args, Topic::Pattern))
        .flags(SUBSCRIBING)
        .usage("[pattern [pattern ...]]")
        .summary("Stops listening to some patterns, or to all.");

const SUNSUBSCRIBE: Command =
    Command::new("sunsubscribe", -1, |cx, args| unsubscribe(cx, args, Topic::Shard))
        .flags(SUBSCRIBING)
        .keys_for(Access::Channel, Keys::ALL)
        .usage("[channel [channel ...]]")
        .summary("Stops listening to some shard channels, or to all.");

fn unsubscribe(cx: &mut Call<'_>, args: Args<'_>, topic: Topic) -> Result<()> {
    let all = if args.len() == 1 { cx.client.subscriptions.names(topic) } else { Vec::new() };
    if args.len() == 1 && all.is_empty() {
        confirm(cx, topic, None);
    }
    for name in args.tail(1).chain(all.iter().map(|name| &**name)) {
        cx.server.pubsub.unsubscribe(cx.client.conn, &mut cx.client.subscriptions, topic, name);
        confirm(cx, topic, Some(name));
    }
    cx.update_output_limit();
    Ok(())
}

/// Tells the client of one change, under the command's name, and how many subscriptions it has.
fn confirm(cx: &mut Call<'_>, topic: Topic, name: Option<&[u8]>) {
    let own = &cx.client.subscriptions;
    let count = match topic {
        Topic::Shard => own.count(Topic::Shard),
        _ => own.count(Topic::Channel) + own.count(Topic::Pattern),
    };
    let command = cx.command_name();
    let push = cx.own_pushes();
    push.push(3);
    push.bulk(command);
    push.bulk_or_nil(name);
    push.count(count);
}

const PUBLISH: Command = Command::new("publish", 3, |cx, args| publish(cx, args, Topic::Channel))
    .flags(ANY_TIME | FAST | MAY_REPLICATE)
    .channels(Topic::Channel, Keys::First)
    .usage("channel message")
    .summary("Sends a message to a channel's listeners.");

const SPUBLISH: Command = Command::new("spublish", 3, |cx, args| publish(cx, args, Topic::Shard))
    .flags(ANY_TIME | FAST | MAY_REPLICATE)
    .keys_for(Access::Channel, Keys::First)
    .channels(Topic::Shard, Keys::First)
    .usage("channel message")
    .summary("Sends a message to a shard channel's listeners.");

fn publish(cx: &mut Call<'_>, args: Args<'_>, topic: Topic) -> Result<()> {
    let receivers =
        cx.server.pubsub.publish(&mut cx.server.clients, topic, args.get(1), args.blob(2));
    let command = cx.command_name();
    cx.server.feed.publish(command, args.get(1), args.blob(2));
    cx.reply.count(receivers);
    Ok(())
}

const INTROSPECTION: Command = Command::container(
    "pubsub",
    &[
        Command::new("channels", -2, |cx, args| channels(cx, args, Topic::Channel))
            .flags(ANY_TIME)
            .usage("[pattern]")
            .summary("Lists the channels that have listeners."),
        Command::new("shardchannels", -2, |cx, args| channels(cx, args, Topic::Shard))
            .flags(ANY_TIME)
            .usage("[pattern]")
            .summary("Lists the shard channels that have listeners."),
        Command::new("numsub", -2, |cx, args| numsub(cx, args, Topic::Channel))
            .flags(ANY_TIME)
            .usage("[channel [channel ...]]")
            .summary("Counts each channel's listeners."),
        Command::new("shardnumsub", -2, |cx, args| numsub(cx, args, Topic::Shard))
            .flags(ANY_TIME)
            .usage("[channel [channel ...]]")
            .summary("Counts each shard channel's listeners."),
        Command::new("numpat", 2, numpat)
            .flags(ANY_TIME)
            .summary("Counts the patterns listened to."),
        HELP,
    ],
)
.summary("Shows who listens to what.");

fn channels(cx: &mut Call<'_>, args: Args<'_>, topic: Topic) -> Result<()> {
    if args.len() > 3 {
        return Err(bad_subcommand("PUBSUB", args));
    }
    let pattern = args.try_get(2).map(Glob::new);
    let (start, mut count) = (cx.reply.mark(), 0);
    for name in cx.server.pubsub.names(topic) {
        if pattern.is_none_or(|pattern| pattern.matches_channel(name)) {
            cx.reply.bulk(name);
            count += 1;
        }
    }
    cx.reply.enclose(start, Aggregate::Array, count);
    Ok(())
}

fn numsub(cx: &mut Call<'_>, args: Args<'_>, topic: Topic) -> Result<()> {
    cx.reply.array(2 * (args.len() - 2));
    for channel in args.tail(2) {
        cx.reply.bulk(channel);
        cx.reply.count(cx.server.pubsub.subscriber_count(topic, channel));
    }
    Ok(())
}

fn numpat(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.count(cx.server.pubsub.names(Topic::Pattern).len());
    Ok(())
}
