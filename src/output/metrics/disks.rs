//! The metrics of the brokers' disks.

use partwise_core::model::disk::DiskOutlook;
use partwise_core::model::time::DAY;

use super::Scrape;
use super::family::{Family, Series};

const DISK: &[&str] = &["broker", "path"];

pub const FAMILIES: &[Family] = &[
    Family::labelled(
        "broker_disk_size_bytes",
        DISK,
        "The size of the file system under one of the broker's log directories.",
        |scrape, series| disks(scrape, series, |disk| Some(disk.size_bytes? as f64)),
    ),
    Family::labelled("broker_disk_free_bytes", DISK, "The room left on it.", |scrape, series| {
        disks(scrape, series, |disk| Some(disk.free_bytes? as f64));
    }),
    Family::labelled(
        "broker_disk_log_bytes",
        DISK,
        "The size of all the logs in the directory, internal and excluded topics too.",
        |scrape, series| disks(scrape, series, |disk| Some(disk.log_bytes as f64)),
    ),
    Family::labelled(
        "broker_disk_full_in_seconds",
        DISK,
        "Time until the disk is full, by the topics' mean rates and retention, or by a steady fall of its free space. Absent if that is not foreseen.",
        |scrape, series| disks(scrape, series, |disk| Some(disk.days_until_full? * DAY)),
    ),
];

fn disks(scrape: &Scrape<'_>, series: &mut Series<'_>, value: fn(&DiskOutlook) -> Option<f64>) {
    for broker in &scrape.review.cluster.brokers {
        let Some(id) = broker.id.map(|id| id.to_string()) else { continue };
        broker.disks.iter().for_each(|disk| series.add(&[&id, &disk.path], value(disk)));
    }
}
