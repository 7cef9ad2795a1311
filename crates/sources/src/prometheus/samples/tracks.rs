//! Follows the series of one figure through time.
//!
//! One figure may have several series: from replicas of the exporter or of Prometheus, from pods that
//! restarted, or from each broker that holds a partition. One point stands for them all.

use std::collections::{BTreeMap, VecDeque};

use partwise_core::model::Name;
use partwise_core::model::observation::Member;
use partwise_core::model::time::Time;

use crate::prometheus::exporter::{CLIENT_ID, MEMBER_HOST, MEMBER_ID};
use crate::prometheus::series::{Point, Series};

/// What the lag exporters call the member of a partition that has none.
const NO_MEMBER: [&str; 3] = ["", "unknown", "-"];

/// A sample takes the points after `since` and up to `time`.
#[derive(Clone, Copy)]
pub struct Moment {
    pub time: Time,
    pub since: Time,
}

/// A series, from the first point that no sample has used.
struct Track {
    points: VecDeque<Point>,
    owner: Option<Owner>,
}

/// The member that a series' labels name, with its id.
pub type Owner = (Name, Member);

/// The series of one figure.
#[derive(Default)]
pub struct Tracks(Vec<Track>);

/// By partition.
pub type Partitions = BTreeMap<usize, Tracks>;

impl Tracks {
    pub fn add(&mut self, series: Series) {
        let label = |name| Some(series.label(name)).filter(|text| !NO_MEMBER.contains(text));
        let member = || Member {
            host: label(MEMBER_HOST).map(Name::from),
            client_id: label(CLIENT_ID).map(Name::from),
            ..Member::default()
        };
        let owner = label(MEMBER_ID).map(|id| (id.into(), member()));
        self.0.push(Track { points: series.points.into(), owner });
    }

    /// The newest point that the moment has.
    pub fn newest(&mut self, moment: Moment) -> Option<(Point, Option<&Owner>)> {
        self.take(moment)
            .max_by(|(a, _), (b, _)| a.time.0.total_cmp(&b.time.0).then(a.whole().cmp(&b.whole())))
    }

    /// For end offsets, since a follower's is behind its leader's.
    pub fn highest(&mut self, moment: Moment) -> Option<Point> {
        let points = self.take(moment).map(|(point, _)| point);
        points.max_by(|a, b| a.whole().cmp(&b.whole()).then(a.time.0.total_cmp(&b.time.0)))
    }

    /// The newest value as a count. `None` if there is none, or it is above `most`.
    pub fn count(&mut self, moment: Moment, most: usize) -> Option<usize> {
        let count = usize::try_from(self.newest(moment)?.0.whole()?).ok()?;
        (count <= most).then_some(count)
    }

    /// Each series' last point of the moment.
    fn take(&mut self, moment: Moment) -> impl Iterator<Item = (Point, Option<&Owner>)> {
        self.0.iter_mut().filter_map(move |track| {
            let due = track.points.iter().take_while(|point| point.time <= moment.time).count();
            let point = track.points.drain(..due).next_back()?;
            (point.time > moment.since).then_some((point, track.owner.as_ref()))
        })
    }
}
