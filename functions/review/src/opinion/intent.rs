//! Makes findings of the `intent` reviewer's answer: a `medium` one for each unmet claim and undisclosed edit.

use gavel_change::{FileChange, squash};
use gavel_ledger::{CheckedFinding, Files, LONGEST_QUOTE, served_files};
use gavel_records::{Attempt, Share, Task, Turn};
use gavel_verdict::{
    APPROVED, Brief, Cast, Cause, Claim, ClaimStatus, DESCRIPTION, Evidence, IntentAnswer, LookUp, MOST_SPOTS,
    ModelVerdict, Quote, Reply, Reported, SCOPE, Severity, Spot, TASK,
};

use super::Read;

const MOST_CLAIMS: usize = 20;

struct Checker<'a> {
    task: &'a Task,
    texts: Files<'a>,
    change: Files<'a>,
    served: Files<'a>,
    /// It saw the whole change, or has searched.
    can_tell_absence: bool,
}

impl Read {
    /// `large` has the whole of the files that the shard shows part of, where a quote needs them.
    pub fn of_intent(attempt: &Attempt, task: &Task, turns: &[Turn], large: &[FileChange]) -> Self {
        let read = || IntentAnswer::read(&attempt.text).map_err(|invalid| invalid.0);
        let (mut answer, invalid) = match attempt.stopped.clone().map_or_else(read, Err) {
            Ok(answer) => (answer, None),
            Err(why) => (IntentAnswer::salvage(&attempt.text), Some(why)),
        };
        let mut asked = Turn::served(turns).flat_map(|served| &served.results).map(|result| &result.asked);
        let served = served_files(Turn::excerpts(turns));
        let checker = Checker {
            task,
            texts: Files::new(&task.texts),
            change: Files::new(large.iter().chain(&task.files)),
            served: Files::new(&served),
            can_tell_absence: task.share == Share::Whole || asked.any(|one| matches!(one, LookUp::Search { .. })),
        };
        for (claim, code) in answer.claims.iter_mut().filter(|(claim, _)| claim.status == ClaimStatus::Unmet) {
            if !(checker.can_tell_absence || code.as_ref().is_some_and(|code| checker.was_shown(code))) {
                claim.status = ClaimStatus::Unknown;
            }
        }
        let unmet = answer.claims.iter().filter(|(claim, _)| claim.status == ClaimStatus::Unmet);
        let findings: Vec<_> = (unmet.map(|(claim, _)| checker.unmet(claim)))
            .chain(answer.undisclosed.iter().map(|edit| checker.undisclosed(edit)))
            .map(|finding| checker.as_on_record(finding))
            .collect();
        let says = if findings.is_empty() { ModelVerdict::Approve } else { ModelVerdict::RequestChanges };
        let reply = match invalid {
            Some(why) => Reply::Invalid(why),
            None if answer.asks_for_look_ups => Reply::unconcluded(),
            None => Reply::Cast(Cast {
                says,
                confidence: answer.confidence,
                lists_findings: !findings.is_empty(),
                summary: String::new(),
            }),
        };
        let brief = matches!(reply, Reply::Cast(_)).then(|| checker.brief(&answer));
        Self { model: attempt.call.model.clone(), reply, findings, earlier: answer.earlier, brief }
    }
}

impl Checker<'_> {
    fn was_shown(&self, Quote { path, quote }: &Quote) -> bool {
        let has = |files: &Files| {
            files.name_for(path).is_some_and(|name| files.named(&name).any(|file| file.locate(quote, None).is_some()))
        };
        has(&self.change) || has(&self.served)
    }

    /// An approved text comes first, since no edit of another takes its claim back.
    fn text_with(&self, quote: &str) -> Option<&str> {
        let texts = self.texts.all.iter().rev();
        texts.filter(|text| text.locate(quote, None).is_some()).map(|text| text.file.path.as_str()).next()
    }

    fn unmet(&self, claim: &Claim) -> CheckedFinding {
        let path = self.text_with(&claim.quote);
        let (source, fix) = match path.unwrap_or(DESCRIPTION) {
            APPROVED => ("What was approved calls for this", "Do what was approved."),
            TASK => ("The task asks for this", "Do what the task asks."),
            DESCRIPTION => ("The description says this", "Do it, or make the description true."),
            _ => ("The linked issue asks for this", "Do it, or say in the description that it is left out."),
        };
        let description = format!("{source}, and the change doesn't do it. {}", claim.reason);
        let reported = finding(path.unwrap_or(DESCRIPTION), &claim.quote, description, fix);
        match path {
            Some(_) => self.texts.check(reported, &self.task.citations),
            None => CheckedFinding { reported, evidence: Evidence::Fails("its quote is in none of the texts".into()) },
        }
    }

    fn undisclosed(&self, edit: &Spot) -> CheckedFinding {
        let (silence, fix) = match self.texts.has(DESCRIPTION) {
            true => ("The description doesn't mention this edit.", "Say so in the description, or undo the edit."),
            false => ("The task doesn't call for this edit.", "Undo the edit, or have it added to the task."),
        };
        let reported = finding(&edit.path, &edit.quote, format!("{silence} {}", edit.reason), fix);
        self.change.check(Reported { line: edit.line, ..reported }, &self.task.citations)
    }

    /// One claim is one finding, in whatever words it is found wanting, and so is one edit.
    fn as_on_record(&self, mut finding: CheckedFinding) -> CheckedFinding {
        let new = &mut finding.reported;
        let is_same = |old: &&Reported| {
            let [old_quote, new_quote] = [&old.quote, &new.quote].map(|quote| squash(quote));
            (&old.path, old.line) == (&new.path, new.line)
                && (old_quote.contains(&new_quote) || new_quote.contains(&old_quote))
        };
        let verified = self.task.earlier.iter().filter(|earlier| earlier.is_verified);
        if let Some(old) = verified.map(|earlier| &earlier.reported).find(is_same) {
            (new.quote, new.description) = (old.quote.clone(), old.description.clone());
        }
        finding
    }

    /// It leaves out whatever has a quote that is not there.
    fn brief(&self, answer: &IntentAnswer) -> Brief {
        let claims = answer.claims.iter().map(|(claim, _)| claim).filter(|it| self.text_with(&it.quote).is_some());
        let placed = |spot: &Spot| {
            let path = self.change.name_for(&spot.path)?;
            let found = self.change.named(&path).find_map(|file| file.locate(&spot.quote, spot.line))?;
            // A credential is recognised by the rest of its line.
            let quote = found.lines.join("\n");
            let quote = if quote.len() <= LONGEST_QUOTE { quote.trim().into() } else { spot.quote.clone() };
            Some(Spot { path, line: Some(found.line), quote, reason: spot.reason.clone() })
        };
        Brief {
            summary: answer.summary.clone(),
            claims: claims.take(MOST_CLAIMS).cloned().collect(),
            read_first: answer.read_first.iter().filter_map(placed).take(MOST_SPOTS).collect(),
            ..Brief::default()
        }
    }
}

fn finding(path: &str, quote: &str, description: String, fix: &str) -> Reported {
    Reported {
        severity: Some(Severity::Medium),
        cause: Cause::Spec,
        path: path.into(),
        quote: quote.into(),
        principle: SCOPE.into(),
        suggested_fix: fix.into(),
        ..Reported::bare(description.trim_end())
    }
}
