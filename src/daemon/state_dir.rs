//! Keeps the history in a directory, across restarts and crashes.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use partwise_core::pipeline::Memory;
use partwise_core::state::{self, Unreadable};
use tracing::{debug, info, warn};

use super::published::Published;
use super::sampling_log::LogLimiter;
use crate::config::Config;

const FILE: &str = "partwise.state";
const UNFINISHED: &str = "partwise.state.tmp";
const LOCK: &str = "partwise.lock";

/// A state directory that this process has to itself.
#[derive(Debug)]
pub struct StateDir {
    pub save_interval: Duration,
    dir: PathBuf,
    peak_window: Duration,
    /// The system releases it when the process ends, however it ends.
    _lock: File,
    last_attempt: Instant,
    /// A sample has come since the last save.
    unsaved: bool,
    failures: LogLimiter,
}

impl StateDir {
    /// Locks the directory, which it creates if need be, and reads the history in it.
    pub fn open(dir: &Path, config: &Config) -> anyhow::Result<(StateDir, Memory)> {
        let state = StateDir::lock(dir, config)?;
        let memory = state.load()?;
        Ok((state, memory))
    }

    /// Locks a directory that has no history, for [`StateDir::seed`].
    pub fn create(dir: &Path, config: &Config) -> anyhow::Result<StateDir> {
        let state = StateDir::lock(dir, config)?;
        ensure!(
            !state.file().exists(),
            "{} exists; choose a directory without a history",
            state.file().display()
        );
        Ok(state)
    }

    pub fn seed(self, memory: &Memory) -> anyhow::Result<()> {
        let saved = self.replace_file(memory);
        saved.with_context(|| format!("cannot save the history in {}", self.dir.display()))
    }

    fn lock(dir: &Path, config: &Config) -> anyhow::Result<StateDir> {
        let unusable = || format!("cannot use the state directory {}", dir.display());
        fs::create_dir_all(dir).with_context(unusable)?;
        let lock = File::options()
            .append(true)
            .create(true)
            .open(dir.join(LOCK))
            .with_context(unusable)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "the state directory {} is in use by another partwise; give each its own",
                    dir.display()
                );
            }
            Err(TryLockError::Error(error)) => return Err(error).with_context(unusable),
        }
        Ok(StateDir {
            save_interval: config.state.save_interval,
            peak_window: config.advice.peak_window,
            dir: dir.to_owned(),
            _lock: lock,
            last_attempt: Instant::now(),
            unsaved: false,
            failures: LogLimiter::default(),
        })
    }

    fn file(&self) -> PathBuf {
        self.dir.join(FILE)
    }

    fn load(&self) -> anyhow::Result<Memory> {
        let path = self.file();
        let name = path.display();
        let file = File::open(&path).map_err(Unreadable::Io);
        match file.and_then(|file| state::read(file, self.peak_window)) {
            Ok(memory) => {
                let last_sample = memory.last_sample().map(|time| time.0);
                info!(
                    cluster_id = memory.cluster_id(),
                    last_sample, "resumed the history in {name}"
                );
                Ok(memory)
            }
            Err(Unreadable::Io(error)) if error.kind() == ErrorKind::NotFound => {
                Ok(Memory::default())
            }
            Err(Unreadable::Io(error)) => bail!("cannot read the state file {name}: {error}"),
            Err(newer @ (Unreadable::Newer(_) | Unreadable::Unknown(_))) => {
                bail!(
                    "the state file {name} is from a newer partwise: {newer}; upgrade, or move the file away"
                );
            }
            Err(Unreadable::Damaged(cause)) => {
                let aside = self.set_aside("damaged")?;
                warn!(
                    cause,
                    "the state file is damaged; it is kept as {}, and history starts anew",
                    aside.display()
                );
                Ok(Memory::default())
            }
        }
    }

    /// Gives the state file a name that nothing else has.
    fn set_aside(&self, suffix: &str) -> anyhow::Result<PathBuf> {
        let mut path = self.dir.join(format!("{FILE}.{suffix}"));
        for number in 2.. {
            if path.symlink_metadata().is_err() {
                break;
            }
            path = self.dir.join(format!("{FILE}.{suffix}.{number}"));
        }
        let moved = fs::rename(self.file(), &path);
        moved.with_context(|| format!("cannot set the state file aside as {}", path.display()))?;
        Ok(path)
    }

    /// To be called before each sample is learnt. Where it comes from another cluster than `memory`
    /// does, that history is parked, and the one to go on with is returned: so a wrong address
    /// neither mixes two clusters nor loses anything.
    pub fn follow(
        &mut self,
        cluster: Option<&str>,
        memory: &Memory,
        published: &Published,
    ) -> anyhow::Result<Option<Memory>> {
        let known = memory.cluster_id();
        let Some(cluster) = cluster.filter(|&cluster| Some(cluster) != known) else {
            self.unsaved = true;
            return Ok(None);
        };
        if let Some(known) = known {
            self.save(memory, published);
            let kept = self.file().exists().then(|| self.set_aside(&parking(known))).transpose()?;
            let kept_as = kept.map(|path| path.display().to_string());
            warn!(
                was = known,
                now = cluster,
                kept_as,
                "the cluster's id has changed, so its history is set aside"
            );
        }
        self.unsaved = true;
        let parked = self.dir.join(format!("{FILE}.{}", parking(cluster)));
        if parked.exists() && !self.file().exists() {
            fs::rename(&parked, self.file())
                .with_context(|| format!("cannot take up {}", parked.display()))?;
        } else if known.is_none() {
            return Ok(None);
        }
        self.load().map(Some)
    }

    /// Saves now if the next chance, which comes `next_in` from now, would be late.
    pub fn save_if_due(&mut self, memory: &Memory, next_in: Duration, published: &Published) {
        if self.last_attempt.elapsed() + next_in >= self.save_interval {
            self.save(memory, published);
        }
    }

    /// A failure leaves the last good file as it is, and is no reason to stop watching the cluster.
    pub fn save(&mut self, memory: &Memory, published: &Published) {
        if !self.unsaved {
            return;
        }
        // Counted from the newest sample that is saved, since a crash loses all that follows it.
        let began = Instant::now();
        let age = memory
            .last_sample()
            .and_then(|time| Duration::try_from_secs_f64(super::now() - time).ok());
        self.last_attempt =
            began.checked_sub(age.unwrap_or_default().min(self.save_interval)).unwrap_or(began);
        match self.replace_file(memory) {
            Ok(()) => {
                self.unsaved = false;
                published.edit().stats.last_save = Some(super::now());
                debug!(seconds = began.elapsed().as_secs_f64(), "saved the history");
                if self.failures.clear() {
                    info!("the history is being saved again");
                }
            }
            Err(error) => {
                published.edit().stats.save_errors += 1;
                if self.failures.allows(&error.to_string()) {
                    warn!("cannot save the history in {}: {error}", self.dir.display());
                }
            }
        }
    }

    pub fn save_at_exit(&mut self, memory: &Memory, published: &Published) -> anyhow::Result<()> {
        self.save(memory, published);
        let dir = self.dir.display();
        anyhow::ensure!(!self.unsaved, "what was learnt since the last save in {dir} is lost");
        Ok(())
    }

    fn replace_file(&self, memory: &Memory) -> io::Result<()> {
        let unfinished = self.dir.join(UNFINISHED);
        let write = |mut file: File| state::write(memory, &mut file).and_then(|()| file.sync_all());
        let written = File::create(&unfinished).and_then(write);
        // On a full disk, half a file only makes things worse.
        written.inspect_err(|_| _ = fs::remove_file(&unfinished))?;
        fs::rename(unfinished, self.file())?;
        File::open(&self.dir)?.sync_all()
    }
}

/// The suffix of a parked history. The id comes from the cluster, so it must not be able to name a path.
fn parking(cluster: &str) -> String {
    let safe: String = form_urlencoded::byte_serialize(cluster.as_bytes()).collect();
    format!("cluster-{safe:.200}")
}

#[cfg(test)]
mod tests {
    use partwise_core::state::testing::{bytes_of, learnt_from, parts, with_body};
    use tempfile::TempDir;

    use super::*;

    #[test]
    fn a_whole_file_that_cannot_be_decoded_stops_the_start_and_is_left_alone() {
        let (dir, good) = (TempDir::new().unwrap(), bytes_of(learnt_from("a").memory()));
        let body = parts(&good).1;
        let file = with_body(&good, &body[..body.len() - 1]);
        fs::write(dir.path().join(FILE), &file).unwrap();
        let error = StateDir::open(dir.path(), &Config::default()).unwrap_err().to_string();
        assert!(error.contains("is whole, but") && error.contains("upgrade"), "{error}");
        assert_eq!(fs::read(dir.path().join(FILE)).unwrap(), file);
    }

    #[test]
    fn a_damaged_file_never_takes_the_place_of_an_earlier_one() {
        let dir = TempDir::new().unwrap();
        for text in ["first", "second"] {
            fs::write(dir.path().join(FILE), text).unwrap();
            StateDir::open(dir.path(), &Config::default()).unwrap();
        }
        let kept = |name| fs::read_to_string(dir.path().join(name)).unwrap();
        assert_eq!(
            [kept("partwise.state.damaged"), kept("partwise.state.damaged.2")],
            ["first", "second"]
        );
    }

    #[test]
    fn a_failed_save_leaves_the_last_good_file() {
        let (dir, published) = (TempDir::new().unwrap(), Published::new());
        let (mut state, _) = StateDir::open(dir.path(), &Config::default()).unwrap();
        let good = bytes_of(learnt_from("a").memory());
        fs::write(dir.path().join(FILE), &good).unwrap();
        std::os::unix::fs::symlink("/dev/full", dir.path().join(UNFINISHED)).unwrap();
        state.unsaved = true;
        state.save(&Memory::default(), &published);
        assert_eq!(
            (fs::read(dir.path().join(FILE)).unwrap(), published.read().stats.save_errors),
            (good, 1)
        );
    }

    #[test]
    fn a_history_comes_back_with_its_cluster() {
        let (dir, published) = (TempDir::new().unwrap(), Published::new());
        let (mut state, empty) = StateDir::open(dir.path(), &Config::default()).unwrap();
        let mut follow = |cluster, memory| {
            let taken_up = state.follow(cluster, memory, &published).unwrap();
            taken_up.map(|memory: Memory| memory.cluster_id().map(str::to_owned))
        };
        let (first, second) = (learnt_from("../a"), learnt_from("b"));
        assert_eq!(follow(Some("../a"), &empty), None);
        assert_eq!(follow(None, first.memory()), None);
        assert_eq!(follow(Some("b"), first.memory()), Some(None));
        assert_eq!(follow(Some("../a"), second.memory()), Some(Some("../a".to_owned())));
        assert_eq!(follow(Some("b"), first.memory()), Some(Some("b".to_owned())));
        assert!(dir.path().join("partwise.state.cluster-..%2Fa").exists());
    }
}
