//! A map by name that takes no more room than its entries, be they one or thousands.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut, Index};

use litemap::LiteMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Name;

/// A list in the order of its names. A `BTreeMap` would take room for eleven entries, however few
/// there are, and most groups read one topic.
///
/// An insertion moves all later entries, so add many with `extend` or `collect`, unless they come in order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameMap<V>(LiteMap<Name, V>);

impl<V> NameMap<V> {
    pub const fn new() -> Self {
        NameMap(LiteMap::new_vec())
    }

    pub fn with_capacity(entries: usize) -> Self {
        NameMap(LiteMap::with_capacity(entries))
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Option<&V> {
        self.0.get(name)
    }

    pub fn get_key_value(&self, name: &str) -> Option<(&Name, &V)> {
        self.0.get_indexed(self.0.find_index(name).ok()?)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut V> {
        self.0.get_mut(name)
    }

    pub fn insert(&mut self, name: Name, value: V) {
        if self.0.is_empty() {
            // Left to itself, the list would start with room for four.
            self.0 = LiteMap::with_capacity(1);
        }
        self.0.insert(name, value);
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Name> + Clone {
        self.0.iter().map(|(name, _)| name)
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = &V> + Clone {
        self.0.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    pub fn map<W>(self, mut change: impl FnMut(&Name, V) -> W) -> NameMap<W> {
        let changed = self.into_iter().map(|(name, value)| {
            let value = change(&name, value);
            (name, value)
        });
        changed.collect()
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Name, &mut V) -> bool) {
        self.edit_list(|list| list.retain_mut(|(name, value)| keep(name, value)));
    }

    /// `edit` must leave the entries in their order.
    fn edit_list(&mut self, edit: impl FnOnce(&mut Vec<(Name, V)>)) {
        let mut list = std::mem::take(&mut self.0).into_tuple_vec();
        edit(&mut list);
        self.0 = LiteMap::from_sorted_store_unchecked(list);
    }
}

impl<V> Deref for NameMap<V> {
    type Target = LiteMap<Name, V>;

    fn deref(&self) -> &LiteMap<Name, V> {
        &self.0
    }
}

impl<V> DerefMut for NameMap<V> {
    fn deref_mut(&mut self) -> &mut LiteMap<Name, V> {
        &mut self.0
    }
}

impl<V> IntoIterator for NameMap<V> {
    type Item = (Name, V);
    type IntoIter = std::vec::IntoIter<(Name, V)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, V> IntoIterator for &'a NameMap<V> {
    type Item = (&'a Name, &'a V);
    type IntoIter = <&'a LiteMap<Name, V> as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<V> Default for NameMap<V> {
    fn default() -> Self {
        NameMap::new()
    }
}

/// Of two entries with one name, the later counts.
impl<V> Extend<(Name, V)> for NameMap<V> {
    fn extend<I: IntoIterator<Item = (Name, V)>>(&mut self, entries: I) {
        let entries = entries.into_iter();
        self.edit_list(|list| list.reserve_exact(entries.size_hint().0));
        self.0.extend(entries);
        self.edit_list(Vec::shrink_to_fit);
    }
}

impl<V> FromIterator<(Name, V)> for NameMap<V> {
    fn from_iter<I: IntoIterator<Item = (Name, V)>>(entries: I) -> Self {
        let mut map = NameMap::new();
        map.extend(entries);
        map
    }
}

impl<V, const N: usize> From<[(Name, V); N]> for NameMap<V> {
    fn from(entries: [(Name, V); N]) -> Self {
        entries.into_iter().collect()
    }
}

impl<V, N: AsRef<str> + ?Sized> Index<&N> for NameMap<V> {
    type Output = V;

    #[track_caller]
    fn index(&self, name: &N) -> &V {
        self.get(name.as_ref()).expect("a name that the map has")
    }
}

impl<V: fmt::Debug> fmt::Debug for NameMap<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

/// Always as a map: `LiteMap` itself writes an empty one as a list.
impl<V: Serialize> Serialize for NameMap<V> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self)
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for NameMap<V> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(BTreeMap::deserialize(input)?.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_read_in_any_order_and_written_as_a_map_in_the_order_of_its_names() {
        let again = |json| {
            serde_json::to_string(&serde_json::from_str::<NameMap<u8>>(json).unwrap()).unwrap()
        };
        assert_eq!(again(r#"{"b":1,"a":2,"b":3}"#), r#"{"a":2,"b":3}"#);
        assert_eq!(again("{}"), "{}");
    }

    #[test]
    fn a_few_entries_take_no_more_room_than_they_need() {
        let room = |map: NameMap<u8>| map.0.into_tuple_vec().capacity();
        assert_eq!(room([("b".into(), 1), ("a".into(), 2)].into()), 2);
        let (mut one, mut none) = (NameMap::new(), NameMap::with_capacity(9));
        one.insert("a".into(), 1);
        none.extend([]);
        assert_eq!((room(one), room(none)), (1, 0));
    }
}
