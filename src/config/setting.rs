//! One row of the settings table: its names, its rules, and how text reaches its value.

use std::iter;

use super::Config;
use super::format::{Format, Parsed};

/// What CONFIG SET may do with a setting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Mutable,
    /// Mutable by the clients that `enable-protected-configs` allows.
    Protected,
    Immutable,
}

pub(super) struct Setting {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub help: &'static str,
    /// What stands for the value in `--help` and the docs.
    pub hint: String,
    pub access: Access,
    /// The value may be several words, which reach the parser joined by spaces.
    pub many_words: bool,
    pub has_effect: bool,
    storage: Box<dyn Storage>,
}

impl Setting {
    /// A setting kept in a field of `Config`.
    pub fn new<T: 'static>(
        name: &'static str,
        field: fn(&mut Config) -> &mut T,
        format: Format<T>,
    ) -> Self {
        Self::stored(name, format.hint.clone(), Field { field, format })
    }

    /// A setting that is checked and remembered, and changes nothing.
    pub fn without_effect<T: Send + Sync + 'static>(
        name: &'static str,
        default: T,
        format: Format<T>,
    ) -> Self {
        let hint = format.hint.clone();
        let storage = Remembered { name, default, format };
        Self { has_effect: false, ..Self::stored(name, hint, storage) }
    }

    fn stored(name: &'static str, hint: String, storage: impl Storage + 'static) -> Self {
        Self {
            name,
            aliases: &[],
            help: "",
            hint,
            access: Access::Mutable,
            many_words: false,
            has_effect: true,
            storage: Box::new(storage),
        }
    }

    pub fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    pub fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub fn immutable(mut self) -> Self {
        self.access = Access::Immutable;
        self
    }

    pub fn protected(mut self) -> Self {
        self.access = Access::Protected;
        self
    }

    pub fn many_words(mut self) -> Self {
        self.many_words = true;
        self
    }

    /// The name, then the aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        iter::once(self.name).chain(self.aliases.iter().copied())
    }

    /// Sets the value, or refuses and changes nothing.
    pub fn set(&self, config: &mut Config, text: &[u8]) -> Parsed<()> {
        self.storage.set(config, text)
    }

    /// Prints the value. It changes nothing: the borrow is mutable only so that a row can name
    /// its field once for both directions.
    pub fn get(&self, config: &mut Config) -> Vec<u8> {
        self.storage.get(config)
    }

    /// The help text, with the notes that `--help` and the docs both add.
    pub fn description(&self) -> String {
        let mut text = self.help.to_owned();
        if !self.has_effect {
            text.insert_str(0, "No effect. ");
        }
        for alias in self.aliases {
            text += &format!(" Also called `{alias}`.");
        }
        text
    }

    /// The default as one would write it in a file.
    pub fn default_text(&self) -> String {
        let text = self.get(&mut Config::default());
        if text.is_empty() {
            return "\"\"".into();
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}

trait Storage: Send + Sync {
    fn set(&self, config: &mut Config, text: &[u8]) -> Parsed<()>;
    fn get(&self, config: &mut Config) -> Vec<u8>;
}

struct Field<T> {
    field: fn(&mut Config) -> &mut T,
    format: Format<T>,
}

impl<T> Storage for Field<T> {
    fn set(&self, config: &mut Config, text: &[u8]) -> Parsed<()> {
        let value = (self.field)(config);
        *value = (self.format.parse)(text, value)?;
        Ok(())
    }

    fn get(&self, config: &mut Config) -> Vec<u8> {
        (self.format.print)((self.field)(config))
    }
}

struct Remembered<T> {
    name: &'static str,
    default: T,
    format: Format<T>,
}

impl<T: Send + Sync> Storage for Remembered<T> {
    fn set(&self, config: &mut Config, text: &[u8]) -> Parsed<()> {
        let value = (self.format.parse)(text, &self.default)?;
        let text = (self.format.print)(&value);
        config.without_effect.insert(self.name, text);
        Ok(())
    }

    fn get(&self, config: &mut Config) -> Vec<u8> {
        match config.without_effect.get(self.name) {
            Some(text) => text.clone(),
            None => (self.format.print)(&self.default),
        }
    }
}
