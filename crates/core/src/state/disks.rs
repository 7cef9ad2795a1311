//! How the used space of each disk has moved, as it is stored.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::mapping::{Stored, stored};
use crate::history::disk_use::{DiskUse, Point};
use crate::history::disks::Disks;
use crate::model::Name;

#[derive(Default, Serialize, Deserialize)]
pub struct StoredDisks {
    /// By broker and path.
    uses: BTreeMap<i32, BTreeMap<Name, StoredUse>>,
}

#[derive(Serialize, Deserialize)]
struct StoredUse {
    points: Vec<StoredPoint>,
}

#[derive(Serialize, Deserialize)]
struct StoredPoint {
    time: f64,
    bytes: f64,
}

impl Stored<Disks> for StoredDisks {
    fn save(disks: &Disks) -> Self {
        let mut uses = BTreeMap::<_, BTreeMap<_, _>>::new();
        for ((broker, path), disk) in &disks.uses {
            uses.entry(*broker).or_default().insert(path.clone(), Stored::save(disk));
        }
        StoredDisks { uses }
    }

    fn load(self) -> Disks {
        let mut disks = Disks::default();
        for (broker, by_path) in self.uses {
            disks
                .uses
                .extend(by_path.into_iter().map(|(path, disk)| ((broker, path), disk.load())));
        }
        disks
    }
}

stored!(StoredUse = DiskUse { points } unsaved { rises });
stored!(StoredPoint = Point { time, bytes });
