//! The reply of COMMAND DOCS, from which `redis-cli` takes its help and its hints.

use super::spec::write_names;
use super::usage::{self, Argument, Shape};
use crate::engine::{Registered, Registry};
use crate::resp::{Aggregate, Cursor, Writer};

/// A map whose size is known only once it is written.
struct Fields<'a> {
    reply: &'a mut Writer,
    start: Cursor,
    count: usize,
}

impl<'a> Fields<'a> {
    fn open(reply: &'a mut Writer) -> Self {
        Self { start: reply.mark(), reply, count: 0 }
    }

    /// Returns where to write the field's value.
    fn add(&mut self, name: &str) -> &mut Writer {
        self.count += 1;
        self.reply.bulk(name);
        self.reply
    }

    fn close(self) {
        self.reply.enclose(self.start, Aggregate::Map, self.count);
    }
}

pub fn write(reply: &mut Writer, registry: &Registry, commands: &[&Registered]) {
    reply.map(commands.len());
    for command in commands {
        reply.bulk(&command.full_name);
        let mut fields = Fields::open(reply);
        fields.add("summary").bulk(command.spec.summary);
        fields.add("group").bulk(command.family.name);
        if let Some(arguments) = usage::parse(command.spec.usage).filter(|all| !all.is_empty()) {
            let mut key_specs = KeySpecs { next: 0, count: command.spec.key_groups().count() };
            write_arguments(fields.add("arguments"), &arguments, &mut key_specs);
        }
        let subcommands: Vec<_> = registry.subcommands(command).iter().collect();
        if !subcommands.is_empty() {
            write(fields.add("subcommands"), registry, &subcommands);
        }
        fields.close();
    }
}

/// Pairs the keys in a usage, in order, with the command's key specifications.
struct KeySpecs {
    next: usize,
    count: usize,
}

impl KeySpecs {
    /// `None` for an argument that is not a key.
    fn index_for(&mut self, name: &str) -> Option<usize> {
        let is_key = name.trim_end_matches(char::is_numeric).ends_with("key")
            || matches!(name, "source" | "destination" | "src" | "dst");
        let index = self.next.min(self.count.checked_sub(1)?);
        self.next += usize::from(is_key);
        is_key.then_some(index)
    }
}

fn write_arguments(reply: &mut Writer, arguments: &[Argument], key_specs: &mut KeySpecs) {
    reply.array(arguments.len());
    for argument in arguments {
        let mut fields = Fields::open(reply);
        fields.add("name").bulk(argument.name());
        match &argument.shape {
            Shape::Keyword => fields.add("type").bulk("pure-token"),
            Shape::Value(name) => {
                let key_spec = key_specs.index_for(name);
                fields.add("type").bulk(if key_spec.is_some() { "key" } else { "string" });
                fields.add("display_text").bulk(name);
                if let Some(index) = key_spec {
                    fields.add("key_spec_index").count(index);
                }
            }
            Shape::OneOf(_) => fields.add("type").bulk("oneof"),
            Shape::Block(_) => fields.add("type").bulk("block"),
        }
        if let Some(token) = argument.token {
            fields.add("token").bulk(token);
        }
        let flags = [
            ("optional", argument.optional),
            ("multiple", argument.multiple),
            ("multiple_token", argument.multiple_token),
        ];
        if flags.iter().any(|(_, set)| *set) {
            let names = flags.iter().filter(|(_, set)| *set).map(|(name, _)| name);
            write_names(fields.add("flags"), names);
        }
        if let Shape::OneOf(parts) | Shape::Block(parts) = &argument.shape {
            write_arguments(fields.add("arguments"), parts, key_specs);
        }
        fields.close();
    }
}
