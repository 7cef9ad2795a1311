//! Follows files that are rotated while the process runs.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tracing::{info, warn};

/// A file's inode, size and time of change.
type Stamp = Option<(u64, u64, i64, i64)>;

/// A value that is made again when its files change. While they are unusable, as they are halfway
/// through a rotation, the old value serves.
pub struct Watched<T> {
    what: &'static str,
    files: Vec<PathBuf>,
    make: Box<dyn Fn() -> anyhow::Result<T> + Send + Sync>,
    made: Mutex<(Vec<Stamp>, T)>,
}

impl<T: Clone> Watched<T> {
    pub fn new(
        what: &'static str,
        files: Vec<PathBuf>,
        make: impl Fn() -> anyhow::Result<T> + Send + Sync + 'static,
    ) -> anyhow::Result<Watched<T>> {
        let made = Mutex::new((stamps(&files), make()?));
        Ok(Watched { what, files, make: Box::new(make), made })
    }

    pub fn current(&self) -> T {
        let (now, what) = (stamps(&self.files), self.what);
        let mut made = self.made.lock();
        if made.0 != now {
            made.0 = now;
            match (self.make)() {
                Ok(value) => {
                    made.1 = value;
                    info!("took up the new {what}");
                }
                Err(error) => warn!("keeping the old {what}: {error:#}"),
            }
        }
        made.1.clone()
    }
}

fn stamps(files: &[PathBuf]) -> Vec<Stamp> {
    files.iter().map(|path| stamp(path)).collect()
}

/// Changes when the file does, or when a link is pointed at another, as Kubernetes does.
pub fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
