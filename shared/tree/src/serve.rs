//! Answers a batch of look-ups, which share one budget.

use gavel_pipeline::Failure;
use gavel_verdict::{LookUp, LookUpResult, PathGlobs};

use crate::excerpt::{Found, Shown, size};
use crate::list::list;
use crate::read::read;
use crate::search::search;
use crate::tree::Tree;
use crate::view::View;

impl Tree {
    /// One result for each look-up, in order. It blocks. Their [`size`]s come to at most `bytes`, except that a result
    /// with no room still has its note.
    pub fn serve(&self, look_ups: &[LookUp], exempt: &PathGlobs, bytes: usize) -> Result<Vec<LookUpResult>, Failure> {
        let view = View { tree: self, exempt };
        let searches = look_ups.iter().filter_map(|look_up| match look_up {
            LookUp::Search { text, path } => Some((text.as_str(), path.as_deref().unwrap_or_default())),
            _ => None,
        });
        let mut searched = search(&view, &Vec::from_iter(searches))?.into_iter();
        let found = look_ups.iter().map(|look_up| match look_up {
            LookUp::Search { .. } => Ok(searched.next().expect("each search has an answer")),
            LookUp::Read { path, from_line, to_line } => read(&view, path, *from_line, *to_line),
            LookUp::List { path } => Ok(list(&view, path)),
        });
        Ok(share(look_ups, &found.collect::<Result<Vec<_>, _>>()?, bytes))
    }
}

/// Each gets an equal share, and what the smaller ones leave goes to the larger.
fn share(look_ups: &[LookUp], found: &[Box<dyn Found>], mut bytes: usize) -> Vec<LookUpResult> {
    let within = |at: usize, bytes| {
        let Shown { excerpts, names, notes } = found[at].within(bytes);
        LookUpResult {
            asked: look_ups[at].clone(),
            excerpts,
            names,
            note: (!notes.is_empty()).then(|| notes.join(" ")),
        }
    };
    let mut results: Vec<_> = (0..found.len()).map(|at| within(at, usize::MAX)).collect();
    let mut smallest_first: Vec<_> = results.iter().map(size).zip(0..).collect();
    smallest_first.sort_unstable();
    for (done, (whole, at)) in smallest_first.into_iter().enumerate() {
        let share = bytes / (found.len() - done);
        if whole > share {
            results[at] = within(at, share);
        }
        bytes = bytes.saturating_sub(size(&results[at]));
    }
    results
}
