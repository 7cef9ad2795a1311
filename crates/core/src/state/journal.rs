//! The journal as version 2 stores it.
//!
//! Statuses and concerns are stored by name. One that this partwise does not know is left out as it is
//! read: the journal only dates the advice, and is no reason to refuse a history.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::mapping::{Stored, stored};
use crate::advice::journal::{self as working, Baseline, Course, Key, Mark};
use crate::model::concern::Concern;
use crate::model::time::Time;

/// A group, the name of a status or concern, and what is kept about it.
type Row<T> = (Option<Name>, String, T);

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    began: Option<f64>,
    topics: BTreeMap<Name, Page>,
    cluster: Page,
}

#[derive(Default, Serialize, Deserialize)]
struct Page {
    gone: Option<f64>,
    statuses: Vec<Row<f64>>,
    courses: Vec<Row<StoredCourse>>,
    baselines: Vec<Row<StoredBaseline>>,
}

#[derive(Serialize, Deserialize)]
struct StoredCourse {
    since: f64,
    marks: Vec<StoredMark>,
}

#[derive(Serialize, Deserialize)]
struct StoredMark {
    time: f64,
    holds: bool,
    level: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct StoredBaseline {
    until: i32,
    reason: String,
    level: Option<f64>,
    exceeded: Option<f64>,
}

use crate::model::Name;
use working::Journal as WorkingJournal;
stored!(Journal = WorkingJournal { began, topics, cluster });
stored!(StoredCourse = Course { since, marks });
stored!(StoredMark = Mark { time, holds, level });
stored!(StoredBaseline = Baseline { until, reason, level, exceeded });

fn save_rows<W, S: Stored<W>>(map: &BTreeMap<Key, W>) -> Vec<Row<S>> {
    map.iter().map(|((group, what), it)| (group.clone(), what.to_string(), S::save(it))).collect()
}

fn load_rows<W, S: Stored<W>>(rows: Vec<Row<S>>) -> impl Iterator<Item = (Key, W)> {
    rows.into_iter().filter_map(|(group, what, it)| Some(((group, what.parse().ok()?), it.load())))
}

impl Stored<Arc<working::Page>> for Page {
    fn save(page: &Arc<working::Page>) -> Page {
        let statuses = page.statuses.iter();
        Page {
            gone: Stored::save(&page.gone),
            statuses: statuses.map(|(g, it, since)| (g.clone(), it.to_string(), since.0)).collect(),
            courses: save_rows(&page.courses),
            baselines: save_rows(&page.baselines),
        }
    }

    fn load(self) -> Arc<working::Page> {
        let status = |((group, what), since): (Key, Time)| match what {
            Concern::Status(status) => Some((group, status, since)),
            _ => None,
        };
        let mut statuses: Vec<_> = load_rows(self.statuses).filter_map(status).collect();
        statuses.sort_by(|a, b| a.0.cmp(&b.0));
        Arc::new(working::Page {
            gone: self.gone.load(),
            statuses,
            courses: load_rows(self.courses).collect(),
            baselines: load_rows(self.baselines).collect(),
        })
    }
}
