//! Changes users while clients are logged in as them.

use std::rc::Rc;

use super::{Acl, User, file};
use crate::engine::{Call, Client, Error, Result};
use crate::sys::files;

const NO_FILE: Error = Error::fixed(
    "ERR This Redis instance is not configured to use an ACL file. You may want to specify users \
     via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis \
     configuration file set) in order to store users in the Redis configuration.",
);
const CANNOT_SAVE: Error = Error::fixed(
    "ERR There was an error trying to save the ACLs. Please check the server logs for more \
     information",
);

impl Call<'_> {
    /// Adds a user, or replaces the one of that name.
    pub fn put_user(&mut self, user: User) {
        let old = self.server.acl.users.insert(user.name.clone(), Rc::new(user));
        self.retire(old);
    }

    /// Returns how many there were. The default user must not be among them.
    pub fn delete_users<'a>(&mut self, names: impl Iterator<Item = &'a [u8]>) -> usize {
        let old: Vec<_> = names.filter_map(|name| self.server.acl.users.remove(name)).collect();
        let count = old.len();
        self.retire(old);
        count
    }

    /// Makes `requirepass` the default user's only password.
    pub(in crate::engine) fn apply_requirepass(&mut self) {
        let user = User::clone(self.server.acl.default_user());
        self.put_user(user.with_only_password(&self.server.config.requirepass));
    }

    /// Replaces all users with those of the ACL file, or changes nothing.
    pub fn load_users(&mut self) -> Result<()> {
        let path = self.server.acl.file.as_ref().ok_or(NO_FILE)?;
        let users = file::load(path, &self.server.config, self.server.commands)
            .map_err(|reason| Error::new(format!("ERR {reason}. No user was changed")))?;
        let old = std::mem::replace(&mut self.server.acl.users, users);
        self.retire(old.into_values());
        Ok(())
    }

    pub fn save_users(&self) -> Result<()> {
        let path = self.server.acl.file.as_ref().ok_or(NO_FILE)?;
        let lines = self.server.acl.users().flat_map(|user| [user.line(), b"\n".into()]);
        files::replace(path, &lines.collect::<Vec<_>>().concat()).map_err(|error| {
            tracing::warn!("Cannot save the users to {}: {error}", path.display());
            CANNOT_SAVE
        })
    }

    /// Moves the clients of users that are no longer in the table to their successors.
    fn retire(&mut self, old: impl IntoIterator<Item = Rc<User>>) {
        if old.into_iter().all(|user| Rc::strong_count(&user) == 1) {
            return;
        }
        let all: Vec<_> = self.server.clients.ids_from(0).collect();
        for (_, conn) in all {
            let Some(mut session) = self.server.clients.take(conn) else { continue };
            let may_stay = self.server.acl.update(&mut session.client);
            self.server.clients.put_back(session);
            if !may_stay {
                self.server.kill(conn);
            }
        }
        self.client.quitting |= !self.server.acl.update(self.client);
    }
}

impl Acl {
    /// Gives a client today's version of its user. Returns whether it may stay connected.
    fn update(&self, client: &mut Client) -> bool {
        match self.user(&client.user.name) {
            Some(user) if Rc::ptr_eq(user, &client.user) => true,
            Some(user) => {
                client.set_user(user.clone(), client.authenticated);
                client.may_keep_subscriptions()
            }
            // A connection that the server itself has opened never had one.
            None if client.user.name.is_empty() => true,
            None => {
                // What is left of its transaction must not run with the rights that it had.
                client.set_user(Rc::default(), false);
                false
            }
        }
    }
}
