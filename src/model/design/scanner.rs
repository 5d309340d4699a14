//! The cursor that formulas and contrasts are parsed with.

use crate::base::error::{message, refuse};
use crate::base::option::OptionName;
use crate::{Error, Result};

const MOST_NESTING: usize = 50;
const MOST_CHARACTERS: usize = 100_000;

/// A position in the text of one option.
pub struct Scanner<'a> {
    option: OptionName,
    text: &'a str,
    rest: &'a str,
    depth: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(option: OptionName, text: &'a str) -> Result<Self> {
        if text.len() > MOST_CHARACTERS {
            refuse!(
                about(option),
                "{option} is longer than the limit of {MOST_CHARACTERS} characters"
            );
        }
        Ok(Self { option, text, rest: text.trim(), depth: 0 })
    }

    /// Passes `token` if it comes next.
    pub fn take(&mut self, token: &str) -> bool {
        let after = self.rest.strip_prefix(token);
        self.rest = after.unwrap_or(self.rest).trim_start();
        after.is_some()
    }

    /// A word or a number, or anything between backticks.
    pub fn name(&mut self) -> Result<&'a str> {
        if self.take("`") {
            return self.until('`');
        }
        let length =
            self.rest.find(|letter: char| !(letter.is_alphanumeric() || "_.".contains(letter)));
        let (name, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        if name.is_empty() {
            return Err(self.expected("a name"));
        }
        self.rest = rest.trim_start();
        Ok(name)
    }

    /// Everything up to `end`, which is passed too.
    pub fn until(&mut self, end: char) -> Result<&'a str> {
        let (inside, rest) =
            self.rest.split_once(end).ok_or_else(|| self.expected(&format!("a closing {end}")))?;
        self.rest = rest.trim_start();
        Ok(inside.trim())
    }

    /// Parses what follows an opening parenthesis, and passes the closing one.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        if self.depth > MOST_NESTING {
            refuse!(
                about(self.option),
                "{} nests more than the limit of {MOST_NESTING} parentheses",
                self.option
            );
        }
        let inside = parse(self)?;
        self.depth -= 1;
        if self.take(")") { Ok(inside) } else { Err(self.expected("a closing )")) }
    }

    /// Fails unless all the text has been read.
    pub fn finish(&self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.expected("an operator")) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let place = if self.rest.is_empty() {
            "at the end".into()
        } else {
            format!("at '{:.30}'", self.rest)
        };
        let remedy = if self.rest.starts_with('|') {
            "write a random effect in parentheses, as in (1|subject)"
        } else {
            "put names with spaces or signs in `backticks`"
        };
        Error::Input(message!(
            about(self.option),
            "cannot read {} '{:.200}': expected {what} {place}; {remedy}",
            self.option,
            self.text
        ))
    }
}
