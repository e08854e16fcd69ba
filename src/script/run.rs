//! One run of a script or a function, from its arguments to its reply.

use std::rc::Rc;
use std::time::Duration;

use super::api::{Scratch, Service};
use super::from_lua::{Replier, is_counted};
use super::interpreter::{Kind, Program};
use super::random::Random;
use super::to_lua::room;
use crate::engine::{Args, Call, Error, LongRun, Result, ScriptRights, clip};
use crate::resp::ArgBuffer;
use crate::sys::lua::{Host, Item, Raised, Return, Stack};

/// The index of the first key in EVAL and FCALL.
const FIRST_KEY: usize = 3;

const KILLED: &str = "ERR Script killed by user with SCRIPT KILL...";

#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    /// The whole command.
    pub args: Args<'a>,
    pub key_count: usize,
    /// It came by one of the `_RO` commands.
    pub read_only: bool,
}

pub(super) struct Run<'a, 'c> {
    pub cx: &'a mut Call<'c>,
    pub scratch: &'a mut Scratch,
    pub rights: ScriptRights,
    pub random: Option<Random>,
    program: &'a Program,
    args: Args<'a>,
    started: Duration,
    /// A copy of the command for others to see, once it has run long.
    shown: Option<Rc<ArgBuffer>>,
    killed: bool,
}

impl Program {
    /// Runs it for the client, and writes the reply.
    #[inline]
    pub fn run(&self, cx: &mut Call<'_>, invocation: Invocation<'_>) -> Result<()> {
        let rights = cx.admit_script(self.flags, invocation.read_only)?;
        let (interpreter, db, started) = (&*self.interpreter, cx.client.db, cx.last_lap());
        let (limit, scratch) =
            (cx.server.config.lua_memory_limit, &mut interpreter.scratch.borrow_mut());
        cx.client.script = Some(Default::default());
        let mut run = Run {
            cx,
            scratch,
            rights,
            random: None,
            program: self,
            args: invocation.args,
            started,
            shown: None,
            killed: false,
        };
        let outcome = interpreter.enter(limit, |stack| run.execute(stack, invocation.key_count));
        scratch.reset();
        super::libraries::reset();
        // A SELECT in the script ends with it.
        (cx.client.script, cx.client.db) = (None, db);
        cx.db.select(db);
        outcome
    }
}

/// Fills the table on top.
#[inline]
fn fill<'a>(stack: &mut Stack<'_>, strings: impl Iterator<Item = &'a [u8]>) {
    for (index, string) in (1..).zip(strings) {
        stack.push(Item::Text(string));
        stack.set_element(index);
    }
}

impl Run<'_, '_> {
    #[inline]
    fn execute(&mut self, stack: &mut Stack<'_>, key_count: usize) -> Result<()> {
        match self.call_body(stack, key_count) {
            Ok(()) => {
                let (vm, resp3) = (&self.program.interpreter.vm, self.scratch.reply.is_resp3());
                Replier::new(self.cx, stack, vm, resp3).write()?;
            }
            Err(raised) => self.report(stack, &raised),
        }
        Ok(())
    }

    /// Leaves on top what the program has returned or raised.
    #[inline]
    fn call_body(
        &mut self,
        stack: &mut Stack<'_>,
        key_count: usize,
    ) -> std::result::Result<(), Raised> {
        let (Program { interpreter, body, .. }, args) = (self.program, self.args);
        let lists = [FIRST_KEY..FIRST_KEY + key_count, FIRST_KEY + key_count..args.len()];
        if interpreter.kind == Kind::Function {
            stack.push_kept(body);
            for list in lists {
                stack.push_table(room(list.len()), 0);
                fill(stack, list.map(|index| args.get(index)));
            }
            return stack.call(&interpreter.vm, 2, self);
        }
        stack.push_kept(&interpreter.blank_arguments);
        stack.call(&interpreter.vm, 0, self)?;
        for (position, list) in (1..).zip(lists) {
            stack.get_element(position);
            fill(stack, list.map(|index| args.get(index)));
            stack.pop(1);
        }
        stack.push_kept(body);
        stack.call(&interpreter.vm, 0, self)
    }

    /// Replies with the error on top, and says where it was raised.
    #[cold]
    fn report(&mut self, stack: &mut Stack<'_>, raised: &Raised) {
        let Program { name, interpreter, .. } = self.program;
        let reason =
            if self.killed { KILLED.into() } else { interpreter.explain(stack, raised, self) };
        let place = match raised.line {
            Some(line) => format!(" script: {name}, on {}:{line}.", interpreter.kind.chunk_name()),
            None => format!(" script: {name}."),
        };
        let text = [clip(&reason, usize::MAX), place.as_bytes()].concat();
        self.cx.script_error(&text, is_counted(stack));
    }

    /// Copies the command, and tells the log, the first time.
    fn show(&mut self, elapsed: Duration) -> Rc<ArgBuffer> {
        let copy = || {
            tracing::warn!(
                "Script {} is still running after {} ms. Other clients get BUSY until it ends.",
                self.program.name,
                elapsed.as_millis()
            );
            let mut command = ArgBuffer::default();
            command.push_all(*self.args);
            Rc::new(command)
        };
        self.shown.get_or_insert_with(copy).clone()
    }
}

impl Host for Run<'_, '_> {
    fn call(&mut self, id: u8, stack: &mut Stack<'_>) -> Return {
        match Service::from_repr(id) {
            // Code in C, such as `pcall`, can get here with no instruction in between.
            Some(service) if !self.killed => self.serve(service, stack),
            _ => Return::Pushed,
        }
    }

    fn must_stop(&mut self) -> bool {
        let (threshold, elapsed) =
            (self.cx.server.config.busy_reply_threshold, self.cx.lap() - self.started);
        if !self.killed && threshold > 0 && elapsed >= Duration::from_millis(threshold) {
            let is_function = self.program.interpreter.kind == Kind::Function;
            let run = LongRun {
                refusal: busy(is_function),
                has_written: self.rights.has_written,
                is_function,
                killed: false,
                command: self.show(elapsed),
                elapsed,
            };
            self.killed = self.cx.serve_others(run);
        }
        self.killed
    }
}

fn busy(is_function: bool) -> Error {
    let family = if is_function { "FUNCTION" } else { "SCRIPT" };
    Error::new(format!(
        "BUSY Redis is busy running a script. You can only call {family} KILL or SHUTDOWN NOSAVE."
    ))
}
