//! One answer for each file, whatever the order or spelling of the arguments. Bad content is a discarded vote.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gavel_redact::{Secrets, mask, mask_answer};
use gavel_verdict::{Answer, Reply, Reported, Shapes, Standing, salvage};
use serde::{Deserialize, Serialize};

use crate::input;

const SHOWN_BYTES: usize = 8_000;

pub struct AnswerFile {
    /// Unlike the name, it is never shared.
    pub id: String,
    pub name: String,
    pub answer: Result<Answer, String>,
    bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct Discarded {
    pub name: String,
    pub cause: String,
    pub text: String,
}

pub fn read(paths: &[PathBuf]) -> anyhow::Result<Vec<AnswerFile>> {
    let mut distinct: BTreeMap<PathBuf, &Path> = BTreeMap::new();
    for path in paths {
        let real = path.canonicalize().ok().filter(|_| !input::is_stdin(path)).unwrap_or_else(|| path.clone());
        distinct.entry(real).and_modify(|other| *other = path.as_path().min(other)).or_insert(path);
    }
    let read = |path: &&Path| {
        let namesakes = distinct.values().filter(|other| stem(other).eq_ignore_ascii_case(&stem(path))).count();
        let (id, bytes) = (path.display().to_string(), input::read(path)?);
        let answer = match str::from_utf8(&bytes) {
            Ok(text) => Answer::read(text, Shapes::Any).map(with_open_findings).map_err(|invalid| invalid.0),
            Err(_) => Err("it is not UTF-8; save it as UTF-8".into()),
        };
        Ok(AnswerFile { name: if namesakes > 1 { id.clone() } else { stem(path) }, id, answer, bytes })
    };
    distinct.values().map(read).collect()
}

/// There is no ledger here to hold an earlier finding open, so the answer's word for it must.
fn with_open_findings(mut answer: Answer) -> Answer {
    let open = answer.earlier.iter().filter(|earlier| earlier.standing == Standing::Open);
    answer.findings.extend(open.map(|earlier| Reported::bare(format!("Its earlier {} is still open.", earlier.id))));
    answer
}

fn stem(path: &Path) -> String {
    if input::is_stdin(path) { "stdin".into() } else { path.file_stem().unwrap_or_default().to_string_lossy().into() }
}

impl AnswerFile {
    pub fn reply(&self) -> Reply {
        self.answer.as_ref().map_or_else(|why| Reply::Invalid(why.clone()), Answer::reply)
    }

    /// A discarded vote loses none of its findings.
    pub fn findings(&self) -> Vec<Reported> {
        match &self.answer {
            Ok(answer) if answer.says.is_some() || !answer.findings.is_empty() => answer.findings.clone(),
            // An error that was saved in place of an answer has a `description` too.
            _ => salvage(&String::from_utf8_lossy(&self.bytes))
                .into_iter()
                .filter(|finding| finding.severity.is_some() || !finding.quote.is_empty())
                .collect(),
        }
    }

    pub fn discarded(&self, secrets: &Secrets) -> Option<Discarded> {
        let cause = match self.reply() {
            Reply::Invalid(why) => why,
            Reply::NoVerdict => "it has no `verdict` or `state`".into(),
            _ => return None,
        };
        // Masked first: a credential that is cut in two would lose its shape.
        let mut text = mask(&mask_answer(&String::from_utf8_lossy(&self.bytes), secrets)).into_owned();
        if text.len() > SHOWN_BYTES {
            let kept = text.floor_char_boundary(SHOWN_BYTES);
            text = format!("{}\n[{} more bytes are in the file]", &text[..kept], text.len() - kept);
        }
        Some(Discarded { name: self.name.clone(), cause, text })
    }
}
