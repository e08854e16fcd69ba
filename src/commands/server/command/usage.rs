//! Parses a command's usage into a tree of arguments.
//!
//! | Notation | Meaning |
//! |---|---|
//! | `NX`, `key` | A keyword, and a value |
//! | `[a]`, `<a>` | An optional group, and a required one |
//! | `a \| b` | A choice |
//! | `a b [a b ...]` | `a b`, once or more |

use std::iter::Peekable;

#[derive(Debug, PartialEq)]
pub struct Argument {
    pub shape: Shape,
    /// The keyword that introduces it.
    pub token: Option<&'static str>,
    pub optional: bool,
    pub multiple: bool,
    /// Each repeat has the token again.
    pub multiple_token: bool,
}

#[derive(Debug, PartialEq)]
pub enum Shape {
    /// Nothing but the token.
    Keyword,
    Value(&'static str),
    OneOf(Vec<Argument>),
    Block(Vec<Argument>),
}

impl Argument {
    fn new(shape: Shape) -> Self {
        Self { shape, token: None, optional: false, multiple: false, multiple_token: false }
    }

    fn word(word: &'static str) -> Self {
        if word.contains(char::is_lowercase) {
            Self::new(Shape::Value(word))
        } else {
            Self { token: Some(word), ..Self::new(Shape::Keyword) }
        }
    }

    /// A sequence as one argument.
    fn block(sequence: Vec<Self>) -> Self {
        match <[Self; 1]>::try_from(attach_tokens(sequence)) {
            Ok([only]) => only,
            Err(parts) => Self::new(Shape::Block(parts)),
        }
    }

    fn repeated(self) -> Self {
        let multiple_token = self.token.is_some() && self.shape != Shape::Keyword;
        Self { multiple: true, multiple_token, ..self }
    }

    pub fn name(&self) -> String {
        let names = |parts: &[Self]| parts.iter().map(Self::name).collect::<Vec<_>>();
        match (&self.shape, self.token) {
            (Shape::Value(name), None) => (*name).to_owned(),
            (Shape::OneOf(parts), None) => names(parts).join("-or-"),
            (Shape::Block(parts), None) => names(parts).join("-"),
            (_, token) => token.unwrap_or_default().to_lowercase(),
        }
    }
}

/// Makes each plain keyword the token of the required argument after it.
fn attach_tokens(sequence: Vec<Argument>) -> Vec<Argument> {
    let mut attached: Vec<Argument> = Vec::new();
    for mut argument in sequence {
        let takes_token = argument.token.is_none() && !argument.optional;
        let is_token = |last: &mut Argument| last.shape == Shape::Keyword && !last.optional;
        if takes_token && let Some(keyword) = attached.pop_if(is_token) {
            argument.token = keyword.token;
        }
        attached.push(argument);
    }
    attached
}

const PUNCTUATION: [char; 5] = ['[', ']', '<', '>', '|'];

fn symbols(usage: &'static str) -> impl Iterator<Item = &'static str> {
    let pieces = usage.split_whitespace().flat_map(|word| word.split_inclusive(PUNCTUATION));
    pieces
        .flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.trim_end_matches(PUNCTUATION).len())))
        .filter(|symbol| !symbol.is_empty())
}

/// `None` if the usage is malformed.
pub fn parse(usage: &'static str) -> Option<Vec<Argument>> {
    let (sequence, repeats) = Parser(symbols(usage).peekable()).group(None)?;
    (!repeats).then(|| attach_tokens(sequence))
}

struct Parser<Symbols: Iterator>(Peekable<Symbols>);

impl<Symbols: Iterator<Item = &'static str>> Parser<Symbols> {
    /// Reads up to `closer`. Returns the group's contents, and whether they end with `...`.
    fn group(&mut self, closer: Option<&str>) -> Option<(Vec<Argument>, bool)> {
        let mut choices = vec![self.sequence()?];
        while self.0.next_if_eq(&"|").is_some() {
            choices.push(self.sequence()?);
        }
        let repeats = self.0.next_if_eq(&"...").is_some();
        let may_be_empty = closer.is_none() && choices.len() == 1;
        if self.0.next() != closer || (!may_be_empty && choices.iter().any(Vec::is_empty)) {
            return None;
        }
        if choices.len() == 1 {
            return Some((choices.pop()?, repeats));
        }
        let choice = Shape::OneOf(choices.into_iter().map(Argument::block).collect());
        Some((vec![Argument::new(choice)], repeats))
    }

    fn sequence(&mut self) -> Option<Vec<Argument>> {
        let mut sequence = Vec::new();
        let continues = |symbol: &&str| !matches!(*symbol, "]" | ">" | "|" | "...");
        while let Some(symbol) = self.0.next_if(continues) {
            let closer = match symbol {
                "[" => "]",
                "<" => ">",
                word => {
                    sequence.push(Argument::word(word));
                    continue;
                }
            };
            let (contents, repeats) = self.group(Some(closer))?;
            let repeats_previous = repeats && sequence.ends_with(&contents);
            if repeats_previous {
                sequence.truncate(sequence.len() - contents.len());
            }
            let mut argument = Argument::block(contents);
            argument.optional |= symbol == "[" && !repeats_previous;
            sequence.push(if repeats { argument.repeated() } else { argument });
        }
        Some(sequence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::FAMILIES;
    use crate::engine::Registry;

    /// `?` is optional, `+` is multiple, and `++` repeats the token too.
    fn outline(arguments: &[Argument], separator: &str) -> String {
        let one = |argument: &Argument| {
            let body = match &argument.shape {
                Shape::Keyword => String::new(),
                Shape::Value(name) => format!(":{name}"),
                Shape::OneOf(parts) => format!("({})", outline(parts, "|")),
                Shape::Block(parts) => format!("({})", outline(parts, " ")),
            };
            let repeats = usize::from(argument.multiple) + usize::from(argument.multiple_token);
            let marks = "+".repeat(repeats) + if argument.optional { "?" } else { "" };
            format!("{}{body}{marks}", argument.token.unwrap_or_default())
        };
        arguments.iter().map(one).collect::<Vec<_>>().join(separator)
    }

    #[test]
    fn each_notation_becomes_its_tree() {
        for (usage, expected) in [
            ("", ""),
            ("key [key ...] timeout", ":key+ :timeout"),
            ("key field value [field value ...]", ":key (:field :value)+"),
            ("[channel [channel ...]]", ":channel+?"),
            ("[NX | EX seconds] <LEFT|RIGHT>", "(NX|EX:seconds)? (LEFT|RIGHT)"),
            ("[GET pattern [GET pattern ...]]", "GET:pattern++?"),
            ("[WEIGHTS weight [weight ...]]", "WEIGHTS:weight+?"),
            ("[LIMIT offset count] [BY <A | B>]", "(LIMIT:offset :count)? BY(A|B)?"),
            ("[start [end]]", "(:start :end?)?"),
        ] {
            assert_eq!(outline(&parse(usage).unwrap(), " "), expected);
        }
    }

    #[test]
    fn malformed_usages_are_refused() {
        for usage in ["[key", "key]", "[]", "<a | >", "[a>", "key ..."] {
            assert_eq!(parse(usage), None, "{usage}");
        }
    }

    #[test]
    fn every_command_has_a_summary_and_a_usage_that_parses() {
        let registry = Registry::new(FAMILIES);
        let faulty = registry.all().iter().filter(|command| {
            let spec = &command.spec;
            let own_words = command.full_name.split('|').count() as u32;
            let needs_usage = spec.handler.is_some() && spec.arity.unsigned_abs() > own_words;
            !spec.summary.ends_with('.')
                || parse(spec.usage).is_none_or(|arguments| needs_usage && arguments.is_empty())
        });
        let names: Vec<_> = faulty.map(|command| &command.full_name).collect();
        assert!(names.is_empty(), "{names:?}");
    }
}
