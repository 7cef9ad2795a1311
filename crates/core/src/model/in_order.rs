//! Looks names up in a `BTreeMap` by walking through it, which takes no longer in a large map than in a
//! small one. A `NameMap` has its own `in_order`, which can also skip.

use std::iter::Peekable;

use super::{Name, name_order};

pub struct InOrder<I: Iterator>(Peekable<I>);

impl<'a, V, I: Iterator<Item = (&'a Name, V)>> InOrder<I> {
    pub fn new(map: impl IntoIterator<IntoIter = I>) -> Self {
        InOrder(map.into_iter().peekable())
    }

    /// Each name must come after the one that was asked for before.
    pub fn get(&mut self, name: &Name) -> Option<V> {
        loop {
            match name_order(self.0.peek()?.0, name) {
                std::cmp::Ordering::Less => _ = self.0.next(),
                std::cmp::Ordering::Equal => return self.0.next().map(|(_, value)| value),
                std::cmp::Ordering::Greater => return None,
            }
        }
    }
}

#[test]
fn it_finds_what_is_there_past_names_that_either_side_lacks() {
    let map = std::collections::BTreeMap::from(
        [("b", 1), ("c", 2), ("d", 3), ("f", 4)].map(|(k, v)| (k.into(), v)),
    );
    let mut walk = InOrder::new(&map);
    let found = ["a", "b", "e", "f", "g"].map(|name| walk.get(&name.into()).copied());
    assert_eq!(found, [None, Some(1), None, Some(4), None]);
}
