//! Chooses one thread's requests: a random mix of templates, or a fill that visits every key once.

use std::ops::Range;

use crate::options::{Options, Shard};
use crate::template::{BadTemplate, Number, Template};

pub struct Workload {
    templates: Vec<Template>,
    keys: u64,
    random: fastrand::Rng,
    /// The keys that a fill has yet to visit.
    unfilled: Option<Range<u64>>,
}

impl Workload {
    pub fn new(
        commands: &[String],
        fill: bool,
        options: &Options,
        shard: &Shard,
    ) -> Result<Self, BadTemplate> {
        let parse = |text: &String| Template::parse(text, options.size as usize);
        Ok(Self {
            templates: commands.iter().map(parse).collect::<Result<_, _>>()?,
            keys: options.keys,
            random: fastrand::Rng::with_seed(options.seed ^ (shard.index << 32)),
            unfilled: fill.then(|| shard.part_of(options.keys)),
        })
    }

    /// Appends whole templates to `out` until there are `wanted` requests or the fill is done, and
    /// returns how many there are.
    pub fn append(&mut self, wanted: u64, out: &mut Vec<u8>) -> u64 {
        let mut requests = 0;
        while requests < wanted {
            let (templates, fill_key) = match self.unfilled.as_mut().map(Range::next) {
                Some(None) => break,
                Some(key) => (&self.templates[..], key),
                None => {
                    let pick = self.random.usize(..self.templates.len());
                    (&self.templates[pick..=pick], None)
                }
            };
            for template in templates {
                requests += template.render(out, |number, previous| match number {
                    Number::Key => fill_key.unwrap_or_else(|| self.random.u64(..self.keys)),
                    Number::Between(range) => self.random.u64(range.clone()),
                    Number::Same => previous,
                });
            }
        }
        requests
    }

    pub fn is_partly_filled(&self) -> bool {
        self.unfilled.as_ref().is_some_and(|keys| !keys.is_empty())
    }
}
