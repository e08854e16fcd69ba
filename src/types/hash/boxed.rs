//! The two boxed forms of a hash. Only these can have deadlines on their fields, since active
//! expiry reaches members through [`Object`].

use bytemuck::TransparentWrapper;

use super::Field;
use super::flat::Flat;
use crate::sys::clock::UnixMillis;
use crate::types::table::{Item, Position, Prefetch};
use crate::types::{Dictionary, Entry, Key, Object, Str, Value};

/// The buckets that one step of expiry visits, which hold up to some two hundred fields.
const EXPIRY_STEP: usize = 32;
/// The fields from which the size of the rest is estimated.
const SIZE_SAMPLE: usize = 32;

/// A small hash in which a field has, or once had, a deadline.
pub struct Timed {
    pub flat: Flat,
    /// No deadline is earlier.
    pub earliest: UnixMillis,
}

impl Timed {
    pub fn new(flat: &Flat) -> Self {
        let mut copy = Flat::empty(b"");
        copy.0.set_payload(flat.0.payload());
        Self { flat: copy, earliest: UnixMillis::NEVER }
    }
}

impl Object for Timed {
    fn encoding(&self) -> &'static str {
        "listpackex"
    }

    fn footprint(&self) -> usize {
        size_of::<Self>() + self.flat.0.footprint()
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(Self { earliest: self.earliest, ..Self::new(&self.flat) })
    }

    fn relocate_some(&mut self, _cursor: usize) -> Option<usize> {
        self.flat.0.relocate();
        None
    }

    fn prefetch(&self, _member: u64, step: Prefetch) {
        if step == Prefetch::Item {
            self.flat.0.prefetch();
        }
    }

    fn member_deadline(&self) -> Option<UnixMillis> {
        Some(self.earliest)
    }

    fn expire_members(&mut self, now: UnixMillis, expired: &mut dyn FnMut(&[u8])) -> bool {
        let due = self.flat.records().iter().filter(|field| field.is_due(now));
        due.for_each(|field| expired(field.name));
        self.flat.retain(|field| !field.is_due(now));
        let left = self.flat.records();
        let deadlines = left.iter().filter_map(|field| field.deadline);
        self.earliest = deadlines.min().unwrap_or(UnixMillis::NEVER);
        left.len() == 0
    }
}

/// A big hash. Each field is an entry that holds a string.
#[derive(Default)]
pub struct Big {
    pub fields: Dictionary,
    /// No deadline is later.
    latest: UnixMillis,
}

impl<'a> Field<'a> {
    /// Reads an entry of a big hash.
    #[inline]
    pub fn of_entry(entry: &'a Entry) -> Self {
        Self { name: entry.key(), value: Str::wrap_ref(entry).blob(), deadline: entry.deadline() }
    }
}

impl Big {
    pub fn of<'a>(fields: impl Iterator<Item = Field<'a>>) -> Self {
        let mut big = Self::default();
        fields.for_each(|field| big.push(Key::new(field.name), field));
        big
    }

    /// Adds a field that is not here.
    #[inline]
    pub fn push(&mut self, name: Key<'_>, field: Field<'_>) {
        let string = Str::new(field.name, field.value, field.deadline);
        self.fields.insert_new(name.hash, string.into_entry());
        self.latest = self.latest.max(field.deadline.unwrap_or_default());
    }

    pub fn set_deadline(&mut self, position: Position, deadline: Option<UnixMillis>) {
        self.fields.set_deadline(position, deadline);
        self.latest = self.latest.max(deadline.unwrap_or_default());
    }

    pub fn is_all_due(&self, now: UnixMillis) -> bool {
        self.fields.volatile() == self.fields.len() && self.latest < now
    }
}

impl Object for Big {
    fn encoding(&self) -> &'static str {
        "hashtable"
    }

    fn footprint(&self) -> usize {
        let sampled: usize = self.fields.iter().take(SIZE_SAMPLE).map(Entry::footprint).sum();
        let fields = sampled * self.fields.len() / self.fields.len().clamp(1, SIZE_SAMPLE);
        size_of::<Self>() + self.fields.footprint() + fields
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(Self::of(self.fields.iter().map(Field::of_entry)))
    }

    fn drop_cost(&self) -> usize {
        self.fields.len()
    }

    fn relocate_some(&mut self, cursor: usize) -> Option<usize> {
        self.fields.relocate_some(cursor, |field| {
            // A long string takes one step.
            field.any_object_mut().and_then(|long| long.relocate_some(0));
        })
    }

    fn prefetch(&self, member: u64, step: Prefetch) {
        self.fields.prefetch(member, step);
    }

    fn member_deadline(&self) -> Option<UnixMillis> {
        (self.fields.volatile() > 0).then(|| self.fields.earliest_deadline())
    }

    fn expire_members(&mut self, now: UnixMillis, expired: &mut dyn FnMut(&[u8])) -> bool {
        for _ in 0..EXPIRY_STEP {
            if !self
                .fields
                .visit_due(now, |fields, position| expired(fields.remove_at(position).key()))
            {
                break;
            }
        }
        self.fields.is_empty()
    }
}
