//! A network core's way to the worker, which it shares out among its connections in turns.

use super::connection::Connection;
use crate::link::{ConnId, Inbound, Intake, NetEnd};

/// The requests one connection may pass on before every other has had its chance.
const REQUESTS_PER_TURN: usize = 1024;

pub struct Uplink {
    pub link: NetEnd,
    pub intake: Intake,
    pub turn: u64,
}

impl Uplink {
    pub fn tell(&mut self, id: ConnId, message: Inbound) {
        self.link.requests.batch.messages.push((id, message));
    }

    #[inline]
    pub fn has_room(&mut self) -> bool {
        !self.link.requests.batch.is_full() || self.link.requests.flush()
    }

    /// Passes on requests from `input` until the connection's turn is over or the ring is full.
    /// Returns how much of `input` it used.
    #[inline]
    pub fn pass_on(&mut self, connection: &mut Connection, input: &[u8]) -> usize {
        if connection.turn != self.turn {
            (connection.turn, connection.requests_this_turn) = (self.turn, 0);
        }
        let mut rest = input;
        while !rest.is_empty()
            && connection.requests_this_turn < REQUESTS_PER_TURN
            && self.has_room()
        {
            let Some(parser) = &mut connection.parser else { break };
            let most = REQUESTS_PER_TURN - connection.requests_this_turn;
            let batch = &mut self.link.requests.batch;
            match batch.parse(connection.id, parser, &mut rest, most, &self.intake) {
                Ok(count) => connection.requests_this_turn += count,
                Err(error) => {
                    self.tell(connection.id, Inbound::Malformed(error));
                    connection.parser = None;
                }
            }
        }
        let Some(parser) = &connection.parser else { return input.len() };
        let excess = parser.excess_for_strangers();
        if let (Some(error), false) = (excess, connection.oversized) {
            self.tell(connection.id, Inbound::Oversized(error));
        }
        connection.oversized = excess.is_some();
        input.len() - rest.len()
    }
}
