//! A list of rules from the config, that remembers which of them match each name.
//!
//! Every sample and every review asks for the rule of each topic and group, and trying a thousand
//! patterns each time would cost more than all the rest.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use elsa::sync::FrozenMap;
use parking_lot::Mutex;

/// Names that are remembered. Groups that are named by pod come without end, so then all are forgotten.
const MOST_NAMES: usize = 200_000;

pub trait Rule {
    fn matches(&self, name: &str) -> bool;
}

/// A rule that overrides some keys, and leaves the others to the rules after it.
pub trait Override: Rule + Default {
    /// Each key that this rule does not set comes from `later`.
    fn or(self, later: &Self) -> Self;

    /// Whether it sets a key that `earlier` does not.
    fn adds_to(&self, earlier: &Self) -> bool;
}

/// The places in the list of the rules that match one name.
type Matches = Arc<[usize]>;

#[derive(derive_more::Debug, serde::Deserialize)]
#[serde(from = "Vec<R>", bound = "R: serde::Deserialize<'de>")]
#[debug("{list:?}")]
pub struct Rules<R> {
    list: Vec<R>,
    /// Shared with clones, so that a what-if starts with what the reviews have found.
    resolved: Arc<Resolved<R>>,
}

struct Resolved<R> {
    by_name: Mutex<HashMap<Box<str>, Matches>>,
    merged: FrozenMap<Matches, Box<R>>,
    empty: std::sync::OnceLock<R>,
}

impl<R: Rule> Rules<R> {
    fn places(&self, name: &str) -> Matches {
        if let Some(known) = self.resolved.by_name.lock().get(name) {
            return known.clone();
        }
        let places: Matches =
            (0..self.list.len()).filter(|at| self.list[*at].matches(name)).collect();
        let mut by_name = self.resolved.by_name.lock();
        if by_name.len() >= MOST_NAMES {
            by_name.clear();
        }
        by_name.insert(name.into(), places.clone());
        places
    }

    /// In the order of the list.
    pub fn matching(&self, name: &str) -> Vec<&R> {
        if self.list.is_empty() {
            return Vec::new();
        }
        self.places(name).iter().map(|at| &self.list[*at]).collect()
    }
}

impl<R: Override> Rules<R> {
    /// One rule in which each key comes from the first matching rule that sets it.
    pub fn merged(&self, name: &str) -> &R {
        let empty = || self.resolved.empty.get_or_init(R::default);
        if self.list.is_empty() {
            return empty();
        }
        let places = self.places(name);
        match *places {
            [] => empty(),
            [only] => &self.list[only],
            _ => self.resolved.merged.insert_with(places.clone(), || {
                Box::new(places.iter().fold(R::default(), |rule, at| rule.or(&self.list[*at])))
            }),
        }
    }
}

impl<R> From<Vec<R>> for Rules<R> {
    fn from(list: Vec<R>) -> Rules<R> {
        let resolved = Resolved {
            by_name: Mutex::default(),
            merged: FrozenMap::new(),
            empty: Default::default(),
        };
        Rules { list, resolved: Arc::new(resolved) }
    }
}

impl<R> Default for Rules<R> {
    fn default() -> Rules<R> {
        Vec::new().into()
    }
}

impl<R: Clone> Clone for Rules<R> {
    fn clone(&self) -> Rules<R> {
        Rules { list: self.list.clone(), resolved: self.resolved.clone() }
    }
}

impl<R: PartialEq> PartialEq for Rules<R> {
    fn eq(&self, other: &Rules<R>) -> bool {
        self.list == other.list
    }
}

impl<R> Deref for Rules<R> {
    type Target = Vec<R>;

    fn deref(&self) -> &Vec<R> {
        &self.list
    }
}

/// Whoever may change the list makes it forget what it had resolved.
impl<R> DerefMut for Rules<R> {
    fn deref_mut(&mut self) -> &mut Vec<R> {
        *self = std::mem::take(&mut self.list).into();
        &mut self.list
    }
}
