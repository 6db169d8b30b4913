//! A server's directory: its store, its keys and its description. Only their owner can read them, and a file is
//! replaced whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gavel_app::Secret;
use gavel_local::SqliteStore;
use gavel_pipeline::Failure;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::Description;

const DESCRIPTION: &str = "description.json";
const MOVE: &str = "move.json";
const LOCK: &str = "lock";
const STORE: &str = "gavel.db";
const LOCK_POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub struct Directory(PathBuf);

/// Keeps every other server out. The system frees it however the process ends.
pub struct Lock {
    _file: File,
}

/// Says that the gate is moving to a stack, or has moved. No server runs while it is there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub stack: String,
    /// Tells this move from any other that the stack has seen.
    pub id: String,
    pub is_done: bool,
}

impl Directory {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Makes the directory if need be. Waits up to `patience` for a server that has it to stop.
    pub async fn lock(&self, patience: Duration) -> Result<Lock, Failure> {
        let path = self.0.join(LOCK);
        let file = self.create_private(&path).map_err(|error| unusable(&self.0, error))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { _file: file }),
                Err(TryLockError::WouldBlock) if started.elapsed() < patience => tokio::time::sleep(LOCK_POLL).await,
                Err(TryLockError::WouldBlock) => {
                    return Err(Failure::permanent(format!("another server is running in {}", self.0.display())));
                }
                Err(TryLockError::Error(error)) => return Err(unusable(&path, error)),
            }
        }
    }

    pub fn is_served(&self) -> bool {
        File::open(self.0.join(LOCK)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn open_store(&self) -> Result<SqliteStore, Failure> {
        SqliteStore::open_with_queues(&self.0.join(STORE))
    }

    /// `None` if no server has started here.
    pub fn description(&self) -> Result<Option<Description>, Failure> {
        self.read_json(DESCRIPTION)
    }

    pub fn required_description(&self) -> Result<Description, Failure> {
        let place = self.0.display();
        let none = format!("there is no server in {place}: start one with `gavel serve`, or act as the user who did");
        self.description()?.ok_or_else(|| Failure::permanent(none))
    }

    pub fn put_description(&self, description: &Description) -> Result<(), Failure> {
        self.write_json(DESCRIPTION, description)
    }

    pub fn current_move(&self) -> Result<Option<Move>, Failure> {
        self.read_json(MOVE)
    }

    pub fn put_move(&self, to: &Move) -> Result<(), Failure> {
        self.write_json(MOVE, to)
    }

    /// Fails, and says where the gate is, unless it is still here.
    pub fn check_not_moved(&self) -> Result<(), Failure> {
        let Some(Move { stack, is_done, .. }) = self.current_move()? else { return Ok(()) };
        Err(Failure::permanent(match is_done {
            true => format!("this server has moved to the stack {stack}: use --stack {stack}"),
            false => format!(
                "this server is moving to the stack {stack}. `gavel move --stack {stack}` finishes that; to serve here \
                 instead, delete {}",
                self.0.join(MOVE).display()
            ),
        }))
    }

    pub fn secret(&self, secret: Secret) -> Result<Option<SecretString>, Failure> {
        Ok(self.read(&format!("{secret}.json"))?.map(Into::into))
    }

    pub fn put_secret(&self, secret: Secret, json: &SecretString) -> Result<(), Failure> {
        self.write(&format!("{secret}.json"), json.expose_secret())
    }

    /// Sets the permissions of every other file too, since a copy from a backup may have lost them.
    fn create_private(&self, path: &Path) -> io::Result<File> {
        fs::create_dir_all(&self.0)?;
        let file = File::create(path)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            fs::set_permissions(&self.0, fs::Permissions::from_mode(0o700))?;
            for entry in fs::read_dir(&self.0)? {
                let entry = entry?;
                if entry.file_type()?.is_file() {
                    fs::set_permissions(entry.path(), fs::Permissions::from_mode(0o600))?;
                }
            }
        }
        Ok(file)
    }

    fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Failure> {
        let parse =
            |json: String| serde_json::from_str(&json).map_err(|error| unusable(&self.0.join(name), error.into()));
        self.read(name)?.map(parse).transpose()
    }

    fn write_json(&self, name: &str, value: &impl Serialize) -> Result<(), Failure> {
        self.write(name, &serde_json::to_string_pretty(value).expect("it is plain data"))
    }

    fn read(&self, name: &str) -> Result<Option<String>, Failure> {
        let path = self.0.join(name);
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| unusable(&path, error)),
        }
    }

    fn write(&self, name: &str, text: &str) -> Result<(), Failure> {
        let path = self.0.join(name);
        let replace = || {
            // Only its owner can read a temporary file.
            let mut file = NamedTempFile::new_in(&self.0)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            #[cfg(unix)]
            {
                // The server could not read a key that root had stored for it.
                let owner = std::os::unix::fs::MetadataExt::uid(&self.0.metadata()?);
                std::os::unix::fs::fchown(&file, Some(owner), None)?;
            }
            file.persist(&path)?;
            if cfg!(unix) { File::open(&self.0)?.sync_all() } else { Ok(()) }
        };
        replace().map_err(|error| unusable(&path, error))
    }
}

/// It is retryable, since the cause may be a full disk or too many open files.
fn unusable(path: &Path, error: io::Error) -> Failure {
    Failure::retry(format!("{} can't be used: {error}", path.display()))
}
