//! The native half of what scripts can call. `redis.lua` and `sandbox.lua` are the other half.

use mlua::{Function, Lua, LuaString, Table};
use strum::{EnumIter, FromRepr, IntoEnumIterator, IntoStaticStr};

use super::dialect::translate;
use super::random::Random;
use super::run::Run;
use super::{library, to_lua};
use crate::engine::{Args, Error, Result};
use crate::link::Request;
use crate::resp::{ArgBuffer, Protocol, Writer};
use crate::sys::lua::{Item, Return, Stack, Vm};
use crate::text::{Blob, FloatText};

/// The most bytes of a script's message that reach the log.
const LONGEST_LOG_LINE: usize = 1024;
/// Room that the buffer for arguments keeps between commands.
const KEEP: usize = 64 * 1024;

const NO_COMMAND: Error =
    Error::fixed("ERR Please specify at least one argument for this redis lib call");
const BAD_ARGUMENT: Error =
    Error::fixed("ERR Lua redis lib command arguments must be strings or integers");
const TOO_LONG: Error = Error::fixed(
    "ERR Lua redis lib command arguments exceed proto-max-bulk-len or client-query-buffer-limit",
);
const CHECKED_UNKNOWN: Error = Error::fixed("ERR Invalid command passed to redis.acl_check_cmd()");
const CHECKED_ARITY: Error = Error::fixed("ERR Wrong number of args for redis.acl_check_cmd()");

/// The functions that need the running script.
#[derive(Clone, Copy, PartialEq, Eq, EnumIter, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Service {
    Call,
    Pcall,
    AclCheckCmd,
    UseResp3,
    RecordWrites,
    Random,
    Seed,
}

/// The command that a script is calling, and its reply.
#[derive(Default)]
pub struct Scratch {
    args: ArgBuffer,
    pub reply: Writer,
}

/// All native functions, by name.
pub fn natives(vm: &Vm) -> mlua::Result<Table> {
    let lua = vm.lua();
    let table = lua.create_table()?;
    for service in Service::iter() {
        table.set(<&str>::from(service), vm.host_function(service as u8)?)?;
    }
    let sha1hex = |_: &Lua, text: LuaString| Ok(super::cache::sha1(&text.as_bytes()));
    let translate = |lua: &Lua, code: LuaString| lua.create_string(translate(&code.as_bytes()));
    table.set("sha1hex", lua.create_function(sha1hex)?)?;
    table.set("translate", lua.create_function(translate)?)?;
    table.set("log", lua.create_function(log)?)?;
    table.set("describe", lua.create_function(describe)?)?;
    table.set("register_function", lua.create_function(library::register_function)?)?;
    table.set("is_too_deep", vm.depth_probe()?)?;
    // LuaJIT offers this one only to `require`.
    let open_clear: Function = lua.named_registry_value::<Table>("_PRELOAD")?.get("table.clear")?;
    table.set("clear_table", open_clear.call::<Function>(())?)?;
    Ok(table)
}

fn log(_: &Lua, (level, message): (u8, LuaString)) -> mlua::Result<()> {
    let message = message.as_bytes();
    let message = String::from_utf8_lossy(&message[..message.len().min(LONGEST_LOG_LINE)]);
    let line = message.replace(char::is_control, " ");
    match level {
        0 => tracing::trace!("{line}"),
        1 => tracing::debug!("{line}"),
        2 => tracing::info!("{line}"),
        _ => tracing::warn!("{line}"),
    }
    Ok(())
}

/// A function written in Rust raises an object, where scripts expect a string.
fn describe(lua: &Lua, raised: mlua::Value) -> mlua::Result<mlua::Value> {
    match raised {
        mlua::Value::Error(error) => lua.create_string(root_cause(&error)).map(mlua::Value::String),
        other => Ok(other),
    }
}

/// An error's message, without the traceback and the labels that `mlua` adds.
pub fn root_cause(error: &mlua::Error) -> String {
    match error {
        mlua::Error::CallbackError { cause, .. } => root_cause(cause),
        mlua::Error::RuntimeError(message)
        | mlua::Error::MemoryError(message)
        | mlua::Error::SyntaxError { message, .. } => message.clone(),
        other => other.to_string(),
    }
}

impl Run<'_, '_> {
    #[inline]
    pub fn serve(&mut self, service: Service, stack: &mut Stack<'_>) -> Return {
        let is_true = |stack: &Stack<'_>| stack.argument(1) == Some(Item::Boolean(true));
        match service {
            Service::Call | Service::Pcall => {
                if !self.call_command(stack) && service == Service::Call {
                    return Return::Raise;
                }
            }
            Service::AclCheckCmd => match self.is_permitted(stack) {
                Ok(permitted) => stack.push(Item::Boolean(permitted)),
                Err(error) => {
                    to_lua::push_error(stack, error.text());
                    return Return::Raise;
                }
            },
            Service::Random => {
                let rng = &mut self.cx.server.rng;
                let random = self.random.get_or_insert_with(|| Random::from_entropy(rng));
                stack.push(Item::Number(random.fraction()));
            }
            Service::Seed => {
                let seed = stack.number_argument(1).unwrap_or_default();
                self.random = Some(Random::seeded(seed as i64 as i32));
            }
            Service::UseResp3 if is_true(stack) => self.scratch.reply.protocol = Protocol::Resp3,
            Service::UseResp3 => self.scratch.reply.protocol = Protocol::Resp2,
            Service::RecordWrites => self.rights.unrecorded = !is_true(stack),
        }
        Return::Pushed
    }

    /// Runs the command on the stack and pushes its reply. Returns whether that is not an error.
    #[inline]
    fn call_command(&mut self, stack: &mut Stack<'_>) -> bool {
        let request = match self.read_request(stack) {
            Ok(request) => request,
            Err(error) => {
                to_lua::push_error(stack, error.text());
                return false;
            }
        };
        let Scratch { args, reply } = &mut *self.scratch;
        reply.rope.clear();
        self.cx.replying_to(reply).run_from_script(args, &request, &mut self.rights);
        to_lua::push_reply(stack, &reply.rope)
    }

    fn is_permitted(&mut self, stack: &Stack<'_>) -> Result<bool> {
        let request = self.read_request(stack)?;
        let argv = request.argv(&self.scratch.args);
        let args = Args::new(&argv, &request);
        let command = self.cx.server.commands.resolve(request.command, *args);
        let command = command.map_err(|_| CHECKED_UNKNOWN)?;
        if !command.spec.accepts(args.len()) {
            return Err(CHECKED_ARITY);
        }
        Ok(self.cx.permits(command, args).is_ok())
    }

    /// Makes a request of a function's arguments.
    #[inline(always)]
    fn read_request(&mut self, stack: &Stack<'_>) -> Result<Request> {
        let (args, server) = (&mut self.scratch.args, &*self.cx.server);
        args.recycle(KEEP);
        for argument in (1..).map_while(|position| stack.argument(position)) {
            match argument {
                Item::Text(text) => {
                    if text.len() > server.config.proto_max_bulk_len
                        || args.size() + text.len() > server.config.client_query_buffer_limit
                    {
                        return Err(TOO_LONG);
                    }
                    args.push(Blob::Borrowed(text));
                }
                // Adding zero turns -0 into 0.
                Item::Number(number) => {
                    args.push(Blob::Borrowed(FloatText::new(number + 0.0).as_bytes()));
                }
                _ => return Err(BAD_ARGUMENT),
            }
        }
        if args.is_empty() {
            return Err(NO_COMMAND);
        }
        Ok(Request::resolve(args, 0..args.len(), &server.commands.directory))
    }
}

impl Scratch {
    /// Lets go of what a script has left here, and returns to RESP2.
    #[inline]
    pub fn reset(&mut self) {
        self.args.recycle(KEEP);
        self.reply.rope.recycle();
        self.reply.protocol = Protocol::Resp2;
    }
}
