//! One Lua state: its sandbox, its memory, and compiling for it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use mlua::chunk::ChunkMode;
use mlua::{Function, Lua, LuaOptions, RegistryKey, StdLib, Table};

use super::api::{self, Scratch};
use super::dialect::translate;
use super::from_lua::push_field;
use crate::config::Config;
use crate::engine::{Error, Result, ScriptFlags};
use crate::sys::lua::{Host, Item, Raised, Stack, Vm};

/// A script that leaves this much more memory in use than it found has its garbage collected at
/// once, as that counts towards `maxmemory`. Less is left to Lua's incremental collector.
const MUCH_GARBAGE: usize = 4 << 20;
/// So does one that leaves this share of a small limit. Lua does not collect when memory runs out,
/// so the next script would fail.
const GARBAGE_SHARE: usize = 8;

pub const NO_MEMORY: &str = "ERR not enough memory for Lua, see lua-memory-limit";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Script,
    Function,
}

impl Kind {
    pub fn chunk_name(self) -> &'static str {
        match self {
            Self::Script => "@user_script",
            Self::Function => "@user_function",
        }
    }
}

/// Something that EVAL or FCALL can run.
pub struct Program {
    /// A function's name, or a script's SHA-1.
    pub name: String,
    /// `None` for a script with no shebang.
    pub flags: Option<ScriptFlags>,
    pub(super) body: RegistryKey,
    pub(super) interpreter: Rc<Interpreter>,
}

pub struct Interpreter {
    pub kind: Kind,
    /// Empties the globals `KEYS` and `ARGV`, and returns them in a list.
    pub blank_arguments: RegistryKey,
    drop_arguments: Function,
    pub scratch: RefCell<Scratch>,
    environment: Table,
    explain: RegistryKey,
    set_loading: Function,
    memory_limit: Cell<usize>,
    ran_out: Cell<bool>,
    pub vm: Vm,
}

impl Interpreter {
    /// The interpreter in `place`, which is made if there is none.
    pub fn get_or_start(place: &mut Option<Rc<Self>>, kind: Kind) -> Result<Rc<Self>> {
        let start = || Self::new(kind).map(Rc::new);
        let interpreter = place.clone().map_or_else(start, Ok);
        let interpreter =
            interpreter.map_err(|error| Error::new(format!("ERR Lua cannot start: {error}")))?;
        Ok(place.insert(interpreter).clone())
    }

    fn new(kind: Kind) -> mlua::Result<Self> {
        // The compiler to machine code stays off, as its library is never opened.
        let standard = StdLib::MATH | StdLib::OS | StdLib::STRING | StdLib::TABLE;
        let vm = Vm::new(Lua::new_with(standard, LuaOptions::default())?)?;
        let (lua, native) = (vm.lua(), api::natives(&vm)?);
        let chunk = |source: &'static str| lua.load(source).set_name("=sandbox");

        let (redis, while_loading): (Table, Table) = chunk(include_str!("redis.lua")).call((
            &native,
            crate::REDIS_VERSION,
            kind == Kind::Function,
        ))?;
        let libraries = lua.create_table_from(super::libraries::install(lua)?)?;
        let sandbox: Table =
            chunk(include_str!("sandbox.lua")).call((native, redis, while_loading, libraries))?;
        Ok(Self {
            kind,
            blank_arguments: sandbox.get("blank_arguments")?,
            drop_arguments: sandbox.get("drop_arguments")?,
            scratch: RefCell::default(),
            environment: sandbox.get("environment")?,
            explain: sandbox.get("explain")?,
            set_loading: sandbox.get("set_loading")?,
            memory_limit: Cell::new(0),
            ran_out: Cell::new(false),
            vm,
        })
    }

    /// An error gives the reason, with no code.
    pub fn compile(
        &self,
        code: &[u8],
        config: &Config,
    ) -> std::result::Result<RegistryKey, String> {
        let lua = self.vm.lua();
        // Lets go of the programs that have been dropped.
        lua.expire_registry_values();
        self.within_limit(config.lua_memory_limit, || {
            let chunk = lua.load(translate(code)).set_name(self.kind.chunk_name());
            let chunk = chunk.set_mode(ChunkMode::Text).set_environment(self.environment.clone());
            let body = chunk.into_function().and_then(|body| lua.create_registry_value(body));
            self.ran_out.set(matches!(body, Err(mlua::Error::MemoryError(_))));
            body.map_err(|error| api::root_cause(&error))
        })
    }

    /// Shows scripts only what a library may use while it loads, for the time of `work`.
    pub fn while_loading<R>(&self, work: impl FnOnce() -> R) -> mlua::Result<R> {
        self.set_loading.call::<()>(true)?;
        let result = work();
        self.set_loading.call::<()>(false)?;
        Ok(result)
    }

    /// Lends `work` a stack. Whatever it leaves behind in Lua is garbage, or another's to keep.
    #[inline]
    pub fn enter<R>(
        &self,
        memory_limit: usize,
        work: impl FnOnce(&mut Stack<'_>) -> Result<R>,
    ) -> Result<R> {
        self.within_limit(memory_limit, || {
            self.vm.protect(work).unwrap_or_else(|| {
                self.ran_out.set(true);
                Err(Error::fixed(NO_MEMORY))
            })
        })
    }

    #[inline]
    fn within_limit<R>(&self, limit: usize, work: impl FnOnce() -> R) -> R {
        if self.memory_limit.replace(limit) != limit {
            let set = self.vm.lua().set_memory_limit(limit);
            set.expect("Lua takes its memory from Rust");
        }
        let before = self.vm.used_memory();
        let result = work();
        let much = MUCH_GARBAGE.min(limit / GARBAGE_SHARE);
        if self.ran_out.take() || self.vm.used_memory() > before + much {
            self.collect_garbage();
        }
        result
    }

    /// One cycle only halves LuaJIT's buffers, so it goes on while that frees much.
    #[cold]
    pub fn collect_garbage(&self) {
        let (lua, mut before) = (self.vm.lua(), usize::MAX);
        lua.expire_registry_values();
        // These can fail only for want of memory, and have then done what they could.
        _ = self.drop_arguments.call::<()>(());
        while lua.used_memory() + MUCH_GARBAGE / 16 < before {
            before = lua.used_memory();
            _ = lua.gc_collect();
        }
    }

    /// The error reply for the value on top, which a call has raised.
    #[cold]
    pub fn explain(&self, stack: &mut Stack<'_>, raised: &Raised, host: &mut dyn Host) -> Vec<u8> {
        if raised.out_of_memory {
            self.ran_out.set(true);
            return NO_MEMORY.into();
        }
        let is_table = stack.peek(0) == Item::Table;
        if is_table {
            push_field(stack, "err");
        } else {
            stack.push_kept(&self.explain);
            stack.push_copy(1);
            // Whatever that raises will do in place of its result.
            _ = stack.call(&self.vm, 1, host);
        }
        let reply = match stack.peek(0) {
            Item::Text(text) if is_table => text.to_vec(),
            Item::Text(text) => [b"ERR ", text].concat(),
            _ => b"ERR unknown error".to_vec(),
        };
        stack.pop(1);
        reply
    }
}
