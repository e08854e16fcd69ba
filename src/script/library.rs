//! Loading one library: its top level runs once, and registers functions.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use mlua::{Lua, MultiValue, RegistryKey, Table, Value};

use super::interpreter::{Interpreter, NO_MEMORY, Program};
use super::shebang::{self, NAME_RULE, valid_name};
use crate::config::Config;
use crate::engine::{Error, Result, ScriptFlags};
use crate::sys::clock::Ticks;
use crate::sys::lua::{Host, Return, Stack};

const NO_FUNCTIONS: Error = Error::fixed("ERR No functions registered");

pub struct Library {
    pub name: String,
    pub source: Bytes,
    /// By name in lower case.
    pub functions: BTreeMap<Vec<u8>, Function>,
}

pub struct Function {
    pub program: Rc<Program>,
    pub description: Option<Vec<u8>>,
}

struct Registration {
    name: String,
    callback: RegistryKey,
    description: Option<Vec<u8>>,
    flags: ScriptFlags,
}

/// Kept with the interpreter while a library loads.
#[derive(Default)]
struct Registrations {
    by_name: BTreeMap<Vec<u8>, Registration>,
    /// Names and descriptions are copied out of Lua, so its limit does not see them.
    bytes_left: usize,
}

/// A library's top level reaches nothing of the server, and nobody else is served meanwhile.
struct Deadline {
    started: Ticks,
    patience: Duration,
}

impl Host for Deadline {
    fn call(&mut self, _: u8, _: &mut Stack<'_>) -> Return {
        Return::Pushed
    }

    fn must_stop(&mut self) -> bool {
        self.started.elapsed() > self.patience
    }
}

impl Library {
    pub(super) fn load(
        source: Bytes,
        interpreter: &Rc<Interpreter>,
        config: &Config,
        patience: Duration,
    ) -> Result<Self> {
        let (name, code) = shebang::of_library(&source)?;
        let top_level = interpreter
            .compile(code, config)
            .map_err(|reason| Error::new(format!("ERR Error compiling function: {reason}")))?;

        let (lua, limit) = (interpreter.vm.lua(), config.lua_memory_limit);
        let register = || {
            lua.set_app_data(Registrations { bytes_left: limit, ..Default::default() });
            let outcome = interpreter
                .enter(limit, |stack| run_top_level(stack, interpreter, &top_level, patience));
            let registered = lua.remove_app_data::<Registrations>().unwrap_or_default().by_name;
            // The functions of a load that has failed may have held all the memory that there is.
            outcome.map(|()| registered).inspect_err(|_| interpreter.collect_garbage())
        };
        let registered =
            interpreter.while_loading(register).map_err(|_| Error::fixed(NO_MEMORY))??;
        if registered.is_empty() {
            return Err(NO_FUNCTIONS);
        }

        let functions = registered.into_iter().map(|(key, registration)| {
            let Registration { name, callback: body, description, flags } = registration;
            let program =
                Program { name, flags: Some(flags), body, interpreter: interpreter.clone() };
            (key, Function { program: Rc::new(program), description })
        });
        Ok(Self { name, functions: functions.collect(), source })
    }
}

fn run_top_level(
    stack: &mut Stack<'_>,
    interpreter: &Interpreter,
    top_level: &RegistryKey,
    patience: Duration,
) -> Result<()> {
    let mut deadline = Deadline { started: Ticks::now(), patience };
    stack.push_kept(top_level);
    let Err(raised) = stack.call(&interpreter.vm, 0, &mut deadline) else { return Ok(()) };
    let reason = if deadline.must_stop() {
        b"ERR FUNCTION LOAD timeout".to_vec()
    } else {
        interpreter.explain(stack, &raised, &mut deadline)
    };
    Err(Error::quoting("ERR Error registering functions: ", &reason, ""))
}

fn refuse<T>(reason: &str) -> mlua::Result<T> {
    Err(mlua::Error::runtime(reason))
}

/// `redis.register_function(name, callback)`, or the same with a table of named arguments.
pub fn register_function(lua: &Lua, arguments: MultiValue) -> mlua::Result<()> {
    let Some(mut registrations) = lua.app_data_mut::<Registrations>() else {
        return refuse("redis.register_function can only be called on FUNCTION LOAD command");
    };
    let registration = match &arguments.into_vec()[..] {
        [Value::Table(named)] => from_named(lua, named)?,
        [_] => {
            return refuse(
                "calling redis.register_function with a single argument is only applicable to Lua \
                 table (representing named arguments).",
            );
        }
        [Value::String(name), Value::Function(callback)] => {
            Registration::new(lua, &name.as_bytes(), callback)?
        }
        [Value::String(_), _] => {
            return refuse("second argument to redis.register_function must be a function");
        }
        [_, _] => return refuse("first argument to redis.register_function must be a string"),
        _ => return refuse("wrong number of arguments to redis.register_function"),
    };
    let texts = 3 * registration.name.len() + registration.description.as_ref().map_or(0, Vec::len);
    let Some(bytes_left) = registrations.bytes_left.checked_sub(size_of::<Program>() + texts)
    else {
        return refuse("not enough memory");
    };
    registrations.bytes_left = bytes_left;
    let key = registration.name.to_ascii_lowercase().into_bytes();
    match registrations.by_name.insert(key, registration) {
        Some(_) => refuse("Function already exists in the library"),
        None => Ok(()),
    }
}

impl Registration {
    fn new(lua: &Lua, name: &[u8], callback: &mlua::Function) -> mlua::Result<Self> {
        let Some(name) = valid_name(name) else { return refuse(NAME_RULE) };
        let callback = lua.create_registry_value(callback)?;
        Ok(Self { name: name.to_owned(), callback, description: None, flags: ScriptFlags::empty() })
    }
}

fn from_named(lua: &Lua, named: &Table) -> mlua::Result<Registration> {
    let (mut name, mut callback, mut description) = (None, None, None);
    let mut flags = ScriptFlags::empty();
    for pair in named.pairs() {
        let (Value::String(key), value) = pair? else {
            return refuse("named argument key given to redis.register_function is not a string");
        };
        let must_be = |kind: &str| {
            let key = key.to_string_lossy();
            refuse(&format!("{key} argument given to redis.register_function must be a {kind}"))
        };
        match (&key.as_bytes().to_ascii_lowercase()[..], value) {
            (b"function_name", Value::String(text)) => name = Some(text),
            (b"description", Value::String(text)) => description = Some(text.as_bytes().to_vec()),
            (b"callback", Value::Function(function)) => callback = Some(function),
            (b"flags", Value::Table(names)) => flags = read_flags(&names)?,
            (b"function_name" | b"description", _) => return must_be("string"),
            (b"callback", _) => return must_be("function"),
            (b"flags", _) => {
                return refuse(
                    "flags argument to redis.register_function must be a table representing \
                     function flags",
                );
            }
            _ => return refuse("unknown argument given to redis.register_function"),
        }
    }
    match (name, callback) {
        (None, _) => refuse("redis.register_function must get a function name argument"),
        (_, None) => refuse("redis.register_function must get a callback argument"),
        (Some(name), Some(callback)) => {
            let plain = Registration::new(lua, &name.as_bytes(), &callback)?;
            Ok(Registration { description, flags, ..plain })
        }
    }
}

fn read_flags(names: &Table) -> mlua::Result<ScriptFlags> {
    let flag = |name: mlua::Result<Value>| {
        let name = name?.as_string().map(|name| name.as_bytes().to_ascii_lowercase());
        let flag = name.and_then(|name| ScriptFlags::named(&name));
        flag.map_or_else(|| refuse("unknown flag given"), Ok)
    };
    names.sequence_values().map(flag).collect()
}
