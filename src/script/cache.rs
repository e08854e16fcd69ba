//! The compiled scripts. Those that SCRIPT LOAD asked for stay until SCRIPT FLUSH. Of those that
//! came only by EVAL the latest few stay, as some clients put their arguments into the source.

use std::cell::Cell;
use std::rc::Rc;

use ahash::AHashMap;

use super::interpreter::{Interpreter, Kind, NO_MEMORY, Program};
use super::shebang;
use crate::engine::{Error, Result, Server};

const MOST_TRANSIENT: usize = 500;
/// The sources of transient scripts take no more than this share of `lua-memory-limit`.
const TRANSIENT_SHARE: usize = 16;

/// A SHA-1 in lower-case hexadecimal.
type Digest = [u8; 40];

pub fn sha1(text: &[u8]) -> String {
    sha1_smol::Sha1::from(text).digest().to_string()
}

#[inline]
fn digest(text: &[u8]) -> Option<Digest> {
    let mut digest = Digest::try_from(text).ok()?;
    digest.make_ascii_lowercase();
    Some(digest)
}

struct Script {
    program: Rc<Program>,
    source: Rc<[u8]>,
    last_use: Cell<u64>,
}

#[derive(Default)]
pub struct Cache {
    by_digest: AHashMap<Digest, Rc<Script>>,
    /// Spares EVAL the SHA-1, which takes longer than most scripts do.
    by_source: AHashMap<Rc<[u8]>, Rc<Script>>,
    transient: Vec<Rc<Script>>,
    source_bytes: usize,
    uses: u64,
    interpreter: Option<Rc<Interpreter>>,
}

impl Cache {
    pub fn count(&self) -> usize {
        self.by_digest.len()
    }

    pub fn source_bytes(&self) -> usize {
        self.source_bytes
    }

    pub fn lua_memory(&self) -> usize {
        self.interpreter.as_ref().map_or(0, |interpreter| interpreter.vm.used_memory())
    }

    pub fn contains(&self, sha1: &[u8]) -> bool {
        digest(sha1).is_some_and(|digest| self.by_digest.contains_key(&digest))
    }

    #[inline]
    pub fn find(&mut self, sha1: &[u8]) -> Option<Rc<Program>> {
        self.uses += 1;
        self.by_digest.get(&digest(sha1)?).map(|script| script.used_at(self.uses))
    }

    /// Compiles a script unless it is here already. With `keep`, it is never evicted.
    #[inline]
    pub fn load(&mut self, source: &[u8], keep: bool, server: &mut Server) -> Result<Rc<Program>> {
        self.uses += 1;
        let Some(script) = self.by_source.get(source) else {
            return self.add(source, keep, server);
        };
        if keep {
            self.transient.retain(|other| !Rc::ptr_eq(other, script));
        }
        Ok(script.used_at(self.uses))
    }

    fn add(&mut self, source: &[u8], keep: bool, server: &mut Server) -> Result<Rc<Program>> {
        let (flags, code) = shebang::of_script(source)?;
        if self.source_bytes + source.len() > server.config.lua_memory_limit {
            return Err(Error::fixed(NO_MEMORY));
        }
        let interpreter = Interpreter::get_or_start(&mut self.interpreter, Kind::Script)?;
        let body = interpreter.compile(code, &server.config).map_err(|reason| {
            Error::new(format!("ERR Error compiling script (new function): {reason}"))
        })?;
        let program = Rc::new(Program { name: sha1(source), flags, body, interpreter });
        let script = Rc::new(Script { program, source: source.into(), last_use: Cell::new(0) });
        if !keep {
            let room = server.config.lua_memory_limit / TRANSIENT_SHARE;
            server.stats.evicted_scripts += self.evict_down_to(room.saturating_sub(source.len()));
            self.transient.push(script.clone());
        }
        self.source_bytes += source.len();
        self.by_source.insert(script.source.clone(), script.clone());
        self.by_digest.insert(script.digest(), script.clone());
        Ok(script.used_at(self.uses))
    }

    /// Makes room for one more transient script, and returns how many had to go.
    fn evict_down_to(&mut self, most_bytes: usize) -> u64 {
        let mut bytes: usize = self.transient.iter().map(|script| script.source.len()).sum();
        let mut evicted = 0;
        while (self.transient.len() >= MOST_TRANSIENT || bytes > most_bytes)
            && let Some(oldest) =
                (0..self.transient.len()).min_by_key(|&at| self.transient[at].last_use.get())
        {
            let script = self.transient.swap_remove(oldest);
            self.by_source.remove(&script.source);
            self.by_digest.remove(&script.digest());
            self.source_bytes -= script.source.len();
            (bytes, evicted) = (bytes - script.source.len(), evicted + 1);
        }
        evicted
    }
}

impl Script {
    #[inline]
    fn used_at(&self, time: u64) -> Rc<Program> {
        self.last_use.set(time);
        self.program.clone()
    }

    fn digest(&self) -> Digest {
        digest(self.program.name.as_bytes()).expect("a script is named by its SHA-1")
    }
}
