//! Who listens to which channel, and the delivery of messages to them.
//!
//! The worker writes a message into each subscriber's own reply buffer, so it is ordered with that
//! client's replies whichever network core the publisher is on.

use ahash::{AHashMap, AHashSet};

use super::clients::Clients;
use crate::config::EventClasses;
use crate::keyspace::Change;
use crate::link::ConnId;
use crate::resp::Writer;
use crate::text::{Blob, Glob};

/// The three separate name spaces that a client can subscribe in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Channel,
    Pattern,
    Shard,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::Shard];
}

type Names = AHashSet<Box<[u8]>>;

/// One client's subscriptions. Most clients have none, and pay one word for it.
#[derive(Default)]
pub struct Subscriptions(Option<Box<[Names; 3]>>);

impl Subscriptions {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn count(&self, topic: Topic) -> usize {
        self.0.as_ref().map_or(0, |names| names[topic as usize].len())
    }

    pub fn iter(&self, topic: Topic) -> impl Iterator<Item = &[u8]> {
        self.0.iter().flat_map(move |names| &names[topic as usize]).map(|name| &**name)
    }

    pub fn names(&self, topic: Topic) -> Vec<Box<[u8]>> {
        self.iter(topic).map(Box::from).collect()
    }
}

#[derive(Default)]
pub struct PubSub {
    subscribers: [AHashMap<Box<[u8]>, AHashSet<ConnId>>; 3],
    clients: usize,
    /// A message's elements, encoded once for all who get it.
    encoded: Writer,
}

impl PubSub {
    /// The number of clients with a subscription.
    pub fn client_count(&self) -> usize {
        self.clients
    }

    pub fn names(&self, topic: Topic) -> impl ExactSizeIterator<Item = &[u8]> {
        self.subscribers[topic as usize].keys().map(|name| &**name)
    }

    pub fn subscriber_count(&self, topic: Topic, name: &[u8]) -> usize {
        self.subscribers[topic as usize].get(name).map_or(0, |subscribers| subscribers.len())
    }

    pub fn subscribe(&mut self, conn: ConnId, own: &mut Subscriptions, topic: Topic, name: &[u8]) {
        self.clients += usize::from(own.is_empty());
        if own.0.get_or_insert_default()[topic as usize].insert(name.into()) {
            self.subscribers[topic as usize].entry(name.into()).or_default().insert(conn);
        }
    }

    pub fn unsubscribe(
        &mut self,
        conn: ConnId,
        own: &mut Subscriptions,
        topic: Topic,
        name: &[u8],
    ) {
        let Some(names) = &mut own.0 else { return };
        names[topic as usize].remove(name);
        if names.iter().all(|names| names.is_empty()) {
            own.0 = None;
            self.clients -= 1;
        }
        let by_name = &mut self.subscribers[topic as usize];
        if by_name.get_mut(name).is_some_and(|conns| conns.remove(&conn) && conns.is_empty()) {
            by_name.remove(name);
        }
    }

    pub fn unsubscribe_all(&mut self, conn: ConnId, own: &mut Subscriptions) {
        for topic in Topic::ALL {
            own.names(topic).iter().for_each(|name| self.unsubscribe(conn, own, topic, name));
        }
    }

    /// Sends a message on a [`Topic::Channel`] or [`Topic::Shard`] and returns how many got it.
    pub fn publish(
        &mut self,
        clients: &mut Clients,
        topic: Topic,
        channel: &[u8],
        message: Blob<'_>,
    ) -> usize {
        let mut receivers = 0;
        let mut deliver = |conns: &AHashSet<ConnId>, leading: &[&[u8]]| {
            leading.iter().for_each(|element| self.encoded.bulk(element));
            self.encoded.blob(message);
            for &conn in conns {
                if let Some(reply) = clients.push_to(conn) {
                    reply.push(leading.len() + 1);
                    reply.rope.append(&self.encoded.rope);
                }
            }
            self.encoded.rope.clear();
            receivers += conns.len();
        };
        if let Some(conns) = self.subscribers[topic as usize].get(channel) {
            deliver(
                conns,
                &[if topic == Topic::Shard { b"smessage" } else { b"message" }, channel],
            );
        }
        if topic == Topic::Channel {
            for (pattern, conns) in &self.subscribers[Topic::Pattern as usize] {
                if Glob::new(pattern).matches_channel(channel) {
                    deliver(conns, &[b"pmessage", pattern, channel]);
                }
            }
        }
        receivers
    }

    /// Publishes the keyspace notifications for a change, as far as `wanted` asks for them.
    pub(super) fn notify(
        &mut self,
        clients: &mut Clients,
        wanted: EventClasses,
        change: &Change<'_>,
    ) {
        if self.clients == 0 || !wanted.contains(change.event.class()) {
            return;
        }
        let (event, mut digits) = (change.event.name().as_bytes(), itoa::Buffer::new());
        let db = digits.format(change.db).as_bytes();
        for (class, prefix, subject, message) in [
            (EventClasses::KEYSPACE, b"__keyspace@", change.key, event),
            (EventClasses::KEYEVENT, b"__keyevent@", event, change.key),
        ] {
            if wanted.contains(class) {
                let channel = [prefix, db, b"__:", subject].concat();
                self.publish(clients, Topic::Channel, &channel, Blob::Borrowed(message));
            }
        }
    }
}
