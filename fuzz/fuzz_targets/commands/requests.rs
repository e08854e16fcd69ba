//! Turns the fuzzer's bytes into requests. Each follows its command's `usage`, so that most get
//! past the syntax checks, and some are then spoiled.

use std::sync::LazyLock;

use ringkv::engine::Registered;

use crate::REGISTRY;

pub type Words = Vec<Vec<u8>>;

const FAMILIES: &str =
    "bitmap generic geo hash hyperloglog list set sorted-set stream string transactions";
const ALSO: &str = "select swapdb flushdb hello memory|usage";
/// These dial out, wait for others, or are slow.
const NEVER: &str = "migrate wait waitaof pfselftest";

const KEYS: &str = "string list set integers zset geo hash stream hll new";
const NAMES: &str = "a b c d e f 1 2 3";
const COUNTS: &str = "1 1 1 2 2 3";
const IDS: &str = "* 0 1 2 3-1 9 5-* - + $ > (1 18446744073709551615-18446744073709551615";
const BOUNDS: &str = "- + [a (c 0 2 (1 -inf +inf -1 5";
const ENCODINGS: &str = "u1 i1 u8 i5 u63 i64";
const NUMBERS: &str = "0 1 2 3 -1 -2 5 15 37 100 1000 0.5 -0 1e308 5e-324 inf -inf nan 180 #1 \
    65535 2147483647 -2147483648 4294967296 4000000000 4000000000500 281474976710655 \
    4611686018427387904 9223372036854775807 -9223372036854775807 -9223372036854775808";
const PATTERNS: &str = "* # *->a nosort [a-c]* ?\\ h*->*";

static COMMANDS: LazyLock<Vec<&Registered>> = LazyLock::new(|| {
    let has = |list: &str, name: &str| list.split(' ').any(|word| word == name);
    let is_wanted = |it: &&Registered| {
        (has(FAMILIES, it.family.name) || has(ALSO, &it.full_name)) && !has(NEVER, &it.full_name)
    };
    REGISTRY.all().iter().filter(|it| it.spec.handler.is_some()).filter(is_wanted).collect()
});

pub struct Source<'a> {
    pub bytes: &'a [u8],
    /// What DUMP last gave.
    pub payload: Vec<u8>,
    /// The key, made at the start, that suits the command being written.
    usual_key: &'static str,
}

impl<'a> Source<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, payload: Vec::new(), usual_key: "" }
    }

    /// Zero once the bytes are used up, which always picks the shortest way on.
    pub fn below(&mut self, bound: usize) -> usize {
        self.bytes.split_off_first().map_or(0, |&byte| usize::from(byte) % bound)
    }

    pub fn request(&mut self) -> Words {
        let command = COMMANDS[(self.below(256) + 256 * self.below(256)) % COMMANDS.len()];
        self.usual_key = match command.family.name {
            "bitmap" => "string",
            "hyperloglog" => "hll",
            "sorted-set" => "zset",
            "generic" => self.pick(KEYS),
            family => family,
        };
        let usage =
            ["[", "]", "<", ">"].iter().fold(command.spec.usage.to_owned(), |text, mark| {
                text.replace(mark, &format!(" {mark} "))
            });
        let mut args = Vec::new();
        self.sequence(&usage.split_whitespace().collect::<Vec<_>>(), &mut args);
        let at = self.below(args.len() + 1);
        match self.below(16) {
            1 => args.truncate(at),
            2 => args.insert(at, self.any_word()),
            3 => args.extend_from_within(at..),
            _ => {}
        }
        let wrapper: &[&str] = match self.below(16) {
            1 => &["eval", "return redis.pcall(unpack(ARGV))", "0"],
            2 => &["command", "getkeysandflags"],
            _ => &[],
        };
        let name = wrapper.iter().copied().chain(command.full_name.split('|'));
        name.map(Vec::from).chain(args).collect()
    }

    /// Outside brackets, a bar stands between single words.
    fn sequence(&mut self, tokens: &[&str], out: &mut Words) {
        let mut items = items(tokens).into_iter().peekable();
        while let Some(first) = items.next() {
            let mut choices = vec![first];
            while items.next_if_eq(&&["|"][..]).is_some() {
                choices.extend(items.next());
            }
            match choices[self.below(choices.len())] {
                ["[", inner @ .., _] if self.below(2) == 1 => self.group(inner, out),
                ["<", inner @ .., _] => self.group(inner, out),
                ["..."] if self.below(3) == 1 => self.sequence(tokens, out),
                ["[" | "...", ..] => {}
                word => out.push(self.word(word[0])),
            }
        }
    }

    fn group(&mut self, tokens: &[&str], out: &mut Words) {
        let items = items(tokens);
        let choices: Vec<_> = items.split(|item| *item == ["|"]).collect();
        let choice = choices[self.below(choices.len())].concat();
        self.sequence(&choice, out);
    }

    fn word(&mut self, name: &str) -> Vec<u8> {
        if !name.contains(char::is_lowercase) {
            let choices: Vec<_> = name.split('|').collect();
            return choices[self.below(choices.len())].into();
        }
        let is = |parts: &str| parts.split(' ').any(|part| name.contains(part));
        let pool = match self.below(16) {
            15 => return self.any_word(),
            _ if is("payload") => return self.payload.clone(),
            ..8 if is("num count") => COUNTS,
            ..12 if is("key source") && !is("num") => self.usual_key,
            _ if is("key source dest") && !is("num") => KEYS,
            _ if is("member field element pivot group consumer value") => NAMES,
            _ if is("pattern") => PATTERNS,
            _ if is("encoding") => ENCODINGS,
            ..12 if self.usual_key == "stream" && is("id start end") && !is("idle") => IDS,
            ..12 if self.usual_key == "zset" && is("min max start stop") => BOUNDS,
            _ => NUMBERS,
        };
        self.pick(pool).into()
    }

    fn any_word(&mut self) -> Vec<u8> {
        match self.below(8) {
            6 => vec![b'x'; self.below(256) * 40],
            7 => (0..self.below(24)).map(|_| self.below(256) as u8).collect(),
            pool => self.pick([KEYS, NAMES, IDS, BOUNDS, NUMBERS, PATTERNS][pool]).into(),
        }
    }

    fn pick(&mut self, pool: &'static str) -> &'static str {
        pool.split(' ').nth(self.below(pool.split(' ').count())).unwrap()
    }
}

/// Single tokens, and bracketed groups with their brackets.
fn items<'a>(tokens: &'a [&'a str]) -> Vec<&'a [&'a str]> {
    let mut depth = 0;
    let ends_item = |token: &&str| {
        depth += i32::from(matches!(*token, "[" | "<")) - i32::from(matches!(*token, "]" | ">"));
        depth == 0
    };
    tokens.split_inclusive(ends_item).collect()
}
