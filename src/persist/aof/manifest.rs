//! The list of a log's files: a line `file <name> seq <number> type <b|i|h>` for each.

use std::path::Path;
use std::{fmt, fs, io};

use crate::text::{parse_int, quote_word, split_words};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub name: String,
    pub sequence: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    pub base: Option<Part>,
    /// In the order of replay.
    pub increments: Vec<Part>,
    /// Files that a rewrite has replaced, and that are yet to be removed.
    pub obsolete: Vec<Part>,
}

impl Manifest {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let named =
            |reason: &dyn fmt::Display| io::Error::other(format!("{}: {reason}", path.display()));
        match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(named(&error)),
            Ok(text) => Self::parse(&text).map(Some).map_err(|reason| named(&reason)),
        }
    }

    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let mut manifest = Self::default();
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        for (number, line) in (1..).zip(text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii)) {
            if !line.is_empty() && !line.starts_with(b"#") {
                manifest.add_line(line).map_err(|reason| format!("line {number}: {reason}"))?;
            }
        }
        if manifest.parts().next().is_none() {
            return Err("it lists no file".into());
        }
        Ok(manifest)
    }

    fn add_line(&mut self, line: &[u8]) -> Result<(), &'static str> {
        let words = split_words(line).map_err(|_| "unbalanced quotes")?;
        // Newer servers add fields of their own.
        let field = |name: &[u8]| {
            let pair = words.chunks_exact(2).find(|pair| pair[0].eq_ignore_ascii_case(name));
            pair.map(|pair| &pair[1][..]).ok_or("expected `file NAME seq NUMBER type b|i|h`")
        };
        let is_bare = |name: &&str| Path::new(name).file_name() == Some(name.as_ref());
        let name = str::from_utf8(field(b"file")?).ok().filter(is_bare);
        let sequence = parse_int(field(b"seq")?).and_then(|number| number.try_into().ok());
        let part = Part {
            name: name.ok_or("the file's name must be UTF-8 text, and no path")?.to_owned(),
            sequence: sequence.ok_or("the sequence number is not a number")?,
        };
        match &field(b"type")?.to_ascii_lowercase()[..] {
            b"b" if self.base.is_some() => return Err("a second base file"),
            b"b" => self.base = Some(part),
            b"i" if self.last_increment() >= Some(part.sequence) => {
                return Err("increments out of order");
            }
            b"i" => self.increments.push(part),
            b"h" => self.obsolete.push(part),
            _ => return Err("the type must be b, i or h"),
        }
        Ok(())
    }

    pub fn last_increment(&self) -> Option<u64> {
        self.increments.last().map(|part| part.sequence)
    }

    /// The files to replay, in order.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.base.iter().chain(&self.increments)
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (parts, kind) in
            [(self.base.as_slice(), 'b'), (&self.obsolete, 'h'), (&self.increments, 'i')]
        {
            for Part { name, sequence } in parts {
                writeln!(out, "file {} seq {sequence} type {kind}", quote_word(name.as_bytes()))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_reads_back_whatever_its_names() {
        let text = "file \"a\\n é.1.base.rdb\" seq 1 type b\nfile a.2.incr.aof seq 2 type i\n";
        assert_eq!(Manifest::parse(text.as_bytes()).unwrap().to_string(), text);
    }

    #[test]
    fn an_edited_manifest_reads_like_a_clean_one() {
        let edited = Manifest::parse(b"# note\r\n\r\nFILE\ta seq 1  type I startoffset 0\r\n");
        assert_eq!(edited, Manifest::parse(b"file a seq 1 type i\n"));
        assert!(edited.is_ok());
    }

    #[test]
    fn a_damaged_manifest_is_refused_by_line() {
        for (text, reason) in [
            ("", "it lists no file"),
            ("file ../a seq 1 type b", "line 1: the file's name must be UTF-8 text, and no path"),
            ("file .. seq 1 type b", "line 1: the file's name must be UTF-8 text, and no path"),
            ("file '' seq 1 type b", "line 1: the file's name must be UTF-8 text, and no path"),
            ("file a seq 2 type i\nfile b seq 1 type i", "line 2: increments out of order"),
            ("file a seq 1", "line 1: expected `file NAME seq NUMBER type b|i|h`"),
        ] {
            assert_eq!(Manifest::parse(text.as_bytes()), Err(reason.to_owned()));
        }
    }
}
