//! Lua: the scripts of EVAL and the functions of FCALL.
//!
//! Each kind has an interpreter of its own, made on first use and dropped by its FLUSH. Nothing
//! here is borrowed while a script runs, as the script, or another client once it runs long, may
//! ask about it.

mod api;
mod cache;
mod catalog;
mod dialect;
mod from_lua;
mod interpreter;
pub mod libraries;
mod library;
mod random;
mod run;
mod shebang;
mod to_lua;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

pub use cache::Cache;
pub use catalog::{Catalog, Policy};
pub use interpreter::Program;
pub use library::Library;
pub use run::Invocation;
pub use shebang::shebang_flags;

use crate::engine::{Call, Server};

#[derive(Default)]
pub struct Scripting {
    cache: RefCell<Cache>,
    catalog: RefCell<Catalog>,
}

impl Scripting {
    #[inline]
    pub fn of(server: &Server) -> Rc<Self> {
        let state = server.scripting.get_or_init(|| Rc::new(Self::default()));
        state.clone().downcast().unwrap_or_else(|_| unreachable!("nothing else is kept there"))
    }

    /// The scripts that EVAL and SCRIPT LOAD have compiled.
    #[inline]
    pub fn cache(&self) -> RefMut<'_, Cache> {
        self.cache.borrow_mut()
    }

    /// The functions, compiled afresh if the keyspace has got other libraries since the last call.
    #[inline]
    pub fn catalog(&self, cx: &Call<'_>) -> RefMut<'_, Catalog> {
        let mut catalog = self.catalog.borrow_mut();
        catalog.follow(cx.db.libraries(), &cx.server.config);
        catalog
    }
}
