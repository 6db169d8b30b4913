//! A copy of the index and an empty object store that reads through to the real one, so that staging writes nothing
//! to the repository.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::process::Command;

use gavel_pipeline::Failure;
use tempfile::TempDir;

use super::Git;
use super::process::run;

const SETTINGS: [&str; 10] = [
    // A split index would write its other half into the repository, and writing any index runs a hook.
    "core.splitIndex=false",
    "core.hooksPath=/dev/null",
    "core.safecrlf=false",
    // These could hide an edit, here or in a submodule.
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "status.showUntrackedFiles=normal",
    // The objects are thrown away, so they are not worth compressing or syncing.
    "core.looseCompression=0",
    "core.fsync=none",
    "core.bigFileThreshold=17m",
];

pub(super) struct Scratch<'a> {
    repository: &'a Git,
    directory: TempDir,
}

impl<'a> Scratch<'a> {
    pub fn of(repository: &'a Git) -> Result<Self, Failure> {
        let index = &repository.index;
        let make = || -> io::Result<TempDir> {
            let directory = TempDir::new()?;
            let info = directory.path().join("objects/info");
            fs::create_dir_all(&info)?;
            fs::write(info.join("alternates"), repository.common_dir.join("objects").as_os_str().as_encoded_bytes())?;
            if fs::exists(index)? {
                let (mut original, mut copy) = (File::open(index)?, File::create(directory.path().join("index"))?);
                io::copy(&mut original, &mut copy)?;
                // Git rereads the files that are as new as the index, since an edit can hide within one clock tick.
                copy.set_modified(original.metadata()?.modified()?)?;
            }
            Ok(directory)
        };
        let uncopied = |error| Failure::permanent(format!("git's index could not be copied: {error}")).caused_by(error);
        Ok(Self { repository, directory: make().map_err(uncopied)? })
    }

    pub fn git(&self) -> Command {
        let (mut git, directory) = (self.repository.git(), self.directory.path());
        git.env("GIT_INDEX_FILE", directory.join("index")).env("GIT_OBJECT_DIRECTORY", directory.join("objects"));
        // Looking into a submodule would otherwise refresh its index.
        git.env("GIT_OPTIONAL_LOCKS", "0");
        for setting in SETTINGS {
            git.args(["-c", setting]);
        }
        git
    }

    /// Runs `git update-index` with these options on each path.
    pub fn update(&self, options: &[&str], paths: &[&[u8]]) -> Result<(), Failure> {
        self.run_on(&[&["update-index"], options].concat(), paths).map(drop)
    }

    /// Runs a git command that takes its paths from standard input, where they are never patterns or options.
    pub fn run_on(&self, arguments: &[&str], paths: &[&[u8]]) -> Result<Vec<u8>, Failure> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let write = || -> io::Result<File> {
            let mut list = tempfile::tempfile_in(&self.directory)?;
            list.write_all(&paths.join(&0))?;
            list.rewind()?;
            Ok(list)
        };
        let unwritten =
            |error| Failure::permanent(format!("a scratch file can't be written: {error}")).caused_by(error);
        run(self.git().args(arguments).args(["-z", "--stdin"]).stdin(write().map_err(unwritten)?))
    }
}
