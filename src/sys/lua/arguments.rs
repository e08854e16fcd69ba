//! Arguments, counted from 1, with the conversions and messages of Lua's own libraries.

use std::ffi::c_int;
use std::fmt::Display;

use mlua::ffi;

use super::{Failure, Item, Outcome, Stack};

impl<'call> Stack<'call> {
    pub fn argument_count(&self) -> usize {
        self.arguments
    }

    #[inline]
    pub fn argument(&self, position: usize) -> Option<Item<'call>> {
        // SAFETY: the index is valid, and arguments stay for the whole call.
        (1..=self.arguments).contains(&position).then(|| unsafe { self.item(position as c_int) })
    }

    /// A string, or a number as its text.
    pub fn text_argument(&mut self, position: usize) -> Outcome<&'call [u8]> {
        if let Some(Item::Number(_)) = self.argument(position) {
            // SAFETY: the index is valid, and nothing borrows from the number that this replaces.
            unsafe { ffi::lua_tolstring(self.state, position as c_int, std::ptr::null_mut()) };
        }
        match self.argument(position) {
            Some(Item::Text(text)) => Ok(text),
            _ => Err(self.wrong_type(position, "string")),
        }
    }

    /// A number, or a string that spells one.
    pub fn number_argument(&self, position: usize) -> Outcome<f64> {
        let present = (1..=self.arguments).contains(&position);
        let number = present.then(|| self.number_at(position as c_int)).flatten();
        number.ok_or_else(|| self.wrong_type(position, "number"))
    }

    /// As [`Self::number_argument`], but it may be nil or missing.
    pub fn optional_number_argument(&self, position: usize) -> Outcome<Option<f64>> {
        match self.argument(position) {
            None | Some(Item::Nil) => Ok(None),
            Some(_) => self.number_argument(position).map(Some),
        }
    }

    /// The last value pushed, if it is a number or spells one.
    pub fn top_as_number(&self) -> Option<f64> {
        (self.height() > 0).then(|| self.number_at(-1))?
    }

    fn number_at(&self, index: c_int) -> Option<f64> {
        // SAFETY: both callers have checked the index. Neither call changes the value.
        unsafe {
            let convertible = ffi::lua_isnumber(self.state, index) != 0;
            convertible.then(|| ffi::lua_tonumber(self.state, index))
        }
    }

    #[cold]
    pub fn bad_argument(&self, position: usize, why: impl Display) -> Failure {
        Failure::new(format!("bad argument #{position} to '{}' ({why})", self.function))
    }

    #[cold]
    fn wrong_type(&self, position: usize, expected: &str) -> Failure {
        let found = self.argument(position).map_or("no value", Item::type_name);
        self.bad_argument(position, format_args!("{expected} expected, got {found}"))
    }
}
