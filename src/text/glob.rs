//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^abc]` and `\` escapes.
//!
//! Every pattern is valid. Everything but `*` matches exactly one byte, so only the latest `*`
//! ever needs a retry: the work is at most pattern length times text length.

/// A pattern, matched in place with no allocation.
#[derive(Clone, Copy, Debug)]
pub struct Glob<'a> {
    pattern: &'a [u8],
    ignore_case: bool,
}

impl<'a> Glob<'a> {
    pub fn new(pattern: &'a [u8]) -> Self {
        Self { pattern, ignore_case: false }
    }

    /// Makes ASCII letters match in either case.
    #[must_use]
    pub fn ignore_case(mut self) -> Self {
        self.ignore_case = true;
        self
    }

    /// As [`Self::matches`], but for channels, where not even `*` finds the empty name.
    pub fn matches_channel(&self, name: &[u8]) -> bool {
        if name.is_empty() { self.pattern.is_empty() } else { self.matches(name) }
    }

    /// Whether the pattern matches the whole of `text`.
    pub fn matches(&self, mut text: &[u8]) -> bool {
        let mut pattern = self.pattern;
        if text.is_empty() {
            // As in Redis, where `KEYS *` finds the empty key and `KEYS **` does not.
            return matches!(pattern, b"" | b"*");
        }
        // The pattern after the latest `*`, and the text after that `*` takes one more byte.
        let mut retry = None;
        while let [byte, text_rest @ ..] = text {
            if let [b'*', pattern_rest @ ..] = pattern {
                if pattern_rest.is_empty() {
                    return true;
                }
                pattern = pattern_rest;
                retry = Some((pattern, text_rest));
            } else if let Some(pattern_rest) = self.match_one(pattern, *byte) {
                (pattern, text) = (pattern_rest, text_rest);
            } else if let Some(resume) = retry {
                (pattern, text) = resume;
                retry = text.get(1..).map(|later| (pattern, later));
            } else {
                return false;
            }
        }
        pattern.iter().all(|&byte| byte == b'*')
    }

    /// The rest of the pattern, if its first element matches `byte`.
    fn match_one(&self, pattern: &'a [u8], byte: u8) -> Option<&'a [u8]> {
        let (matched, rest) = match pattern {
            [] => return None,
            [b'?', rest @ ..] => (true, rest),
            [b'[', b'^', class @ ..] => {
                let (found, rest) = self.search_class(class, byte);
                (!found, rest)
            }
            [b'[', class @ ..] => self.search_class(class, byte),
            [b'\\', literal, rest @ ..] | [literal, rest @ ..] => {
                (self.fold(*literal) == self.fold(byte), rest)
            }
        };
        matched.then_some(rest)
    }

    /// Whether a class holds `byte`, and the pattern after the class. An unclosed class runs to
    /// the end of the pattern, a range may be written backwards, and `]` may end a range.
    fn search_class(&self, mut class: &'a [u8], byte: u8) -> (bool, &'a [u8]) {
        let mut found = false;
        loop {
            let (first, last, rest) = match class {
                [] => return (found, class),
                [b']', rest @ ..] => return (found, rest),
                [b'\\', literal, rest @ ..] => (*literal, *literal, rest),
                [first, b'-', last, rest @ ..] => (*first.min(last), *first.max(last), rest),
                [literal, rest @ ..] => (*literal, *literal, rest),
            };
            found |= (self.fold(first)..=self.fold(last)).contains(&self.fold(byte));
            class = rest;
        }
    }

    fn fold(&self, byte: u8) -> u8 {
        if self.ignore_case { byte.to_ascii_lowercase() } else { byte }
    }
}

#[cfg(test)]
mod tests {
    use super::Glob;

    fn check(pattern: &str, matching: &[&str], others: &[&str]) {
        let glob = Glob::new(pattern.as_bytes());
        for text in matching.iter().chain(others) {
            let expected = matching.contains(text);
            assert_eq!(glob.matches(text.as_bytes()), expected, "{pattern} {text}");
        }
    }

    #[test]
    fn wildcards_cover_the_whole_text() {
        check("", &[""], &["a"]);
        check("*", &["", "abc"], &[]);
        check("**", &["a"], &[""]);
        check("a?c", &["abc"], &["ac", "abcd"]);
        check("a*bc**", &["abc", "abbbcd"], &["ab", "babc"]);
        check("*a*ab", &["aab", "baaab"], &["ab", "aaba"]);
    }

    #[test]
    fn classes_hold_bytes_and_ranges() {
        check("[ac-e]x", &["ax", "dx"], &["bx", "-x"]);
        check("[^a-c]", &["d", "^"], &["b", ""]);
        check("[c-a]", &["a", "b", "c"], &["d"]);
        check("[a-]", &["]", "_", "a"], &["-"]);
        check("[]a]", &[], &["]", "a", "a]"]);
    }

    #[test]
    fn an_unclosed_class_runs_to_the_end() {
        check("[a-", &["a", "-"], &["["]);
        check("[", &[], &["[", ""]);
        check("[^", &["a"], &["ab"]);
    }

    #[test]
    fn a_backslash_makes_the_next_byte_literal() {
        check(r"\*", &["*"], &["a"]);
        check(r"[\]]", &["]"], &["\\"]);
        check(r"[\a-c]", &["a", "-", "c"], &["b"]);
        check(r"a\", &["a\\"], &["a"]);
    }

    #[test]
    fn case_matters_unless_ignored() {
        let glob = Glob::new(b"M[A-C]x*");
        assert!(!glob.matches(b"maXclients"));
        assert!(glob.ignore_case().matches(b"maXclients"));
    }

    #[test]
    fn many_stars_neither_explode_nor_overflow_the_stack() {
        let pattern = "a*".repeat(50_000) + "b";
        check(&pattern, &[], &[&"a".repeat(100_000)]);
    }
}
