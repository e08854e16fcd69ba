//! How a command reaches the fields that it names.
//!
//! Opening a hash removes those of the named fields that are due, and no others. So a command sees
//! no expired field, and its cost does not depend on how many have expired.

use crate::commands::prelude::*;
use crate::keyspace::{Guard, Keyspace};
use crate::sys::clock::UnixMillis;
use crate::types::{Hash, Key, Lookahead};

pub type HashGuard<'a> = Guard<'a, Hash>;

/// The arguments that name fields of the hash at argument 1.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub args: Args<'a>,
    pub start: usize,
    pub count: usize,
    /// The arguments per field: 2 where each is followed by a value.
    pub step: usize,
}

impl<'a> Fields<'a> {
    /// The field that follows the key.
    #[inline]
    pub fn one(args: Args<'a>) -> Self {
        Self { args, start: 2, count: 1, step: 1 }
    }

    /// All arguments from `start` on.
    #[inline]
    pub fn from(args: Args<'a>, start: usize, step: usize) -> Self {
        Self { args, start, count: (args.len() - start) / step, step }
    }

    /// Opens the hash only to read it. Due fields may stay, so use [`Hash::get_live`].
    #[inline(always)]
    pub fn read(self, db: &'a mut Keyspace) -> Result<Option<HashGuard<'a>>> {
        let mut hash = db.read_mut::<Hash>(self.args.key(1))?;
        if let Some(hash) = hash.as_mut().filter(|hash| !hash.keeps_due()) {
            self.remove_due(hash);
        }
        Ok(hash)
    }

    #[inline(always)]
    pub fn write(self, db: &'a mut Keyspace) -> Result<Option<HashGuard<'a>>> {
        let mut hash = db.write(self.args.key(1))?;
        if let Some(hash) = &mut hash {
            self.remove_due(hash);
        }
        Ok(hash)
    }

    #[inline(always)]
    pub fn write_or_create(self, db: &'a mut Keyspace) -> Result<HashGuard<'a>> {
        let mut hash = db.write_or_create(self.args.key(1))?;
        self.remove_due(&mut hash);
        Ok(hash)
    }

    #[inline(always)]
    fn remove_due(self, hash: &mut HashGuard<'_>) {
        if hash.may_have_due(hash.now()) {
            self.expire(hash, hash.now());
        }
    }

    #[cold]
    fn expire(self, hash: &mut HashGuard<'_>, now: UnixMillis) {
        hash.expire_members(|hash, expired| {
            self.each(hash, |hash, name, _| {
                if hash.expire_field(name, now) {
                    expired(name.bytes);
                }
            });
        });
    }

    /// Where each field's name is among the arguments.
    pub fn indexes(self) -> impl ExactSizeIterator<Item = usize> + Clone {
        (0..self.count).map(move |field| self.start + field * self.step)
    }

    pub fn names(self) -> impl ExactSizeIterator<Item = &'a [u8]> + Clone {
        self.indexes().map(move |index| self.args.get(index))
    }

    /// Calls `visit` with each field's name and the index of its argument.
    #[inline]
    pub fn each(self, hash: &mut Hash, mut visit: impl FnMut(&mut Hash, Key<'a>, usize)) {
        if self.count == 1 {
            // The network core has hashed a lone field, and the worker has prefetched it.
            return visit(hash, self.args.key(self.start), self.start);
        }
        let mut names = Lookahead::new(self.names());
        for index in self.indexes() {
            if let Some(name) = names.next(|name, step| hash.prefetch(name, step)) {
                visit(hash, name, index);
            }
        }
    }

    /// As [`Fields::each`], and returns for how many fields `visit` was true.
    #[inline]
    pub fn count_where(
        self,
        hash: &mut Hash,
        mut visit: impl FnMut(&mut Hash, Key<'a>, usize) -> bool,
    ) -> usize {
        let mut count = 0;
        self.each(hash, |hash, name, index| count += usize::from(visit(hash, name, index)));
        count
    }
}

/// The error of a command that checks its key's type before its arguments, as Redis's commands
/// with a FIELDS block do.
#[cold]
pub fn wrong_type_or(db: &mut Keyspace, args: Args<'_>, error: Error) -> Error {
    if db.write::<Hash>(args.key(1)).is_err() { Error::WRONG_TYPE } else { error }
}
