use std::collections::VecDeque;

use bytes::Bytes;
use fastrand::Rng;

use super::chunk::CHUNK_LEN;
use super::*;

type Model = VecDeque<Vec<u8>>;

fn default_limit() -> ListLimit {
    ListLimit::new(-2)
}

fn filled(len: usize) -> List {
    let mut list = List::empty(b"key");
    for number in 0..len {
        list.push(End::Back, Blob::Borrowed(format!("{number:032}").as_bytes()), default_limit());
    }
    list
}

fn chunk_count(list: &List) -> usize {
    list.0.object::<Chunked>().unwrap().locate(list.len() - 1) + 1
}

fn random_element(rng: &mut Rng, longest: usize) -> Vec<u8> {
    let longest = if rng.u8(..8) == 0 { longest } else { longest.min(40) };
    vec![rng.u8(..4); rng.usize(..=longest)]
}

fn grow(list: &mut List, model: &mut Model, rng: &mut Rng, element: Vec<u8>, limit: ListLimit) {
    let index = [0, model.len(), rng.usize(..=model.len())][rng.usize(..3)];
    if index < model.len() && rng.u8(..4) == 0 {
        list.set(index, Blob::Borrowed(&element), limit);
        model[index] = element;
    } else {
        list.insert(index, Blob::Borrowed(&element), limit);
        model.insert(index, element);
    }
}

fn shrink(list: &mut List, model: &mut Model, rng: &mut Rng, limit: ListLimit) {
    let end = if rng.bool() { End::Front } else { End::Back };
    let count = if rng.u8(..40) == 0 { rng.usize(..60) } else { 1 };
    if model.is_empty() || rng.u8(..4) > 0 {
        list.trim(end, count, limit);
        model.drain(end.range(count, model.len()));
        return;
    }
    let element = model[rng.usize(..model.len())].clone();
    let copies: Vec<_> = (0..model.len()).filter(|&at| model[at] == element).collect();
    let doomed = &copies[end.range(count, copies.len())];
    assert_eq!(list.remove(&element, end, count, limit), doomed.len());
    doomed.iter().rev().for_each(|&at| _ = model.remove(at));
}

fn compare(list: &List, model: &Model, range: Range<usize>) {
    let expected = model.range(range.clone()).map(Vec::as_slice);
    assert!(list.range(range.clone()).map(Blob::as_slice).eq(expected.clone()));
    assert!(list.range(range).rev().map(Blob::as_slice).eq(expected.rev()));
}

#[test]
fn behaves_like_a_deque_across_its_encodings() {
    let cases = [(-2, 2), (-2, 40), (-1, 600), (-2, 6000), (5, 40), (0, 3000), (128, 5000)];
    for (seed, (setting, longest)) in (0..).zip(cases) {
        let (mut rng, limit) = (Rng::with_seed(seed), ListLimit::new(setting));
        let (mut list, mut model) = (List::empty(b"key"), Model::new());
        let mut encodings = Vec::new();
        for grow_percent in [98, 60, 5, 5, 70, 0] {
            for _ in 0..4000 {
                if rng.u32(..100) < grow_percent {
                    let element = random_element(&mut rng, longest);
                    grow(&mut list, &mut model, &mut rng, element, limit);
                } else {
                    shrink(&mut list, &mut model, &mut rng, limit);
                }
                assert_eq!(list.len(), model.len());
                assert_eq!(list.peek(End::Front).as_deref(), model.front().map(Vec::as_slice));
                assert_eq!(list.peek(End::Back).as_deref(), model.back().map(Vec::as_slice));
                if let Some(index) = rng.choice(0..model.len()) {
                    assert_eq!(*list.get(index), model[index]);
                    compare(&list, &model, index..model.len().min(index + rng.usize(..8)));
                }
            }
            compare(&list, &model, 0..model.len());
            compare(&List(list.0.duplicate(b"copy")), &model, 0..model.len());
            encodings.push(list.0.encoding());
        }
        assert_eq!((encodings[0], encodings[5]), ("quicklist", "listpack"), "seed {seed}");
    }
}

#[test]
fn a_long_element_is_shared_rather_than_copied() {
    let long = Bytes::from(vec![b'x'; Blob::LONG]);
    let mut list = filled(3);
    list.push(End::Front, Blob::Shared(&long), default_limit());
    list.insert(2, Blob::Shared(&long), default_limit());
    list.set(4, Blob::Shared(&long), default_limit());
    for index in [0, 2, 4] {
        assert_eq!(list.get(index).as_ptr(), long.as_ptr());
    }
}

#[test]
fn edits_in_the_middle_leave_no_trail_of_small_chunks() {
    let (mut list, limit, filler) = (filled(1000), default_limit(), [b'x'; 32]);
    let assert_dense = |list: &List| assert!(chunk_count(list) <= list.len() * 34 * 3 / CHUNK_LEN);
    for index in (1..1000).rev() {
        (0..20).for_each(|_| list.insert(index, Blob::Borrowed(&filler), limit));
    }
    assert_dense(&list);
    assert_eq!(list.remove(&filler, End::Front, usize::MAX, limit), 999 * 20);
    assert_dense(&list);
    for element in [&[b'x'; Blob::LONG][..], &filler] {
        (0..1000).for_each(|index| list.set(index, Blob::Borrowed(element), limit));
    }
    assert_dense(&list);
}

#[test]
fn a_long_packed_list_is_seldom_copied_whichever_ends_are_used() {
    let limit = default_limit();
    for (len, alternate) in [(40, false), (200, false), (40, true), (200, true)] {
        let (mut list, mut copies) = (filled(len), 0);
        for turn in 0..1000 {
            let end = if alternate && turn % 2 == 0 { End::Back } else { End::Front };
            let place = list.peek(end).unwrap().as_ptr();
            list.push(end, Blob::Borrowed(&[b'x'; 32]), limit);
            let neighbour = if end == End::Front { 1 } else { len - 1 };
            copies += usize::from(list.get(neighbour).as_ptr() != place);
            list.trim(end.opposite(), 1, limit);
        }
        assert!(copies < 100, "{copies} copies of {len} elements");
    }
}

#[test]
fn a_short_queue_stays_in_one_small_block() {
    for end in [End::Front, End::Back] {
        let (mut list, limit) = (List::empty(b"key"), ListLimit::new(-2));
        for number in 0..200u8 {
            list.push(end, Blob::Borrowed(&[number; 32]), limit);
            list.trim(end.opposite(), list.len().saturating_sub(5), limit);
            let oldest = list.peek(end.opposite()).unwrap();
            assert_eq!(*oldest, [number.saturating_sub(4); 32]);
            assert!(list.0.footprint() < 2 * 5 * 32 + 64, "{}", list.0.footprint());
        }
    }
}
