//! Turns the tree of values into typed settings.
//!
//! The `config` crate's own deserializer would round 2.5 brokers to 3, and it quotes values, which
//! may be passwords. This one reads text as whatever type the key has, since variables and flags
//! are always text; names the key at fault; and suggests the nearest for one that it does not know.

use std::fmt;

use config::{Map, Value, ValueKind};
use serde::de::{self, Expected, IntoDeserializer, Unexpected, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use super::{Config, Problem, layers};

/// Below this Jaro-Winkler similarity, a suggestion misleads more than the list of choices does.
const SIMILAR: f64 = 0.8;

pub fn decode(tree: Value) -> Result<Config, Problem> {
    Config::deserialize(Node { key: String::new(), value: tree }).map_err(Problem::from)
}

pub fn is_key(section: &str, key: &str) -> bool {
    let mut root = Map::new();
    layers::insert(&mut root, &[section.to_owned(), key.to_owned()], "");
    let outcome = Config::deserialize(Node { key: String::new(), value: Value::from(root) });
    !outcome.is_err_and(|error| error.unknown.is_some() || error.key.as_deref() == Some(section))
}

fn scalar_text(value: &Value) -> Option<String> {
    match value.kind {
        ValueKind::Nil | ValueKind::Table(_) | ValueKind::Array(_) => None,
        _ => Some(value.to_string()),
    }
}

#[derive(Debug, Default, thiserror::Error)]
#[error("{message}")]
struct Error {
    /// Set by the innermost node that the error passes.
    key: Option<String>,
    /// The name within `key` that is not known.
    unknown: Option<String>,
    message: String,
    /// What stood there, which is shown only where it cannot be a secret.
    found: Option<String>,
    advice: Option<String>,
}

impl Error {
    fn expected(what: impl fmt::Display, found: String) -> Error {
        Error { message: format!("expected {what}"), found: Some(found), ..Error::default() }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Problem {
        let key = error.key.unwrap_or_default();
        let may_be_secret = ["kafka", "http.basic_auth", "prometheus"]
            .iter()
            .any(|section| key.starts_with(section));
        let found = error.found.filter(|_| !may_be_secret).map(|found| format!(", not {found}"));
        let advice = error.advice.map(|advice| format!("; {advice}"));
        Problem {
            message: error.message + &found.unwrap_or_default() + &advice.unwrap_or_default(),
            key: error.unknown.map_or(key.clone(), |name| join(&key, &name)),
        }
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Error {
        Error { message: message.to_string(), ..Error::default() }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Error {
        match found {
            Unexpected::Str(text) => Error::expected(expected, format!("{text:?}")),
            other => Error::expected(expected, other.to_string()),
        }
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Error {
        Error::invalid_type(found, expected)
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Error {
        Error::expected(known.join(" or "), format!("{name:?}"))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Error {
        let advice = match nearest(name, known) {
            Some(meant) => format!("did you mean {meant}?"),
            None => format!("the keys here are {}", known.join(", ")),
        };
        Error {
            unknown: Some(name.escape_debug().to_string()),
            advice: Some(advice),
            ..Error::custom("unknown key")
        }
    }

    fn missing_field(name: &'static str) -> Error {
        Error::custom(format!("the key {name} is missing"))
    }
}

fn nearest(name: &str, known: &'static [&'static str]) -> Option<&'static str> {
    let name = name.to_lowercase().replace(['-', '.'], "_");
    let similarity = |key: &str| {
        let part = key.split('_').any(|word| word == name);
        strsim::jaro_winkler(&name, key).max(if part { SIMILAR } else { 0.0 })
    };
    let best = known.iter().rev().map(|key| (similarity(key), *key));
    best.max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(score, _)| *score >= SIMILAR)
        .map(|(_, key)| key)
}

fn join(section: &str, name: &str) -> String {
    if section.is_empty() { name.to_owned() } else { format!("{section}.{name}") }
}

/// Splits `a,b{1,2}` at the comma that is not part of a regular expression. A JSON list works too.
fn split_list(text: &str) -> Vec<String> {
    if let Ok(items) = serde_json::from_str(text) {
        return items;
    }
    let mut depth = 0_i32;
    let separates = |character| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        character == ',' && depth <= 0
    };
    text.split(separates)
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect()
}

/// A value with its full key.
struct Node {
    key: String,
    value: Value,
}

impl Node {
    /// Reads a single value as the type that the key has, which `expected` describes.
    fn parse<T>(&self, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, Error> {
        let parsed = scalar_text(&self.value).and_then(|text| parse(text.trim()));
        parsed.ok_or_else(|| self.is_not(expected))
    }

    fn is_not(&self, expected: &str) -> Error {
        let found = match &self.value.kind {
            ValueKind::Array(_) => "a list".to_owned(),
            ValueKind::Table(_) => "a section".to_owned(),
            ValueKind::String(text) => format!("{text:?}"),
            _ => self.value.to_string(),
        };
        Error::expected(expected, found)
    }

    /// Hands the value to a type, and puts its key on whatever error comes back.
    fn read<'de, S: de::DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        let key = self.key.clone();
        seed.deserialize(self).map_err(|error| Error { key: error.key.or(Some(key)), ..error })
    }
}

/// The children of a section or a list.
struct Children {
    rest: std::vec::IntoIter<(String, Node)>,
    next: Option<Node>,
}

impl Children {
    fn of(children: impl Iterator<Item = (String, Node)>) -> Children {
        // YAML's `key:` with nothing after it leaves the default in force.
        let set = children.filter(|(_, node)| node.value.kind != ValueKind::Nil);
        Children { rest: set.collect::<Vec<_>>().into_iter(), next: None }
    }
}

impl<'de> de::MapAccess<'de> for Children {
    type Error = Error;

    fn next_key_seed<S: de::DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some((name, node)) = self.rest.next() else { return Ok(None) };
        self.next = Some(node);
        seed.deserialize(name.into_deserializer()).map(Some)
    }

    fn next_value_seed<S: de::DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.next.take().map_or_else(|| Err(de::Error::custom("no value")), |node| node.read(seed))
    }
}

impl<'de> de::SeqAccess<'de> for Children {
    type Error = Error;

    fn next_element_seed<S: de::DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.rest.next().map(|(_, node)| node.read(seed)).transpose()
    }
}

/// Writes the methods that read a single value, and hand it to the visitor's method for its type.
macro_rules! parsed {
    ($($method:ident => $visit:ident),* ; $expected:expr, $parse:expr) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.parse($expected, $parse)?)
        }
    )*};
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

impl<'de> de::Deserializer<'de> for Node {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Node { key, value } = self;
        match value.kind {
            ValueKind::Nil => visitor.visit_unit(),
            ValueKind::Boolean(value) => visitor.visit_bool(value),
            ValueKind::I64(number) => visitor.visit_i64(number),
            ValueKind::I128(number) => visitor.visit_i128(number),
            ValueKind::U64(number) => visitor.visit_u64(number),
            ValueKind::U128(number) => visitor.visit_u128(number),
            ValueKind::Float(number) => visitor.visit_f64(number),
            ValueKind::String(text) => visitor.visit_string(text),
            ValueKind::Array(items) => {
                let child = |(index, value)| {
                    (String::new(), Node { key: format!("{key}[{index}]"), value })
                };
                visitor.visit_seq(Children::of(items.into_iter().enumerate().map(child)))
            }
            ValueKind::Table(table) => {
                let child = |(name, value): (String, _)| {
                    (name.clone(), Node { key: join(&key, &name), value })
                };
                visitor.visit_map(Children::of(table.into_iter().map(child)))
            }
        }
    }

    parsed!(deserialize_bool => visit_bool; "true or false", boolean);
    parsed!(deserialize_u8 => visit_u8, deserialize_u16 => visit_u16, deserialize_u32 => visit_u32,
        deserialize_u64 => visit_u64, deserialize_i32 => visit_i32, deserialize_i64 => visit_i64;
        "a whole number that is not negative or huge", |text| text.replace('_', "").parse().ok());
    parsed!(deserialize_f32 => visit_f32, deserialize_f64 => visit_f64;
        "a number", |text| text.parse().ok());

    fn deserialize_seq<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Error> {
        if let Some(text) = scalar_text(&self.value) {
            self.value = split_list(text.trim()).into();
        }
        match self.value.kind {
            ValueKind::Array(_) => self.deserialize_any(visitor),
            _ => Err(self.is_not(
                "a list (in TOML, each rule starts with double brackets, as [[topics]] does)",
            )),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value.kind {
            ValueKind::Table(_) => self.deserialize_any(visitor),
            _ => Err(self.is_not("a section with keys")),
        }
    }

    /// Numbers and booleans are text too.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_string(scalar_text(&self.value).ok_or_else(|| self.is_not("a single value"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let text = scalar_text(&self.value).unwrap_or_default();
        let known = variants.iter().find(|variant| variant.eq_ignore_ascii_case(text.trim()));
        visitor.visit_enum(known.map_or(text.as_str(), |variant| variant).into_deserializer())
    }

    forward_to_deserialize_any! {
        i8 i16 char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}
