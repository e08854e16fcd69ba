//! The patterns of BY and GET, which lead from an element to a string or a hash field.

use arrayvec::ArrayVec;
use memchr::{memchr, memmem};

use super::texts::Texts;
use crate::commands::prelude::*;
use crate::keyspace::Keyspace;
use crate::text::Blob;
use crate::types::{Hash, Key, Lookahead, Str};

/// How many key names are spelled out at a time.
const BATCH: usize = 16;

#[derive(Clone, Copy)]
pub enum Pattern<'a> {
    /// `#`
    Element,
    /// `prefix*suffix`, or `prefix*suffix->field`.
    Key { prefix: &'a [u8], suffix: &'a [u8], field: Option<Key<'a>> },
    /// Any other text, which finds nothing.
    Nothing,
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let Some(star) = memchr(b'*', text) else {
            return if text == b"#" { Self::Element } else { Self::Nothing };
        };
        let (prefix, rest) = (&text[..star], &text[star + 1..]);
        // An arrow with no field after it is part of the key's name.
        match memmem::find(rest, b"->").map(|arrow| (&rest[..arrow], &rest[arrow + 2..])) {
            Some((suffix, field @ [_, ..])) => {
                Self::Key { prefix, suffix, field: Some(Key::new(field)) }
            }
            _ => Self::Key { prefix, suffix: rest, field: None },
        }
    }
}

/// Shows `visit`, in order, what each pattern finds for its element. A key of the wrong type counts
/// as missing.
pub fn look_up<'a>(
    db: &mut Keyspace,
    mut requests: impl Iterator<Item = (&'a Pattern<'a>, &'a [u8])>,
    mut visit: impl FnMut(Option<Blob<'_>>) -> Result<()>,
) -> Result<()> {
    let mut names = Texts::default();
    loop {
        let batch: ArrayVec<_, BATCH> = requests.by_ref().take(BATCH).collect();
        if batch.is_empty() {
            return Ok(());
        }
        names.clear();
        for (pattern, element) in &batch {
            if let Pattern::Key { prefix, suffix, .. } = pattern {
                names.push(&[prefix, element, suffix]);
            }
        }
        let mut keys = Lookahead::new(names.iter());
        for (pattern, element) in batch {
            visit(match *pattern {
                Pattern::Element => Some(Blob::Borrowed(element)),
                Pattern::Nothing => None,
                Pattern::Key { field, .. } => {
                    let key = keys.next(|hash, step| db.prefetch(hash, step));
                    read(db, key.expect("a name for each such pattern"), field)
                }
            })?;
        }
    }
}

fn read<'a>(db: &'a mut Keyspace, key: Key<'a>, field: Option<Key<'_>>) -> Option<Blob<'a>> {
    let now = db.now();
    let entry = db.read_entry(key)?;
    match field {
        Some(name) => {
            let field = entry.view::<Hash>()?.get(name)?;
            (!field.is_due(now)).then_some(field.value)
        }
        None => entry.view().map(Str::blob),
    }
}
