//! The settings of `cjson`, and of each instance that `cjson.new` makes.

use std::cell::Cell;

use bytemuck::{Pod, Zeroable};
use strum::EnumCount;

use crate::script::libraries::MAX_DEPTH;
use crate::sys::lua::{Item, Outcome, Stack};

#[derive(Clone, Copy, PartialEq, EnumCount)]
pub(super) enum Setting {
    SparseAsObject,
    SparseRatio,
    SparseSafe,
    EncodeDepth,
    DecodeDepth,
    Precision,
    /// Has no effect: no buffer outlives a call.
    KeepBuffer,
    EncodeInvalid,
    DecodeInvalid,
    MarkArrays,
}

pub(super) const OFF: i32 = 0;
pub(super) const ON: i32 = 1;
/// The third choice for [`Setting::EncodeInvalid`].
const AS_NULL: i32 = 2;

impl Setting {
    /// The least and greatest values of a number. The other settings are switches.
    fn bounds(self) -> Option<(i32, i32)> {
        match self {
            Self::SparseRatio | Self::SparseSafe => Some((0, i32::MAX)),
            Self::EncodeDepth | Self::DecodeDepth => Some((1, i32::MAX)),
            Self::Precision => Some((1, 14)),
            _ => None,
        }
    }

    /// The value that an argument asks for. Nil asks for no change.
    fn read(self, stack: &mut Stack<'_>, position: usize) -> Outcome<Option<i32>> {
        match (stack.argument(position), self.bounds()) {
            (None | Some(Item::Nil), _) => Ok(None),
            (_, Some((least, greatest))) => {
                let number = stack.number_argument(position)? as i64;
                let number = number.try_into().ok().filter(|n| (least..=greatest).contains(n));
                number.map(Some).ok_or_else(|| {
                    let why = format!("expected integer between {least} and {greatest}");
                    stack.bad_argument(1, why)
                })
            }
            (Some(Item::Boolean(on)), None) => Ok(Some(on.into())),
            (_, None) => match stack.text_argument(position)? {
                b"off" => Ok(Some(OFF)),
                b"on" => Ok(Some(ON)),
                b"null" if self == Self::EncodeInvalid => Ok(Some(AS_NULL)),
                other => {
                    let why = format!("invalid option '{}'", String::from_utf8_lossy(other));
                    Err(stack.bad_argument(position, why))
                }
            },
        }
    }

    fn show(self, value: i32) -> Item<'static> {
        match (self.bounds(), value) {
            (Some(_), _) => Item::Number(value.into()),
            (None, AS_NULL) => Item::Text(b"null"),
            (None, _) => Item::Boolean(value == ON),
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Settings([i32; Setting::COUNT]);

thread_local! {
    /// The settings of the global `cjson`. A thread runs one script at a time, and they last only
    /// as long as the script, so its Lua states can share them.
    static GLOBAL: Cell<Settings> = const { Cell::new(Settings::DEFAULT) };
}

/// Undoes what a script did to `cjson`'s settings.
#[inline]
pub fn reset() {
    GLOBAL.set(Settings::DEFAULT);
}

impl Settings {
    pub const DEFAULT: Self = Self([OFF; Setting::COUNT])
        .with(Setting::SparseRatio, 2)
        .with(Setting::SparseSafe, 10)
        .with(Setting::EncodeDepth, MAX_DEPTH as i32)
        .with(Setting::DecodeDepth, MAX_DEPTH as i32)
        .with(Setting::Precision, 14)
        .with(Setting::KeepBuffer, ON)
        .with(Setting::DecodeInvalid, ON);

    /// The settings of the instance whose function is running.
    pub fn current(stack: &mut Stack<'_>) -> Self {
        stack.library_state().map_or_else(|| GLOBAL.get(), |own| *own)
    }

    const fn with(mut self, setting: Setting, value: i32) -> Self {
        self.0[setting as usize] = value;
        self
    }

    pub fn get(&self, setting: Setting) -> i32 {
        self.0[setting as usize]
    }

    pub fn is_on(&self, setting: Setting) -> bool {
        self.get(setting) == ON
    }

    pub fn allows_depth(&self, limit: Setting, depth: usize) -> bool {
        depth <= MAX_DEPTH.min(self.get(limit) as usize)
    }
}

/// Takes a new value for each of `settings` from the arguments, and returns what they then are.
pub(super) fn configure(stack: &mut Stack<'_>, settings: &[Setting]) -> Outcome {
    if stack.argument_count() > settings.len() {
        return Err(stack.bad_argument(settings.len() + 1, "found too many arguments"));
    }
    let mut values = Settings::current(stack);
    for (position, &setting) in (1..).zip(settings) {
        if let Some(value) = setting.read(stack, position)? {
            values = values.with(setting, value);
        }
        stack.push(setting.show(values.get(setting)));
    }
    match stack.library_state() {
        Some(own) => *own = values,
        None => GLOBAL.set(values),
    }
    Ok(())
}
