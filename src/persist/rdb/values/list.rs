//! Lists. They are written as a count of nodes, each a listpack or one long element.

use std::io;

use super::{Decoder, Encoder};
use crate::persist::rdb::error::{Cause, Result};
use crate::persist::rdb::format::Layout;
use crate::persist::rdb::legacy::decode_ziplist;
use crate::persist::rdb::listpack::{self, Builder, LONG_ELEMENT};
use crate::text::Blob;
use crate::types::{End, List, ListLimit, Value};

const PLAIN_NODE: u64 = 1;
const PACKED_NODE: u64 = 2;
/// Redis keeps the nodes as they come, and by default makes its own no bigger than this.
const NODE_SIZE: usize = 8192;

/// The number of elements in each node. A long element has a node to itself.
fn node_lengths(list: &List) -> impl Iterator<Item = usize> {
    let size = |element: Blob<'_>| match element.len() {
        len @ ..64 => len + 2,
        len => len + Builder::OVERHEAD,
    };
    let mut sizes = list.iter().map(size).peekable();
    std::iter::from_fn(move || {
        let (mut total, mut count) = (Builder::OVERHEAD + sizes.next()?, 1);
        while let Some(size) = sizes.next_if(|size| total + size <= NODE_SIZE) {
            (total, count) = (total + size, count + 1);
        }
        Some(count)
    })
}

pub fn write(encoder: &mut Encoder<'_>, list: &List) -> io::Result<()> {
    let Encoder { out, listpack, .. } = encoder;
    out.length(node_lengths(list).count());
    let mut start = 0;
    for count in node_lengths(list) {
        let first = list.get(start);
        if first.len() >= LONG_ELEMENT {
            out.length(PLAIN_NODE as usize);
            out.string(&first)?;
        } else {
            out.length(PACKED_NODE as usize);
            listpack.start();
            list.range(start..start + count).for_each(|element| listpack.push(&element));
            listpack.finish(out)?;
        }
        start += count;
    }
    Ok(())
}

pub fn read(decoder: &mut Decoder<'_>, layout: Layout, key: &[u8]) -> Result<List> {
    let mut list = List::empty(key);
    let limit = ListLimit::new(decoder.config.list_max_listpack_size.into());
    let mut store = |decoder: &mut Decoder<'_>| {
        let elements = decoder.elements.iter();
        if !list.fill_packed(elements.clone(), limit) {
            elements.for_each(|element| list.push(End::Back, Blob::Borrowed(element), limit));
        }
        Ok(())
    };
    match layout {
        Layout::List => decoder.in_batches(Decoder::read_element, store)?,
        Layout::ListZiplist => {
            decoder.unpack(decode_ziplist)?;
            store(decoder)?;
        }
        _ => {
            for _ in 0..decoder.input.length()? {
                read_node(decoder, layout)?;
                store(decoder)?;
            }
        }
    }
    Ok(list)
}

fn read_node(decoder: &mut Decoder<'_>, layout: Layout) -> Result<()> {
    if layout == Layout::ListOfZiplists {
        return decoder.unpack(decode_ziplist);
    }
    match decoder.input.length()? {
        PACKED_NODE => decoder.unpack(listpack::decode),
        PLAIN_NODE => {
            decoder.elements.clear();
            decoder.read_element()
        }
        _ => Err(Cause::Damaged("an unknown kind of list node")),
    }
}
