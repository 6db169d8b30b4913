//! What a person sees of Gavel on a pull request.

use gavel_fakes::github::{CheckRun, FakeIssue, FakePull, Review};
use serde_json::Value;

pub trait Shown {
    /// The `gavel` check on the head.
    fn gate(&self) -> CheckRun;

    /// Oldest first.
    fn gavel_reviews(&self) -> Vec<Review>;

    /// The gate's conclusion, or `pending`.
    #[track_caller]
    fn conclusion(&self) -> String {
        self.gate().conclusion.unwrap_or_else(|| "pending".into())
    }

    /// The report that the gate carries for coding agents.
    #[track_caller]
    fn report(&self) -> Value {
        let CheckRun { text, title, .. } = self.gate();
        let json = text.split_once("```json\n").and_then(|(_, rest)| rest.rsplit_once("\n```"));
        json.and_then(|(json, _)| serde_json::from_str(json).ok())
            .unwrap_or_else(|| panic!("the check {title:?} carries no report: {text}"))
    }

    /// One field of each entry of a list in the report, such as the `status` of the `findings`.
    #[track_caller]
    fn listed(&self, list: &str, field: &str) -> Vec<String> {
        let report = self.report();
        let entries = report[list].as_array().expect("a list").iter().map(|entry| &entry[field]);
        entries.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).collect()
    }

    fn review_states(&self) -> Vec<&'static str> {
        self.gavel_reviews().iter().map(|review| review.state).collect()
    }

    #[track_caller]
    fn only_review(&self) -> Review {
        assert_eq!(self.review_states().len(), 1, "the reviews are {:?}", self.review_states());
        self.last_review()
    }

    #[track_caller]
    fn last_review(&self) -> Review {
        self.gavel_reviews().pop().expect("a review")
    }

    /// Asserts the gate's conclusion, and that its title or summary holds `words`.
    #[track_caller]
    fn assert_gate(&self, conclusion: &str, words: &str) {
        let CheckRun { title, summary, .. } = self.gate();
        let (found, said) = (self.conclusion(), format!("{title}\n{summary}"));
        assert!(found == conclusion && said.contains(words), "not {conclusion} with {words:?}, but {found}:\n{said}");
    }
}

impl Shown for FakePull {
    #[track_caller]
    fn gate(&self) -> CheckRun {
        self.check("gavel").expect("the head has a `gavel` check")
    }

    fn gavel_reviews(&self) -> Vec<Review> {
        // A reply in a thread comes in an empty review.
        self.reviews()
            .into_iter()
            .filter(|review| review.author.starts_with("gavel") && !review.body.is_empty())
            .collect()
    }
}

/// The texts of Gavel's comments on an issue or a pull request, oldest first.
pub fn gavel_comments(thread: &FakeIssue) -> Vec<String> {
    let own = thread.comments().into_iter().filter(|comment| comment.author.starts_with("gavel"));
    own.map(|comment| comment.body).collect()
}
