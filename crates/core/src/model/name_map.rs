//! A map by name that takes no more room than its entries, be they one or thousands.

use std::collections::HashMap;
use std::fmt;
use std::ops::Index;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Name, name_order};

/// A list in the order of its names, with the methods of a `BTreeMap`. That would take room for eleven
/// entries, however few there are.
///
/// An insertion moves all later entries, so add many with `extend` or `collect`, unless they come in order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameMap<V>(Vec<(Name, V)>);

pub type Iter<'a, V> =
    std::iter::Map<std::slice::Iter<'a, (Name, V)>, fn(&'a (Name, V)) -> (&'a Name, &'a V)>;

impl<V> NameMap<V> {
    pub const fn new() -> Self {
        NameMap(Vec::new())
    }

    pub fn with_capacity(entries: usize) -> Self {
        NameMap(Vec::with_capacity(entries))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the name is, or else where it belongs.
    fn place(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(known, _)| (**known).cmp(name))
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.place(name).is_ok()
    }

    pub fn get(&self, name: &str) -> Option<&V> {
        Some(&self.0[self.place(name).ok()?].1)
    }

    /// A `get` for names that come in order. It searches only where it has to skip entries, so it is
    /// quick both for a few names and for all of them.
    pub fn in_order<'a>(&'a self) -> impl FnMut(&Name) -> Option<&'a V> {
        let mut rest = &self.0[..];
        move |name| {
            let (skipped, found) = next_place(rest, name);
            let passed = rest.split_off(..skipped + usize::from(found))?;
            passed.get(skipped).map(|(_, value)| value)
        }
    }

    /// A `get` for many names in no order, which also gives each one's place. In a large map, a search
    /// by halves would wait for memory at most of its steps.
    pub fn hashed<'a>(&'a self) -> impl Fn(&str) -> Option<(usize, &'a V)> {
        let places: HashMap<&str, usize> = self.keys().map(Name::as_str).zip(0..).collect();
        move |name| places.get(name).map(|&place| (place, &self.0[place].1))
    }

    pub fn get_key_value(&self, name: &str) -> Option<(&Name, &V)> {
        let (name, value) = &self.0[self.place(name).ok()?];
        Some((name, value))
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut V> {
        let index = self.place(name).ok()?;
        Some(&mut self.0[index].1)
    }

    pub fn insert(&mut self, name: Name, value: V) {
        match self.place(&name) {
            Ok(index) => self.0[index].1 = value,
            Err(index) => self.insert_at(index, name, value),
        }
    }

    fn insert_at(&mut self, index: usize, name: Name, value: V) {
        if self.0.len() == self.0.capacity() {
            self.0.reserve_exact(1 + self.0.len() / 4);
        }
        self.0.insert(index, (name, value));
    }

    /// Of two entries with one name, the later counts.
    fn put_in_order(&mut self) {
        if !self.0.is_sorted_by(|(a, _), (b, _)| a < b) {
            self.0.reverse();
            self.0.sort_by(|(a, _), (b, _)| a.cmp(b));
            self.0.dedup_by(|(a, _), (b, _)| a == b);
        }
        self.0.shrink_to_fit();
    }

    pub fn entry(&mut self, name: Name) -> Entry<'_, V> {
        Entry { map: self, name }
    }

    pub fn remove(&mut self, name: &str) -> Option<V> {
        Some(self.0.remove(self.place(name).ok()?).1)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The names stay as they are, so they need not be compared again.
    pub fn map<W>(self, mut change: impl FnMut(&Name, V) -> W) -> NameMap<W> {
        let changed = self.0.into_iter().map(|(name, value)| {
            let value = change(&name, value);
            (name, value)
        });
        NameMap(changed.collect())
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Name, &mut V) -> bool) {
        self.0.retain_mut(|(name, value)| keep(name, value));
    }

    pub fn iter(&self) -> Iter<'_, V> {
        self.0.iter().map(|(name, value)| (name, value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Name, &mut V)> {
        self.0.iter_mut().map(|(name, value)| (&*name, value))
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
}

/// How many entries come before the name, and whether it is the next. It is often among the first few.
fn next_place<V>(entries: &[(Name, V)], name: &Name) -> (usize, bool) {
    let (near, far) = entries.split_at(entries.len().min(2));
    let mut orders = near.iter().map(|(known, _)| name_order(known, name)).enumerate();
    if let Some((place, order)) = orders.find(|(_, order)| order.is_ge()) {
        return (place, order.is_eq());
    }
    let place = far.binary_search_by(|(known, _)| name_order(known, name));
    (near.len() + place.unwrap_or_else(|place| place), place.is_ok())
}

/// A name that a map may or may not have.
pub struct Entry<'a, V> {
    map: &'a mut NameMap<V>,
    name: Name,
}

impl<'a, V> Entry<'a, V> {
    pub fn or_insert(self, value: V) -> &'a mut V {
        self.or_insert_with(|| value)
    }

    pub fn or_insert_with(self, value: impl FnOnce() -> V) -> &'a mut V {
        let Entry { map, name } = self;
        let index = map.place(&name).unwrap_or_else(|index| {
            map.insert_at(index, name, value());
            index
        });
        &mut map.0[index].1
    }

    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }
}

impl<V> Default for NameMap<V> {
    fn default() -> Self {
        NameMap::new()
    }
}

impl<V> Extend<(Name, V)> for NameMap<V> {
    fn extend<I: IntoIterator<Item = (Name, V)>>(&mut self, entries: I) {
        let (known, entries) = (self.0.len(), entries.into_iter());
        self.0.reserve_exact(entries.size_hint().0);
        self.0.extend(entries);
        if self.0.len() > known {
            self.put_in_order();
        } else {
            self.0.shrink_to_fit();
        }
    }
}

impl<V> FromIterator<(Name, V)> for NameMap<V> {
    fn from_iter<I: IntoIterator<Item = (Name, V)>>(entries: I) -> Self {
        let mut map = NameMap(entries.into_iter().collect());
        map.put_in_order();
        map
    }
}

impl<V, const N: usize> From<[(Name, V); N]> for NameMap<V> {
    fn from(entries: [(Name, V); N]) -> Self {
        entries.into_iter().collect()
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
    type IntoIter = Iter<'a, V>;

    fn into_iter(self) -> Iter<'a, V> {
        self.iter()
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

impl<V: Serialize> Serialize for NameMap<V> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self)
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for NameMap<V> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(NameMap::new())
    }
}

impl<'de, V: Deserialize<'de>> Visitor<'de> for NameMap<V> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = map.next_entry()? {
            if self.0.len() == self.0.capacity() {
                self.0.reserve_exact(self.0.len().max(1));
            }
            self.0.push((name, value));
        }
        self.put_in_order();
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn it_holds_what_a_btree_map_would(
            batches in prop::collection::vec(prop::collection::vec((0..30_u8, any::<u8>()), 0..12), 0..8)
        ) {
            let (mut map, mut model) = (NameMap::new(), BTreeMap::<Name, u8>::new());
            for (index, batch) in batches.iter().enumerate() {
                let entries = batch.iter().map(|(name, value)| (Name::from(name.to_string()), *value));
                model.extend(entries.clone());
                match index % 3 {
                    0 => map.extend(entries),
                    1 => entries.for_each(|(name, value)| *map.entry(name).or_default() = value),
                    _ => entries.for_each(|(name, value)| map.insert(name, value)),
                }
                prop_assert!(map.iter().eq(&model));
                for name in (0..30).map(|name| name.to_string()) {
                    prop_assert_eq!(map.get(&name), model.get(&*name));
                    let place = model.keys().position(|known| **known == *name);
                    prop_assert_eq!(map.hashed()(&name), place.zip(model.get(&*name)));
                }
                let asked: BTreeSet<_> = batches[0].iter().map(|(name, _)| Name::from(name.to_string())).collect();
                let mut get = map.in_order();
                prop_assert!(asked.iter().all(|name| get(name) == model.get(&**name)));
            }
        }
    }

    #[test]
    fn a_few_entries_take_no_more_room_than_they_need() {
        let mut map = NameMap::from([("b".into(), 1)]);
        map.insert("a".into(), 2);
        assert_eq!(map.0.capacity(), 2);
        let mut none = NameMap::<u8>::with_capacity(9);
        none.extend([]);
        assert_eq!(none.0.capacity(), 0);
    }
}
