//! Blobs by their id, end to end in one temporary file. The file has no name, and goes when the pack is dropped.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::num::NonZero;
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use gavel_change::Content;
use gavel_pipeline::Failure;

/// Neighbouring blobs are read together, up to about this much.
const READ_BYTES: u64 = 256 << 10;

pub struct Pack(Mutex<Contents>);

struct Contents {
    file: File,
    end: u64,
    /// `None` for a binary, whose bytes are never served and so are not kept.
    places: HashMap<String, Option<Range<u64>>>,
    /// Those of them that are text all the same, so a search must say that it left them out.
    unsearchable: HashSet<String>,
}

pub(crate) enum Blob {
    Text(Vec<u8>),
    Binary,
    Missing,
}

impl Pack {
    pub fn new() -> Result<Self, Failure> {
        let file = tempfile::tempfile().map_err(unusable)?;
        Ok(Self(Mutex::new(Contents { file, end: 0, places: HashMap::new(), unsearchable: HashSet::new() })))
    }

    /// The caller vouches that `id` is the id of `bytes`.
    pub fn add(&self, id: &str, bytes: &[u8]) -> Result<(), Failure> {
        let content = Content::unless_text(bytes);
        let is_text = content.is_none();
        let is_unsearchable =
            content.is_some_and(|content| content != Content::Binary || str::from_utf8(bytes).is_ok());
        let Contents { file, end, places, unsearchable } = &mut *self.contents();
        unsearchable.extend(is_unsearchable.then(|| id.to_owned()));
        if !places.contains_key(id) {
            let start = *end;
            if is_text {
                file.seek(SeekFrom::Start(start)).and_then(|_| file.write_all(bytes)).map_err(unusable)?;
                *end += bytes.len() as u64;
            }
            places.insert(id.to_owned(), is_text.then_some(start..*end));
        }
        Ok(())
    }

    /// How much of the disk it takes.
    pub fn bytes(&self) -> u64 {
        self.contents().end
    }

    /// The positions in `ids` of the blobs that have not been added.
    pub(crate) fn missing(&self, ids: &[&str]) -> Vec<usize> {
        let contents = self.contents();
        (0..ids.len()).filter(|&at| !contents.places.contains_key(ids[at])).collect()
    }

    /// The positions in `ids` of the blobs that are UTF-16, or text with a NUL.
    pub(crate) fn unsearchable(&self, ids: &[&str]) -> Vec<usize> {
        let contents = self.contents();
        (0..ids.len()).filter(|&at| contents.unsearchable.contains(ids[at])).collect()
    }

    pub(crate) fn get(&self, id: &str) -> Result<Blob, Failure> {
        let place = self.contents().places.get(id).cloned();
        let Some(place) = place else { return Ok(Blob::Missing) };
        let Some(place) = place else { return Ok(Blob::Binary) };
        let mut bytes = Vec::new();
        self.read(place, &mut bytes)?;
        Ok(Blob::Text(bytes))
    }

    /// Shows each text blob, with its position in `ids`, to one of the visitors. There is one visitor for each core.
    pub(crate) fn scan<V: Send>(
        &self,
        ids: &[&str],
        visitor: impl Fn() -> V + Sync,
        visit: impl Fn(&mut V, usize, &[u8]) + Sync,
    ) -> Result<Vec<V>, Failure> {
        let mut blobs: Vec<_> = {
            let places = &self.contents().places;
            ids.iter().enumerate().filter_map(|(at, id)| Some((places.get(*id)?.clone()?, at))).collect()
        };
        blobs.sort_unstable_by_key(|(place, _)| (place.start, place.end));
        let runs = Mutex::new(blobs.chunk_by(|(a, _), (b, _)| a.start / READ_BYTES == b.start / READ_BYTES));
        let next_run = || runs.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || {
            let (mut visitor, mut buffer) = (visitor(), Vec::new());
            while let Some(run) = next_run() {
                let start = run[0].0.start;
                self.read(start..run[run.len() - 1].0.end, &mut buffer)?;
                for (place, at) in run {
                    visit(&mut visitor, *at, &buffer[(place.start - start) as usize..(place.end - start) as usize]);
                }
            }
            Ok(visitor)
        };
        thread::scope(|scope| {
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            workers.into_iter().map(|worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
        })
    }

    /// Fills the start of `buffer`, which only ever grows.
    fn read(&self, place: Range<u64>, buffer: &mut Vec<u8>) -> Result<(), Failure> {
        let length = (place.end - place.start) as usize;
        buffer.resize(length.max(buffer.len()), 0);
        let file = &mut self.contents().file;
        file.seek(SeekFrom::Start(place.start)).and_then(|_| file.read_exact(&mut buffer[..length])).map_err(unusable)
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unusable(error: io::Error) -> Failure {
    Failure::permanent(format!("the repository's files can't be kept in a temporary file: {error}")).caused_by(error)
}
