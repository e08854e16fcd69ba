//! `cjson.decode`.

use super::settings::{Setting, Settings};
use super::tokens::{Token, Tokens};
use super::{ARRAY_MARK, check_one_argument};
use crate::sys::lua::{Failure, Item, Outcome, Stack};

/// The room that a table starts with. It spares most tables their first few resizings.
const FIRST_ROOM: u16 = 4;

pub(super) fn decode(stack: &mut Stack<'_>) -> Outcome {
    check_one_argument(stack)?;
    let text = stack.text_argument(1)?;
    if let [0, _, ..] | [_, 0, ..] = text {
        return Err(Failure::new("JSON parser does not support UTF-16 or UTF-32"));
    }
    let settings = Settings::current(stack);
    let tokens = Tokens::new(text, !settings.is_on(Setting::DecodeInvalid));
    let mut decoder = Decoder { stack, tokens, settings };
    let first = decoder.read();
    decoder.value(first, 0)?;
    decoder.expect(Token::End, "the end")
}

struct Decoder<'a, 'call> {
    stack: &'a mut Stack<'call>,
    tokens: Tokens<'call>,
    settings: Settings,
}

impl Decoder<'_, '_> {
    fn read(&mut self) -> Token {
        self.tokens.read(self.stack)
    }

    fn expect(&mut self, wanted: Token, name: &str) -> Outcome {
        match self.read() {
            token if token == wanted => Ok(()),
            token => Err(self.tokens.unexpected(token, name)),
        }
    }

    /// Leaves on the stack the value that starts with the token just read.
    #[inline]
    fn value(&mut self, first: Token, depth: usize) -> Outcome {
        match first {
            Token::String | Token::Number | Token::Boolean | Token::Null => Ok(()),
            Token::ObjBegin => self.object(self.deeper(depth)?),
            Token::ArrBegin => self.array(self.deeper(depth)?),
            _ => Err(self.tokens.unexpected(first, "value")),
        }
    }

    fn deeper(&self, depth: usize) -> Outcome<usize> {
        let (depth, column) = (depth + 1, self.tokens.column());
        if !self.settings.allows_depth(Setting::DecodeDepth, depth) {
            return Err(Failure::new(format!(
                "Found too many nested data structures ({depth}) at character {column}"
            )));
        }
        Ok(depth)
    }

    fn object(&mut self, depth: usize) -> Outcome {
        self.stack.push_table(0, FIRST_ROOM);
        let mut next = Some(self.read()).filter(|&token| token != Token::ObjEnd);
        while let Some(key) = next {
            if key != Token::String {
                return Err(self.tokens.unexpected(key, "object key string"));
            }
            self.expect(Token::Colon, "colon")?;
            let first = self.read();
            self.value(first, depth)?;
            self.stack.set();
            next = self.after_comma(Token::ObjEnd, "comma or object end")?;
        }
        Ok(())
    }

    fn array(&mut self, depth: usize) -> Outcome {
        self.stack.push_table(FIRST_ROOM, 0);
        if self.settings.is_on(Setting::MarkArrays) {
            self.stack.push(Item::Table);
            self.stack.set_field(ARRAY_MARK, Item::Boolean(true));
            self.stack.set_metatable();
        }
        let mut next = Some(self.read()).filter(|&token| token != Token::ArrEnd);
        let mut position = 0;
        while let Some(first) = next {
            self.value(first, depth)?;
            position += 1;
            self.stack.set_element(position);
            next = self.after_comma(Token::ArrEnd, "comma or array end")?;
        }
        Ok(())
    }

    /// The token after a comma, or nothing if `end` comes in the comma's place.
    #[inline]
    fn after_comma(&mut self, end: Token, expected: &str) -> Outcome<Option<Token>> {
        match self.read() {
            Token::Comma => Ok(Some(self.read())),
            token if token == end => Ok(None),
            token => Err(self.tokens.unexpected(token, expected)),
        }
    }
}
