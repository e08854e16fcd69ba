//! Hashes: fields with a value each, and perhaps a deadline.
//!
//! A small hash is [`Flat`] in its entry. The first deadline moves those same bytes into a box,
//! where active expiry can reach them. Past the [`Limits`] it becomes a dictionary, for good.
//!
//! Like a dictionary, a hash hides nothing: a field that is due stays in sight until
//! [`Hash::expire_field`] or [`Hash::expire_some`] removes it.

mod boxed;
mod flat;
#[cfg(test)]
mod tests;

use boxed::{Big, Timed};
use bytemuck::TransparentWrapper;
use flat::{Flat, Records, record_size};

use super::table::Prefetch;
use super::{Dictionary, Entry, Key, Kind, Str, Value};
use crate::config::Config;
use crate::sys::clock::UnixMillis;
use crate::text::Blob;

#[derive(TransparentWrapper)]
#[repr(transparent)]
pub struct Hash(Entry);

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: &'a [u8],
    pub value: Blob<'a>,
    pub deadline: Option<UnixMillis>,
}

impl Field<'_> {
    /// Whether the time is past the field's deadline.
    #[inline]
    pub fn is_due(&self, now: UnixMillis) -> bool {
        self.deadline.is_some_and(|deadline| deadline < now)
    }
}

/// How big a hash may be and stay packed.
#[derive(Clone, Copy)]
pub struct Limits {
    pub fields: usize,
    /// Of a name or a value.
    pub length: usize,
}

impl Limits {
    #[inline]
    pub fn of(config: &Config) -> Self {
        Self { fields: config.hash_max_listpack_entries, length: config.hash_max_listpack_value }
    }
}

/// Where the fields are, for those who pick from them at random.
pub enum Form<'a> {
    Flat(Records<'a>),
    Big(&'a Dictionary),
}

impl Hash {
    #[inline(always)]
    pub fn form(&self) -> Form<'_> {
        if let Some(big) = self.0.object::<Big>() {
            return Form::Big(&big.fields);
        }
        let timed = self.0.object::<Timed>();
        Form::Flat(timed.map_or(Flat::wrap_ref(&self.0), |timed| &timed.flat).records())
    }

    /// The fields of a small hash, made ready for one of them to get `deadline`.
    #[inline]
    fn flat_mut(&mut self, deadline: Option<UnixMillis>) -> &mut Flat {
        if self.0.any_object().is_none() {
            if deadline.is_none() {
                return Flat::wrap_mut(&mut self.0);
            }
            self.0.set_object(Timed::new(Flat::wrap_ref(&self.0)));
        }
        let timed = self.0.object_mut::<Timed>().expect("a small hash");
        timed.earliest = timed.earliest.min(deadline.unwrap_or(UnixMillis::NEVER));
        &mut timed.flat
    }

    /// The big form, which a small hash takes first.
    #[inline]
    fn big_mut(&mut self) -> &mut Big {
        if self.0.object::<Big>().is_none() {
            self.grow();
        }
        self.0.object_mut().expect("a big hash")
    }

    #[cold]
    fn grow(&mut self) {
        self.0.set_object(Big::of(self.iter()));
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self.form() {
            Form::Flat(records) => records.len(),
            Form::Big(fields) => fields.len(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(&self, name: Key<'_>) -> Option<Field<'_>> {
        match self.form() {
            Form::Flat(records) => records.find(name).map(|(_, field)| field),
            Form::Big(fields) => fields.get(name).map(Field::of_entry),
        }
    }

    /// The field, unless it is due.
    #[inline(always)]
    pub fn get_live(&self, name: Key<'_>, now: UnixMillis) -> Option<Field<'_>> {
        self.get(name).filter(|field| !field.is_due(now))
    }

    #[inline]
    pub fn prefetch(&self, name: u64, step: Prefetch) {
        if let Some(object) = self.0.any_object() {
            object.prefetch(name, step);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Field<'_>> {
        let (flat, big) = match self.form() {
            Form::Flat(records) => (Some(records.iter()), None),
            Form::Big(fields) => (None, Some(fields.iter().map(Field::of_entry))),
        };
        flat.into_iter().flatten().chain(big.into_iter().flatten())
    }

    /// As [`Table::scan`](super::table::Table::scan). A small hash is visited whole.
    pub fn scan<'a>(&'a self, cursor: u64, count: usize, mut visit: impl FnMut(Field<'a>)) -> u64 {
        match self.form() {
            Form::Flat(records) => {
                records.iter().for_each(visit);
                0
            }
            Form::Big(fields) => fields.scan(cursor, count, |entry| visit(Field::of_entry(entry))),
        }
    }

    /// Gives a field a value and a deadline or none. Returns whether the field is new.
    #[inline]
    pub fn insert(
        &mut self,
        name: Key<'_>,
        value: Blob<'_>,
        deadline: Option<UnixMillis>,
        limits: Limits,
    ) -> bool {
        let field = Field { name: name.bytes, value, deadline };
        if let Form::Flat(records) = self.form()
            && field.name.len().max(value.len()) <= limits.length
            && records.has_room_for(record_size(field))
        {
            if let Some((index, _)) = records.find(name) {
                self.flat_mut(deadline).replace(index, field);
                return false;
            }
            if records.len() < limits.fields {
                self.flat_mut(deadline).push(name, field);
                return true;
            }
        }
        let big = self.big_mut();
        let Some((position, old)) = big.fields.find(name) else {
            big.push(name, field);
            return true;
        };
        if old.deadline() != deadline {
            big.set_deadline(position, deadline);
        }
        Str::wrap_mut(big.fields.at_mut(position)).set(value);
        false
    }

    /// Gives a new, empty hash all of `fields` at once, if they have no deadlines and it can hold
    /// them packed, and returns whether it did. Their names are not checked for repeats.
    pub fn fill_packed<'a>(
        &mut self,
        fields: impl Iterator<Item = Field<'a>> + Clone,
        limits: Limits,
    ) -> bool {
        let (Form::Flat(records), None) = (self.form(), self.0.any_object()) else { return false };
        let (mut count, mut bytes) = (0, 0);
        let fits = records.len() == 0
            && fields.clone().all(|field| {
                (count, bytes) = (count + 1, bytes + record_size(field));
                field.deadline.is_none() && field.name.len().max(field.value.len()) <= limits.length
            })
            && count <= limits.fields
            && records.has_room_for(bytes);
        if fits {
            self.flat_mut(None).fill(fields, count, bytes);
        }
        fits
    }

    /// Gives a field, if it exists, a deadline or none.
    pub fn set_deadline(&mut self, name: Key<'_>, deadline: Option<UnixMillis>) {
        if let Form::Flat(records) = self.form() {
            let Some((index, _)) = records.find(name) else { return };
            if records.has_room_for(size_of::<UnixMillis>()) {
                return self.flat_mut(deadline).set_deadline(index, deadline);
            }
        }
        let big = self.big_mut();
        if let Some((position, _)) = big.fields.find(name) {
            big.set_deadline(position, deadline);
        }
    }

    /// Returns whether the field existed.
    #[inline]
    pub fn remove(&mut self, name: Key<'_>) -> bool {
        match self.form() {
            Form::Flat(records) => {
                let Some((index, _)) = records.find(name) else { return false };
                self.flat_mut(None).remove(index);
            }
            Form::Big(fields) => {
                let Some((position, _)) = fields.find(name) else { return false };
                self.big_mut().fields.remove_at(position);
            }
        }
        true
    }

    /// If this is false, no field is due.
    #[inline]
    pub fn may_have_due(&self, now: UnixMillis) -> bool {
        let earliest = self.0.any_object().and_then(|object| object.member_deadline());
        earliest.is_some_and(|earliest| earliest < now)
    }

    /// If this is true, every field is due.
    pub fn is_all_due(&self, now: UnixMillis) -> bool {
        match self.0.object::<Big>() {
            Some(big) => big.is_all_due(now),
            None => self.iter().all(|field| field.is_due(now)),
        }
    }

    /// Removes the field if it is due, and returns whether it was.
    pub fn expire_field(&mut self, name: Key<'_>, now: UnixMillis) -> bool {
        self.get(name).is_some_and(|field| field.is_due(now)) && self.remove(name)
    }

    /// Removes as many due fields as a short, bounded time allows, showing `expired` their names.
    pub fn expire_some(&mut self, now: UnixMillis, expired: &mut dyn FnMut(&[u8])) {
        if let Some(object) = self.0.any_object_mut() {
            object.expire_members(now, expired);
        }
    }
}

impl Value for Hash {
    const KIND: Kind = Kind::Hash;

    fn empty(key: &[u8]) -> Self {
        Self(Flat::empty(key).0)
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.is_empty()
    }
}
