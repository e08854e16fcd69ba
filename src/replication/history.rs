//! Which stream of writes the data comes from, and how far along it is. Two servers at the same
//! offset under the same id hold the same data.

use bytes::Bytes;

use super::{Backlog, Id, Position};
use crate::text::Blob;

pub struct History {
    pub id: Id,
    /// The id that the stream had before, and the offset up to which it had it.
    pub previous: Option<(Id, u64)>,
    pub offset: u64,
    /// Without one, writes are not counted, and nobody knows the id.
    pub backlog: Option<Backlog>,
}

impl History {
    /// A history that nothing can resume from.
    pub fn unknown(offset: u64) -> Self {
        Self { id: Id::random(), previous: None, offset, backlog: None }
    }

    pub fn starting_at(position: Position) -> Self {
        let Position { id, offset, .. } = position;
        Self { id, previous: None, offset, backlog: Some(Backlog::default()) }
    }

    /// Goes on under another id. What came so far is valid under both.
    pub fn branch(&mut self, id: Id) {
        self.previous = Some((std::mem::replace(&mut self.id, id), self.offset));
    }

    /// Adds to the stream, and returns the piece to send to replicas.
    pub fn add(&mut self, bytes: Blob<'_>) -> Bytes {
        self.offset += bytes.len() as u64;
        self.backlog.get_or_insert_default().add(bytes)
    }

    /// What a replica at `offset` under `id` lacks, if all of it is still there.
    pub fn since(&self, id: Id, offset: u64) -> Option<Vec<Bytes>> {
        let is_shared =
            id == self.id || self.previous.is_some_and(|(old, end)| id == old && offset <= end);
        let lacking = self.offset.checked_sub(offset).filter(|_| is_shared)?;
        self.backlog.as_ref()?.last(lacking as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_id_holds_only_up_to_the_branch() {
        let (old, new) = (Id::random(), Id::random());
        let mut history = History::starting_at(Position { id: old, offset: 10, db: 0 });
        history.add(Blob::Borrowed(b"abc"));
        history.branch(new);
        history.add(Blob::Borrowed(b"de"));
        let since = |id, offset| history.since(id, offset).map(|pieces| pieces.concat());
        assert_eq!(since(old, 12).unwrap(), b"cde");
        assert_eq!(since(old, 13).unwrap(), b"de");
        assert_eq!(since(new, 15).unwrap(), b"");
        for (id, offset) in [(old, 9), (old, 14), (new, 16), (Id::random(), 12)] {
            assert_eq!(since(id, offset), None);
        }
    }
}
