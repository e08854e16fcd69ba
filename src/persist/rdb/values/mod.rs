//! Values, with a file for each type. Each file chooses a layout for a value, writes the layouts
//! that it may choose, and reads all of the type's layouts.

mod hash;
mod list;
mod set;
mod sorted_set;
mod stream;
mod string;

use std::io;

use bytemuck::TransparentWrapper;

use super::elements::Elements;
use super::error::Result;
use super::format::{Layout, Version};
use super::input::Input;
use super::listpack;
use super::output::Output;
use crate::config::Config;
use crate::sys::clock::UnixMillis;
use crate::types::{Entry, Hash, Kind, List, Set, SortedSet, Str, Stream, Value};

#[inline]
pub fn kind_of(layout: Layout) -> Kind {
    match layout {
        Layout::String => Kind::String,
        Layout::List | Layout::ListZiplist | Layout::ListOfZiplists | Layout::ListOfListpacks => {
            Kind::List
        }
        Layout::Set | Layout::SetIntegers | Layout::SetListpack => Kind::Set,
        Layout::SortedSet
        | Layout::SortedSetText
        | Layout::SortedSetZiplist
        | Layout::SortedSetListpack => Kind::SortedSet,
        Layout::Hash
        | Layout::HashZipmap
        | Layout::HashZiplist
        | Layout::HashListpack
        | Layout::TimedHash
        | Layout::TimedHashListpack
        | Layout::TimedHashDraftOrValkey
        | Layout::TimedHashListpackDraft => Kind::Hash,
        Layout::Stream
        | Layout::StreamOriginal
        | Layout::StreamWithCounters
        | Layout::StreamWithProducers
        | Layout::StreamWithReleases => Kind::Stream,
    }
}

/// The layout in which to write the entry's value. What is packed here is packed there too.
#[inline]
pub fn layout_of(entry: &Entry) -> Layout {
    match entry.kind() {
        Kind::String => Layout::String,
        Kind::List => Layout::ListOfListpacks,
        Kind::Set => set::layout_of(Set::wrap_ref(entry)),
        Kind::SortedSet => sorted_set::layout_of(SortedSet::wrap_ref(entry)),
        Kind::Hash => hash::layout_of(Hash::wrap_ref(entry)),
        Kind::Stream => Layout::Stream,
    }
}

/// The same for a reader that knows only Valkey's layout for fields with deadlines.
#[inline]
pub fn valkey_layout_of(entry: &Entry) -> Layout {
    match layout_of(entry) {
        Layout::TimedHash | Layout::TimedHashListpack => Layout::TimedHashDraftOrValkey,
        shared => shared,
    }
}

pub fn has_field_deadlines(entry: &Entry) -> bool {
    entry.view().is_some_and(hash::has_deadlines)
}

/// The output, with the buffer that packed values are built in.
pub struct Encoder<'a> {
    pub out: Output<'a>,
    listpack: listpack::Builder,
    bytes: Vec<u8>,
}

impl<'a> Encoder<'a> {
    pub fn new(sink: &'a mut dyn io::Write, compress: bool) -> Self {
        Self { out: Output::new(sink, compress), listpack: Default::default(), bytes: Vec::new() }
    }

    /// `layout` is the one that [`layout_of`] gives for the entry.
    #[inline]
    pub fn value(&mut self, entry: &Entry, layout: Layout) -> io::Result<()> {
        match entry.kind() {
            Kind::String => self.out.string(Str::wrap_ref(entry).bytes()),
            Kind::List => list::write(self, List::wrap_ref(entry)),
            Kind::Set => set::write(self, Set::wrap_ref(entry), layout),
            Kind::SortedSet => sorted_set::write(self, SortedSet::wrap_ref(entry), layout),
            Kind::Hash => hash::write(self, Hash::wrap_ref(entry), layout),
            Kind::Stream => stream::write(self, Stream::wrap_ref(entry)),
        }
    }
}

pub enum Decoded {
    Value(Entry),
    /// A collection that was stored with nothing in it.
    Empty,
    /// A hash whose fields were all due.
    Expired,
}

impl Decoded {
    fn of(collection: impl Value) -> Self {
        if collection.is_spent() { Self::Empty } else { Self::Value(collection.into_entry()) }
    }
}

/// The input, with the buffers that one value after another is decoded in.
pub struct Decoder<'a> {
    pub input: Input<'a>,
    pub version: Version,
    config: &'a Config,
    pub expired_before: Option<UnixMillis>,
    bytes: Vec<u8>,
    elements: Elements,
    /// One for each member of a sorted set, or field of a hash with deadlines, in `elements`.
    scores: Vec<f64>,
    deadlines: Vec<Option<UnixMillis>>,
}

impl<'a> Decoder<'a> {
    pub fn new(input: Input<'a>, config: &'a Config, expired_before: Option<UnixMillis>) -> Self {
        let (bytes, elements, scores, deadlines) = Default::default();
        let version = Version::SHARED;
        Self { input, version, config, expired_before, bytes, elements, scores, deadlines }
    }

    /// Whether something with this deadline is to be dropped.
    #[inline]
    pub fn is_due(&self, deadline: Option<UnixMillis>) -> bool {
        deadline.zip(self.expired_before).is_some_and(|(deadline, now)| deadline < now)
    }

    #[inline]
    pub fn value(
        &mut self,
        layout: Layout,
        key: &[u8],
        deadline: Option<UnixMillis>,
    ) -> Result<Decoded> {
        let mut decoded = match kind_of(layout) {
            Kind::String => return string::read(self, key, deadline).map(Decoded::Value),
            Kind::List => Decoded::of(list::read(self, layout, key)?),
            Kind::Set => Decoded::of(set::read(self, layout, key)?),
            Kind::SortedSet => Decoded::of(sorted_set::read(self, layout, key)?),
            Kind::Hash => hash::read(self, layout, key)?,
            Kind::Stream => Decoded::of(stream::read(self, layout, key)?),
        };
        if let Decoded::Value(entry) = &mut decoded {
            entry.set_deadline(deadline);
        }
        Ok(decoded)
    }

    /// Reads a string that holds a packed collection, and makes `elements` its elements.
    #[inline]
    fn unpack(&mut self, decode: fn(&[u8], &mut Elements) -> Result<()>) -> Result<()> {
        self.input.string(&mut self.bytes)?;
        self.elements.clear();
        decode(&self.bytes, &mut self.elements)
    }

    /// Reads a count and so many items, each with `read_item`. Calls `store` whenever a batch of
    /// them is in `elements`, and after the last.
    fn in_batches(
        &mut self,
        mut read_item: impl FnMut(&mut Self) -> Result<()>,
        mut store: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut left = self.input.length()?;
        while left > 0 {
            self.elements.clear();
            while left > 0 && !self.elements.is_full_batch() {
                read_item(self)?;
                left -= 1;
            }
            store(self)?;
        }
        Ok(())
    }

    #[inline]
    fn read_element(&mut self) -> Result<()> {
        self.elements.read(&mut self.input)
    }
}
