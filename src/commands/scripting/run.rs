//! EVAL, EVALSHA, FCALL and their read-only forms.

use crate::commands::prelude::*;
use crate::script::{Invocation, Scripting, shebang_flags};

pub const COMMANDS: &[Command] = &[EVAL, EVAL_RO, EVALSHA, EVALSHA_RO, FCALL, FCALL_RO];

const NO_SUCH_SCRIPT: Error = Error::fixed("NOSCRIPT No matching script. Please use EVAL.");
const NO_SUCH_FUNCTION: Error = Error::fixed("ERR Function not found");
const BAD_KEY_COUNT: Error = Error::fixed("ERR Bad number of keys provided");
const NEGATIVE_KEY_COUNT: Error = Error::fixed("ERR Number of keys can't be negative");
const TOO_MANY_KEYS: Error =
    Error::fixed("ERR Number of keys can't be greater than number of args");

const SCRIPTED: Flags = NO_SCRIPT | STALE | SKIP_MONITOR | NO_MANDATORY_KEYS;
const WRITING: Flags = SCRIPTED | MAY_REPLICATE | MAY_WRITE;
const READING: Flags = SCRIPTED | READ_ONLY;
const KEYS: Keys = Keys::Counted { count: 2, step: 1 };

fn invocation(args: Args<'_>, not_a_number: Error, read_only: bool) -> Result<Invocation<'_>> {
    let key_count = args.int_in(2, .., not_a_number)?;
    let key_count = usize::try_from(key_count).map_err(|_| NEGATIVE_KEY_COUNT)?;
    if key_count > args.len() - 3 {
        return Err(TOO_MANY_KEYS);
    }
    Ok(Invocation { args, key_count, read_only })
}

const EVAL: Command = Command::new("eval", -3, |cx, args| eval(cx, args, false))
    .flags(WRITING)
    .script_flags(|_, args| shebang_flags(args.get(1)))
    .keys_for(Access::Modify, KEYS)
    .usage("script numkeys [key [key ...]] [arg [arg ...]]")
    .summary("Runs a Lua script.");

const EVAL_RO: Command = Command::new("eval_ro", -3, |cx, args| eval(cx, args, true))
    .flags(READING)
    .keys(KEYS)
    .usage(EVAL.usage)
    .summary("Runs a Lua script that may not write.");

fn eval(cx: &mut Call<'_>, args: Args<'_>, read_only: bool) -> Result<()> {
    cx.show_to_monitors(*args);
    let invocation = invocation(args, Error::NOT_INTEGER, read_only)?;
    let script = Scripting::of(cx.server).cache().load(args.get(1), false, cx.server)?;
    script.run(cx, invocation)
}

const EVALSHA: Command = Command::new("evalsha", -3, |cx, args| evalsha(cx, args, false))
    .flags(WRITING)
    .script_flags(|cx, args| Scripting::of(cx.server).cache().find(args.get(1))?.flags)
    .keys_for(Access::Modify, KEYS)
    .usage("sha1 numkeys [key [key ...]] [arg [arg ...]]")
    .summary("Runs a cached Lua script.");

const EVALSHA_RO: Command = Command::new("evalsha_ro", -3, |cx, args| evalsha(cx, args, true))
    .flags(READING)
    .keys(KEYS)
    .usage(EVALSHA.usage)
    .summary("Runs a cached Lua script that may not write.");

fn evalsha(cx: &mut Call<'_>, args: Args<'_>, read_only: bool) -> Result<()> {
    const SHA1_DIGITS: usize = 40;
    cx.show_to_monitors(*args);
    if args.get(1).len() != SHA1_DIGITS {
        return Err(NO_SUCH_SCRIPT);
    }
    let invocation = invocation(args, Error::NOT_INTEGER, read_only)?;
    let script = Scripting::of(cx.server).cache().find(args.get(1)).ok_or(NO_SUCH_SCRIPT)?;
    script.run(cx, invocation)
}

const FCALL: Command = Command::new("fcall", -3, |cx, args| fcall(cx, args, false))
    .flags(WRITING)
    .script_flags(|cx, args| Scripting::of(cx.server).catalog(cx).find(args.get(1))?.flags)
    .keys_for(Access::Modify, KEYS)
    .usage("function numkeys [key [key ...]] [arg [arg ...]]")
    .summary("Runs a Lua function.");

const FCALL_RO: Command = Command::new("fcall_ro", -3, |cx, args| fcall(cx, args, true))
    .flags(READING)
    .keys(KEYS)
    .usage(FCALL.usage)
    .summary("Runs a Lua function that has the no-writes flag.");

fn fcall(cx: &mut Call<'_>, args: Args<'_>, read_only: bool) -> Result<()> {
    cx.show_to_monitors(*args);
    let function =
        Scripting::of(cx.server).catalog(cx).find(args.get(1)).ok_or(NO_SUCH_FUNCTION)?;
    function.run(cx, invocation(args, BAD_KEY_COUNT, read_only)?)
}
