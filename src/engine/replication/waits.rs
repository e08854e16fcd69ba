//! WAIT and WAITAOF: holding a client until its writes are in enough places.

use crate::engine::blocking::Wake;
use crate::engine::{Args, Call, Error, Server, Timeout};
use crate::link::ConnId;
use crate::resp::Writer;

const DEMOTED: Error = Error::fixed(
    "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)",
);

pub const NO_LOG: Error =
    Error::fixed("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");

/// How many copies are wanted.
#[derive(Clone, Copy)]
pub enum Copies {
    Applied { replicas: i64 },
    OnDisk { local: bool, replicas: i64 },
}

#[derive(Clone, Copy)]
pub(super) struct Wait {
    copies: Copies,
    /// Where the client's last write ends in the replicas' stream, and in the log's.
    replicated: u64,
    logged: u64,
}

impl Wait {
    /// Whether the writes are on this server's disk, and how many replicas have them.
    fn count(self, server: &Server) -> (bool, i64) {
        let having = server.replication.replicas.online().filter(|replica| match self.copies {
            Copies::Applied { .. } => replica.applied >= Some(self.replicated),
            // A replica without a log says zero.
            Copies::OnDisk { .. } => replica.on_disk >= self.replicated.max(1),
        });
        (server.synced_offset() >= Some(self.logged), having.count() as i64)
    }

    fn is_satisfied(self, server: &Server) -> bool {
        let (is_local, having) = self.count(server);
        match self.copies {
            Copies::Applied { replicas } => having >= replicas,
            Copies::OnDisk { local, replicas } => having >= replicas && (is_local || !local),
        }
    }

    fn answer(self, server: &Server, reply: &mut Writer) {
        let (is_local, having) = self.count(server);
        if let Copies::OnDisk { .. } = self.copies {
            reply.array(2);
            reply.integer(is_local.into());
        }
        reply.integer(having);
    }
}

impl Call<'_> {
    pub fn wait_for_copies(&mut self, copies: Copies, args: Args<'_>, timeout: Timeout) {
        // The offset can have gone back, if this server has followed another since.
        let replicated = self.client.replicated_offset.min(self.server.feed.replicas.offset());
        let wait = Wait { copies, replicated, logged: self.client.awaited_offset };
        if self.is_nested() || wait.is_satisfied(self.server) {
            return wait.answer(self.server, self.reply);
        }
        self.block_until(Wake::Always, args, 0..0, timeout, Writer::nil_array);
        self.server.replication.waits.insert(self.client.conn, wait);
        self.server.replication.wants_acknowledgements |= !self.server.pause.is_on();
    }
}

impl Server {
    /// Writes the reply of a client whose wait is ended early.
    pub(in crate::engine) fn answer_wait(&self, conn: ConnId, reply: &mut Writer) {
        match self.replication.waits.get(&conn) {
            Some(wait) => wait.answer(self, reply),
            None => reply.nil_array(),
        }
    }

    /// Ends the waits that are satisfied, and those that never can be.
    pub(in crate::engine) fn end_decided_waits(&mut self) {
        let decided = self.replication.waits.iter().filter_map(|(&conn, wait)| match wait.copies {
            Copies::OnDisk { local: true, .. } if !self.config.appendonly => {
                Some((conn, Some(NO_LOG)))
            }
            _ => wait.is_satisfied(self).then_some((conn, None)),
        });
        for (conn, error) in decided.collect::<Vec<_>>() {
            self.unblock(conn, error);
        }
    }

    /// Call when the log has reported progress.
    pub(in crate::engine) fn log_has_advanced(&mut self) {
        self.report_progress();
        self.end_decided_waits();
    }

    /// A blocked pop must not take from a replica's data.
    pub(super) fn unblock_for_demotion(&mut self) {
        let blocked = self.clients.others().filter(|session| session.client.is_blocked());
        for conn in blocked.map(|session| session.client.conn).collect::<Vec<_>>() {
            self.unblock(conn, Some(DEMOTED));
        }
    }
}

impl super::Replication {
    pub(in crate::engine) fn end_wait(&mut self, conn: ConnId) {
        self.waits.remove(&conn);
    }
}
