//! Regular expressions that match whole topic and group names.

use std::fmt;
use std::str::FromStr;

use regex::Regex;
use serde::{Deserialize, Serialize};

/// A regular expression that must match a whole name, so that `orders` does not catch `orders-dlq`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    text: String,
    whole: Regex,
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        self.whole.is_match(name)
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Pattern, String> {
        // Checked alone first: `a)(b` would be valid once it is wrapped.
        let whole = Regex::new(text).and_then(|_| Regex::new(&format!("^(?s:{text})$")));
        let whole = whole.map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("{text:?} is not a regular expression ({cause}); for \"anything\" write .*")
        })?;
        Ok(Pattern { text: text.to_owned(), whole })
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Pattern, String> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> String {
        pattern.text
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        self.text == other.text
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_names_only() {
        let pattern: Pattern = "orders|payments".parse().unwrap();
        assert!(pattern.matches("orders") && pattern.matches("payments"));
        assert!(!pattern.matches("orders-dlq") && !pattern.matches("old-payments"));
    }

    #[test]
    fn a_glob_is_refused_in_one_line_with_the_way_out() {
        let error = "*.orders".parse::<Pattern>().unwrap_err();
        assert!(error.contains("write .*") && !error.contains('\n'), "{error}");
    }
}
