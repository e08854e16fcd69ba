//! The libraries of functions, compiled. Their sources are in the keyspace: a change made here goes
//! there too, and sources that got there another way, by loading or replication, are noticed.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use ahash::{AHashMap, AHashSet};
use bytes::Bytes;

use super::interpreter::{Interpreter, Kind, Program};
use super::{Library, shebang};
use crate::config::Config;
use crate::engine::{Call, Error, Result};
use crate::keyspace::{Keyspace, Libraries};

/// How long a library's top level may run.
const PATIENCE: Duration = Duration::from_millis(500);
/// One that has been accepted once must not be lost because the machine is slower now.
const PATIENCE_WHEN_RELOADING: Duration = Duration::from_secs(60);

const NO_LIBRARY: Error = Error::fixed("ERR Library not found");

/// What becomes of the present libraries when more arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// They stay, and their names are taken.
    Append,
    /// They give way to those of the same name.
    Replace,
    Flush,
}

#[derive(Default)]
pub struct Catalog {
    /// The edition of the sources that this reflects.
    edition: u64,
    libraries: BTreeMap<String, Library>,
    /// By name in lower case.
    functions: AHashMap<Vec<u8>, Rc<Program>>,
    interpreter: Option<Rc<Interpreter>>,
}

impl Catalog {
    /// In order of name.
    pub fn libraries(&self) -> impl ExactSizeIterator<Item = &Library> {
        self.libraries.values()
    }

    pub fn has_library(&self, name: &str) -> bool {
        self.libraries.contains_key(name)
    }

    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    pub fn lua_memory(&self) -> usize {
        self.interpreter.as_ref().map_or(0, |interpreter| interpreter.vm.used_memory())
    }

    /// Finds a function by its name, in any letter case.
    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Rc<Program>> {
        self.functions.get(name).or_else(|| self.functions.get(&name.to_ascii_lowercase())).cloned()
    }

    /// The name that a library's first line gives it.
    pub fn name_in(source: &[u8]) -> Result<String> {
        shebang::of_library(source).map(|(name, _)| name)
    }

    #[inline]
    pub(super) fn follow(&mut self, libraries: &Libraries, config: &Config) {
        if self.edition != libraries.edition() {
            self.rebuild(libraries, config);
        }
    }

    #[cold]
    fn rebuild(&mut self, libraries: &Libraries, config: &Config) {
        *self = Self { edition: libraries.edition(), ..Self::default() };
        for source in libraries.sources() {
            let loaded = self.compile(source.clone(), config, PATIENCE_WHEN_RELOADING);
            let library = loaded.or_else(|error| {
                tracing::warn!("A stored library does not load: {}", error.text().escape_ascii());
                // It is still listed and saved, and can be replaced or deleted.
                let (source, functions) = (source.clone(), BTreeMap::new());
                Self::name_in(&source).map(|name| Library { name, source, functions })
            });
            library.into_iter().for_each(|library| self.insert(library));
        }
    }

    fn compile(&mut self, source: Bytes, config: &Config, patience: Duration) -> Result<Library> {
        let interpreter = Interpreter::get_or_start(&mut self.interpreter, Kind::Function)?;
        Library::load(source, &interpreter, config, patience)
    }

    /// Adds all of these libraries, or none.
    pub fn install(&mut self, cx: &mut Call<'_>, sources: &[Bytes], policy: Policy) -> Result<()> {
        let patience = if cx.is_replay() { PATIENCE_WHEN_RELOADING } else { PATIENCE };
        let load = |source: &Bytes| self.compile(source.clone(), &cx.server.config, patience);
        let arriving = sources.iter().map(load).collect::<Result<Vec<_>>>()?;
        self.check_names(&arriving, policy)?;

        if policy == Policy::Flush {
            (self.libraries, self.functions) = Default::default();
            cx.db.edit_libraries(Vec::clear);
        }
        for library in &arriving {
            self.remove(cx.db, &library.name);
        }
        cx.db.edit_libraries(|stored| stored.extend_from_slice(sources));
        arriving.into_iter().for_each(|library| self.insert(library));
        self.edition = cx.db.libraries().edition();
        Ok(())
    }

    fn check_names(&self, arriving: &[Library], policy: Policy) -> Result<()> {
        let (mut libraries, mut freed) = (AHashSet::new(), AHashSet::new());
        for Library { name, .. } in arriving {
            let namesake = self.libraries.get(name);
            if !libraries.insert(name) || namesake.is_some() && policy == Policy::Append {
                return Err(Error::new(format!("ERR Library {name} already exists")));
            }
            freed.extend(namesake.into_iter().flat_map(|library| library.functions.keys()));
        }
        let mut functions = AHashSet::new();
        for (key, function) in arriving.iter().flat_map(|library| &library.functions) {
            let stays = policy != Policy::Flush && !freed.contains(key);
            if !functions.insert(key) || stays && self.functions.contains_key(key) {
                let name = &function.program.name;
                return Err(Error::new(format!("ERR Function {name} already exists")));
            }
        }
        Ok(())
    }

    pub fn delete(&mut self, keyspace: &mut Keyspace, name: &[u8]) -> Result<()> {
        let found = str::from_utf8(name).is_ok_and(|name| self.remove(keyspace, name));
        self.edition = keyspace.libraries().edition();
        if found { Ok(()) } else { Err(NO_LIBRARY) }
    }

    fn insert(&mut self, library: Library) {
        for (key, function) in &library.functions {
            self.functions.insert(key.clone(), function.program.clone());
        }
        self.libraries.insert(library.name.clone(), library);
    }

    /// Returns whether there was such a library.
    fn remove(&mut self, keyspace: &mut Keyspace, name: &str) -> bool {
        let Some(library) = self.libraries.remove(name) else { return false };
        library.functions.keys().for_each(|key| _ = self.functions.remove(key));
        keyspace.edit_libraries(|stored| stored.retain(|source| *source != library.source));
        true
    }
}
