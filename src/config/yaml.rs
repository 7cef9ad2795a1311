//! Reads YAML into a tree in which every scalar is text.
//!
//! A stock loader guesses types, and so turns the password `007` into 7. It also recurses and copies
//! what an alias names without a limit, so that a few lines can fill any memory.

use std::collections::HashMap;
use std::str::Chars;

use config::{Map, Value, ValueKind};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use super::file::MAX_BYTES;

/// No setting lies deeper than the parts of a Kafka property.
const DEEPEST: usize = 32;

pub fn parse(text: &str) -> Result<Map<String, Value>, String> {
    let mut loader =
        Loader { parser: Parser::new_from_str(text), line: 1, size: 0, anchors: HashMap::new() };
    let mut root = None;
    loop {
        match loader.event()? {
            Event::StreamEnd => return Ok(root.unwrap_or_default()),
            Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => {}
            event => match loader.node(event, 0)?.kind {
                ValueKind::Nil => {}
                ValueKind::Table(_) if root.is_some() => {
                    return Err("it holds more than one YAML document".to_owned());
                }
                ValueKind::Table(table) => root = Some(table),
                _ => return Err("expected YAML sections, such as `kafka:`".to_owned()),
            },
        }
    }
}

struct Loader<'a> {
    parser: Parser<Chars<'a>>,
    line: usize,
    /// The bytes of all that has been built, with the copies that aliases make.
    size: u64,
    /// Each anchor's value and size.
    anchors: HashMap<usize, (Value, u64)>,
}

impl Loader<'_> {
    fn event(&mut self) -> Result<Event, String> {
        let (event, place) = self.parser.next_token().map_err(|error| {
            let place = error.marker();
            format!(
                "YAML parse error at line {}, column {}: {}",
                place.line(),
                place.col() + 1,
                error.info()
            )
        })?;
        self.line = place.line();
        Ok(event)
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Value, String> {
        if depth > DEEPEST {
            return Err(self.wrong(&format!("it is nested more than {DEEPEST} deep")));
        }
        let before = self.size;
        let (value, own_size, anchor) = match event {
            Event::Scalar(text, TScalarStyle::Plain, anchor, _)
                if ["", "~", "null"].contains(&text.as_str()) =>
            {
                (Value::default(), 0, anchor)
            }
            Event::Scalar(text, _, anchor, _) => {
                (Value::from(text.as_str()), text.len() as u64, anchor)
            }
            Event::SequenceStart(anchor, _) => (self.list(depth)?.into(), 0, anchor),
            Event::MappingStart(anchor, _) => (self.table(depth)?.into(), 0, anchor),
            Event::Alias(anchor) => {
                let named = self.anchors.get(&anchor).cloned();
                let (value, size) =
                    named.ok_or_else(|| self.wrong("an alias is inside what it names"))?;
                (value, size, 0)
            }
            _ => return Err(self.wrong("expected a value")),
        };
        self.size += own_size + 1;
        if self.size > MAX_BYTES {
            return Err(format!(
                "its aliases make it larger than the limit of {} MiB",
                MAX_BYTES >> 20
            ));
        }
        // The parser numbers anchors from 1.
        if anchor > 0 {
            self.anchors.insert(anchor, (value.clone(), self.size - before));
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value>, String> {
        let mut items = Vec::new();
        loop {
            match self.event()? {
                Event::SequenceEnd => return Ok(items),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    fn table(&mut self, depth: usize) -> Result<Map<String, Value>, String> {
        let mut table = Map::new();
        loop {
            let key = match self.event()? {
                Event::MappingEnd => break,
                Event::Scalar(key, ..) if table.contains_key(&key) => {
                    return Err(self.wrong(&format!("{key} is set twice")));
                }
                Event::Scalar(key, ..) => key,
                _ => {
                    let cause = "expected a key; put a value that starts with { or [ in quotes";
                    return Err(self.wrong(cause));
                }
            };
            self.size += key.len() as u64;
            let event = self.event()?;
            table.insert(key, self.node(event, depth + 1)?);
        }
        self.merge_defaults(table)
    }

    /// `<<: *defaults`, or a list of such aliases, supplies the keys that the table does not set.
    fn merge_defaults(&self, mut table: Map<String, Value>) -> Result<Map<String, Value>, String> {
        let Some(merged) = table.shift_remove("<<") else { return Ok(table) };
        let sections = match merged.kind {
            ValueKind::Array(sections) => sections,
            _ => vec![merged],
        };
        for section in sections {
            let defaults = section.into_table().map_err(|_| self.wrong("<< needs a section"))?;
            for (key, value) in defaults {
                table.entry(key).or_insert(value);
            }
        }
        Ok(table)
    }

    fn wrong(&self, cause: &str) -> String {
        format!("line {}: {cause}", self.line)
    }
}
