use std::sync::Arc;

use super::*;

struct Witness(Arc<()>);

impl Object for Witness {
    fn encoding(&self) -> &'static str {
        "witness"
    }

    fn footprint(&self) -> usize {
        0
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(Self(self.0.clone()))
    }
}

fn random_bytes(rng: &mut fastrand::Rng) -> Vec<u8> {
    let limit = rng.choice([4, 40, 200, 1500, 9000]).unwrap();
    (0..rng.usize(..limit)).map(|_| rng.u8(..)).collect()
}

#[test]
fn every_part_survives_changes_to_the_others() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut key, mut payload, mut deadline) = (b"key".to_vec(), Vec::new(), None);
    let (mut access, mut marked) = (0, false);
    let mut entry = Entry::new(&key, Kind::List, &payload, deadline);
    for _ in 0..5000 {
        match rng.u8(..8) {
            0 => {
                key = random_bytes(&mut rng);
                entry.rename(&key);
            }
            1 => {
                deadline = rng.bool().then(|| UnixMillis(rng.i64(..)));
                entry.set_deadline(deadline);
            }
            2 => {
                (access, marked) = (rng.u32(..=ACCESS), rng.bool());
                entry.set_access(access);
                entry.set_marked(marked);
            }
            3 => {
                payload = random_bytes(&mut rng);
                entry.set_payload(&payload);
            }
            _ => {
                let start = rng.usize(..=payload.len());
                let range = start..rng.usize(start..=payload.len().min(start + 30));
                let bytes: Vec<u8> = (0..rng.u8(..30)).collect();
                entry.splice(range.clone(), bytes.len()).copy_from_slice(&bytes);
                payload.splice(range, bytes);
            }
        }
        assert_eq!((entry.key(), entry.payload()), (&key[..], &payload[..]));
        assert_eq!((entry.kind(), entry.deadline()), (Kind::List, deadline));
        assert_eq!((entry.access(), entry.is_marked()), (access, marked));
    }
}

#[test]
fn an_object_is_moved_or_dropped_exactly_once() {
    let alive = Arc::new(());
    let mut entry = Entry::boxed(b"key", Kind::Set, Witness(alive.clone()), None);
    entry.set_deadline(Some(UnixMillis(5)));
    entry.rename(&[b'k'; 300]);
    assert!(entry.object::<Witness>().is_some() && entry.payload().is_empty());
    assert_eq!(Arc::strong_count(&alive), 2);

    let copy = entry.duplicate(b"copy");
    assert_eq!(Arc::strong_count(&alive), 3);
    entry.set_payload(b"exactly 16 bytes");
    assert!(entry.any_object().is_none());
    drop(copy);
    assert_eq!(Arc::strong_count(&alive), 1);
}

#[test]
fn a_short_key_and_value_cost_six_bytes_more() {
    assert_eq!(Entry::new(&[0; 14], Kind::String, &[0; 32], None).footprint(), 52);
}
