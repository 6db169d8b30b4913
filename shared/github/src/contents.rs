//! Compares blobs for the files that GitHub gives no patch for. If there is more than one batch, progress is saved, so
//! a rate limit or a time-out loses little work.

use futures::{StreamExt, stream};
use gavel_change::{Content, Hunk};
use gavel_ids::digest;
use gavel_pipeline::{Failure, Key, Retention, Table};
use serde::Serialize;

use crate::Repo;

pub(crate) const BLOB_READS_AT_ONCE: usize = 8;
const BATCH_FILES: usize = 50;
/// Bounds memory, which the number of files alone does not.
const MAX_TEXT_MIB: usize = 128;

/// `None` is a side on which the file does not exist.
#[derive(Clone, Serialize)]
pub(crate) struct Blobs {
    pub old: Option<String>,
    pub new: Option<String>,
}

/// One slot for each file of a batch, filled once that file has been compared.
type Progress = Vec<Option<Content>>;

impl Repo {
    /// One content for each of `wanted`, in order.
    pub(crate) async fn contents(&self, wanted: &[Blobs], cache: &Table) -> Result<Vec<Content>, Failure> {
        let (mut contents, mut room) = (Vec::new(), MAX_TEXT_MIB << 20);
        for batch in wanted.chunks(BATCH_FILES) {
            let key = Key::new(format!("contents#{}#{}", self.target().id, digest(&batch)), "lossless");
            let is_cached = wanted.len() > BATCH_FILES;
            // The payload's chunks expire a moment before the record that names them.
            let saved = if is_cached { cache.load_if_whole(cache.get(&key).await?).await? } else { None };
            let mut progress = saved.unwrap_or_else(|| vec![None; batch.len()]);
            progress.iter().flatten().try_for_each(|content| subtract_text_size(&mut room, content))?;

            let done_before = progress.iter().flatten().count();
            let ended = self.compare_batch(batch, &mut progress, &mut room).await;
            if is_cached && progress.iter().flatten().count() > done_before {
                let payload = cache.save(&progress, Retention::Source).await?;
                cache.put(&key, &payload, Retention::Source).await?;
            }
            ended?;
            // A missing blob is not saved, so that a later run asks again.
            let missing = || Content::Unavailable("GitHub does not have the file's content".into());
            contents.extend(progress.into_iter().map(|content| content.unwrap_or_else(missing)));
        }
        Ok(contents)
    }

    async fn compare_batch(&self, batch: &[Blobs], progress: &mut Progress, room: &mut usize) -> Result<(), Failure> {
        let open: Vec<_> = batch.iter().cloned().enumerate().filter(|(at, _)| progress[*at].is_none()).collect();
        let mut reads = stream::iter(open)
            .map(|(at, blobs)| async move { (at, self.compare_blobs(blobs).await) })
            .buffer_unordered(BLOB_READS_AT_ONCE);
        while let Some((at, content)) = reads.next().await {
            if let Some(content) = content? {
                subtract_text_size(room, &content)?;
                progress[at] = Some(content);
            }
        }
        Ok(())
    }

    /// `None` if a blob is missing.
    async fn compare_blobs(&self, blobs: Blobs) -> Result<Option<Content>, Failure> {
        let mut sides = [None, None];
        for (side, sha) in sides.iter_mut().zip([blobs.old, blobs.new]) {
            if let Some(sha) = sha {
                let Some(bytes) = self.blob(&sha).await? else { return Ok(None) };
                *side = Some(bytes);
            }
        }
        Ok(Some(Content::compare(sides[0].as_deref(), sides[1].as_deref())))
    }
}

fn subtract_text_size(room: &mut usize, content: &Content) -> Result<(), Failure> {
    let hunks: &[Hunk] = if let Content::Text(hunks) = content { hunks } else { &[] };
    let bytes = hunks.iter().flat_map(|hunk| &hunk.lines).map(|line| size_of_val(line) + line.text.len()).sum();
    let too_much = || Failure::permanent(format!("the change has more text than the limit of {MAX_TEXT_MIB} MiB"));
    *room = room.checked_sub(bytes).ok_or_else(too_much)?;
    Ok(())
}
