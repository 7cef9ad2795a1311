//! How a stored type stands for a working one, for plain values and for containers of them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::history::clock::HistoryTime;
use crate::model::time::Time;
use crate::model::{Name, NameMap};

/// A stored type that stands for the working type `W`.
pub trait Stored<W> {
    fn save(working: &W) -> Self;
    fn load(self) -> W;
}

/// Maps two structs field by field, or two enums variant by variant. Fields after `renamed` are
/// written `stored as working`, the fields after `unsaved` are loaded as their defaults, and those after
/// `migrated` are only read from older files. Every field must be named, so none is forgotten.
macro_rules! stored {
    (enum $stored:ty = $working:ident { $($variant:ident)* }) => {
        impl Stored<$working> for $stored {
            fn save(working: &$working) -> Self {
                match working { $($working::$variant => Self::$variant,)* }
            }
            fn load(self) -> $working {
                match self { $(Self::$variant => $working::$variant,)* }
            }
        }
    };
    ($stored:ty = $working:ident { $($field:ident),* }
        $(renamed { $($old:ident as $new:ident),* })? $(unsaved { $($unsaved:ident),* })?
        $(migrated { $($migrated:ident),* })?
    ) => {
        impl Stored<$working> for $stored {
            fn save(working: &$working) -> Self {
                Self {
                    $($field: Stored::save(&working.$field),)*
                    $($($old: Stored::save(&working.$new),)*)?
                    $($($migrated: Default::default(),)*)?
                }
            }
            fn load(self) -> $working {
                $working {
                    $($field: self.$field.load(),)*
                    $($($new: self.$old.load(),)*)?
                    $($($unsaved: Default::default(),)*)?
                }
            }
        }
    };
}
pub(super) use stored;

/// Lets stored types stand for their working types in a `Box` too.
macro_rules! stored_in_boxes {
    ($($stored:ty = $working:ty),*) => {$(
        impl Stored<Box<$working>> for $stored {
            fn save(working: &Box<$working>) -> Self {
                Stored::<$working>::save(working)
            }
            fn load(self) -> Box<$working> {
                Box::new(self.load())
            }
        }
    )*};
}
pub(super) use stored_in_boxes;

macro_rules! stored_as_they_are {
    ($($plain:ty),*) => {$(
        impl Stored<$plain> for $plain {
            fn save(working: &$plain) -> Self {
                working.clone()
            }
            fn load(self) -> $plain {
                self
            }
        }
    )*};
}
stored_as_they_are!(bool, u8, i32, i64, u32, u64, f32, f64, String, Name, [Option<f32>; 2]);

macro_rules! stored_as_lists {
    ($($list:ty),*) => {$(
        impl<W, S: Stored<W>> Stored<$list> for Vec<S> {
            fn save(working: &$list) -> Self {
                working.iter().map(S::save).collect()
            }
            fn load(self) -> $list {
                self.into_iter().map(S::load).collect()
            }
        }
    )*};
}
stored_as_lists!(Vec<W>, VecDeque<W>, Arc<[W]>, Box<[W]>, SmallVec<[W; 4]>);

impl Stored<Time> for f64 {
    fn save(working: &Time) -> f64 {
        working.0
    }
    fn load(self) -> Time {
        Time(self)
    }
}

impl Stored<HistoryTime> for f64 {
    fn save(working: &HistoryTime) -> f64 {
        working.0
    }
    fn load(self) -> HistoryTime {
        HistoryTime(self)
    }
}

impl<W, S: Stored<W>> Stored<Option<W>> for Option<S> {
    fn save(working: &Option<W>) -> Self {
        working.as_ref().map(S::save)
    }
    fn load(self) -> Option<W> {
        self.map(S::load)
    }
}

impl<V, W, R: Stored<V>, S: Stored<W>> Stored<(V, W)> for (R, S) {
    fn save((first, second): &(V, W)) -> Self {
        (R::save(first), S::save(second))
    }
    fn load(self) -> (V, W) {
        (self.0.load(), self.1.load())
    }
}

impl<V: Ord, W, R: Stored<V> + Ord, S: Stored<W>> Stored<BTreeMap<V, W>> for BTreeMap<R, S> {
    fn save(working: &BTreeMap<V, W>) -> Self {
        working.iter().map(|(key, value)| (R::save(key), S::save(value))).collect()
    }
    fn load(self) -> BTreeMap<V, W> {
        self.into_iter().map(Stored::load).collect()
    }
}

impl<W, S: Stored<W>> Stored<NameMap<W>> for BTreeMap<Name, S> {
    fn save(working: &NameMap<W>) -> Self {
        working.iter().map(|(name, value)| (name.clone(), S::save(value))).collect()
    }
    fn load(self) -> NameMap<W> {
        self.into_iter().map(|(name, value)| (name, value.load())).collect()
    }
}
