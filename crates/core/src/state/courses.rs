//! The steps that are under way, as version 2 stores them.
//!
//! An action is stored as the review's JSON has it, which later releases keep reading. One that this
//! partwise can't read is left out: it is no reason to refuse a history.

use serde::{Deserialize, Serialize};

use super::mapping::Stored;
use crate::advice::steps::progress::{self, Course, Courses as WorkingCourses};
use crate::model::Name;
use crate::model::time::Time;

#[derive(Default, Serialize, Deserialize)]
pub struct Courses(Vec<StoredCourse>);

#[derive(Serialize, Deserialize)]
struct StoredCourse {
    topic: Name,
    action: String,
    partitions: u32,
    passed: u32,
    time: f64,
}

impl Stored<WorkingCourses> for Courses {
    fn save(courses: &WorkingCourses) -> Courses {
        let stored = courses.begun().filter_map(|((topic, ..), course)| {
            Some(StoredCourse {
                topic: topic.clone(),
                action: serde_json::to_string(&course.action).ok()?,
                partitions: course.partitions,
                passed: course.passed as u32,
                time: course.time.0,
            })
        });
        Courses(stored.collect())
    }

    fn load(self) -> WorkingCourses {
        let courses = self.0.into_iter().filter_map(|stored| {
            let course = Course {
                action: serde_json::from_str(&stored.action).ok()?,
                partitions: stored.partitions,
                passed: stored.passed as usize,
                begun: true,
                was_open: true,
                time: Time(stored.time),
            };
            Some((progress::key(&stored.topic, &course.action), course))
        });
        WorkingCourses(courses.collect())
    }
}
