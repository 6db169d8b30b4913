//! Issues, comments and reviews, under the same rules and with the same webhooks for a person and for an App.

use serde_json::{Value, json};

use super::shapes::joined;
use super::state::{Comment, InlineComment, Issue, Refusal, Review, State};

const BODY_CHARACTERS: usize = 65_536;

fn fits(body: &str) -> Result<(), Refusal> {
    match body.chars().count() {
        0..=BODY_CHARACTERS => Ok(()),
        _ => Err(format!("Body is too long (maximum is {BODY_CHARACTERS} characters)")),
    }
}

pub(super) fn says_something(body: &str) -> Result<(), Refusal> {
    if body.trim().is_empty() { Err("Body cannot be blank".into()) } else { fits(body) }
}

impl State {
    /// Takes the next number, and sends no webhook.
    pub fn add_issue(&mut self, repo: usize, author: &str, title: &str, body: &str) -> Result<u64, Refusal> {
        fits(body)?;
        if !(1..=256).contains(&title.trim().chars().count()) {
            return Err("Title must have 1 to 256 characters".into());
        }
        let (id, now, issues) = (self.next_id(), self.now, &mut self.repos[repo].issues);
        let number = issues.len() as u64 + 1;
        let (author, title, body) = (author.into(), title.into(), body.into());
        issues.insert(
            number,
            Issue { id, number, author, title, body, created: now, updated: now, closed: None, locked: false },
        );
        Ok(number)
    }

    pub fn open_issue(&mut self, repo: usize, author: &str, title: &str, body: &str) -> Result<u64, Refusal> {
        let number = self.add_issue(repo, author, title, body)?;
        self.announce(repo, number, author, "opened", json!({}));
        Ok(number)
    }

    /// Notes a change to an issue or a pull request, and sends its webhook.
    pub fn announce(&mut self, repo: usize, number: u64, sender: &str, action: &str, more: Value) {
        self.repos[repo].issues.entry(number).and_modify(|issue| issue.updated = self.now);
        if self.repos[repo].pulls.contains_key(&number) {
            self.emit_pull(repo, number, sender, action, more);
        } else {
            self.emit(repo, sender, "issues", action, joined(more, json!({ "issue": self.view(repo).issue(number) })));
        }
    }

    /// The issue and its comments get a new number in another repository.
    pub fn transfer_issue(&mut self, repo: usize, number: u64, sender: &str, to: usize) -> Result<u64, Refusal> {
        let Issue { author, title, body, .. } = self.repos[repo].issues[&number].clone();
        let new = self.add_issue(to, &author, &title, &body)?;
        let comments: Vec<_> = self.repos[repo].comments.extract_if(.., |comment| comment.number == number).collect();
        self.repos[to].comments.extend(comments.into_iter().map(|comment| Comment { number: new, ..comment }));
        self.repos[repo].transferred.insert(number, (to, new));
        let changes = json!({ "new_issue": self.view(to).issue(new), "new_repository": self.view(to).repository() });
        self.announce(repo, number, sender, "transferred", json!({ "changes": changes }));
        Ok(new)
    }

    fn emit_comment(&mut self, repo: usize, sender: &str, action: &str, comment: &Comment, more: Value) {
        let view = self.view(repo);
        let fields = json!({ "issue": view.issue(comment.number), "comment": view.comment(comment) });
        self.emit(repo, sender, "issue_comment", action, joined(more, fields));
    }

    pub fn add_comment(&mut self, repo: usize, number: u64, author: &str, body: &str) -> Result<Comment, Refusal> {
        says_something(body)?;
        let (id, now) = (self.next_id(), self.now);
        let comment = Comment { id, number, author: author.into(), body: body.into(), created: now, updated: now };
        self.repos[repo].comments.push(comment.clone());
        self.emit_comment(repo, author, "created", &comment, json!({}));
        Ok(comment)
    }

    fn comment_index(&self, repo: usize, id: u64) -> Result<usize, Refusal> {
        let index = self.repos[repo].comments.iter().position(|comment| comment.id == id);
        index.ok_or_else(|| format!("there is no comment {id}"))
    }

    pub fn edit_comment(&mut self, repo: usize, id: u64, editor: &str, body: &str) -> Result<Comment, Refusal> {
        says_something(body)?;
        let index = self.comment_index(repo, id)?;
        let comment = &mut self.repos[repo].comments[index];
        let from = std::mem::replace(&mut comment.body, body.into());
        comment.updated = self.now;
        let comment = comment.clone();
        self.emit_comment(repo, editor, "edited", &comment, json!({ "changes": { "body": { "from": from } } }));
        Ok(comment)
    }

    pub fn delete_comment(&mut self, repo: usize, id: u64, sender: &str) -> Result<(), Refusal> {
        if self.repos[repo].thread_comments.extract_if(.., |comment| comment.id == id).count() > 0 {
            return Ok(());
        }
        let index = self.comment_index(repo, id)?;
        let comment = self.repos[repo].comments.remove(index);
        self.emit_comment(repo, sender, "deleted", &comment, json!({}));
        Ok(())
    }

    /// A review of the present head, not yet submitted.
    pub fn new_review(&mut self, repo: usize, number: u64, author: &str, state: &'static str, body: &str) -> Review {
        let (id, commit_id) = (self.next_id(), self.repos[repo].pulls[&number].head.clone());
        Review { id, author: author.into(), state, body: body.into(), commit_id, comments: vec![], submitted: self.now }
    }

    pub fn refuse_if_pending(&self, repo: usize, number: u64, author: &str) -> Result<(), Refusal> {
        match self.repos[repo].pulls[&number].reviews.iter().any(|old| old.state == "PENDING" && old.author == author) {
            true => Err("User can only have one pending review per pull request".into()),
            false => Ok(()),
        }
    }

    pub fn submit_review(&mut self, repo: usize, number: u64, mut review: Review) -> Result<Review, Refusal> {
        let found = &self.repos[repo];
        if found.issues[&number].locked && review.author.ends_with("[bot]") {
            return Err("lock prevents review".into());
        }
        self.refuse_if_pending(repo, number, &review.author)?;
        match review.state {
            "CHANGES_REQUESTED" | "COMMENTED" if review.comments.is_empty() => says_something(&review.body)?,
            _ => fits(&review.body)?,
        }
        review.comments.iter().try_for_each(|comment| says_something(&comment.body))?;
        match (review.state, self.repos[repo].issues[&number].author == review.author) {
            ("APPROVED", true) => return Err("Can not approve your own pull request".into()),
            ("CHANGES_REQUESTED", true) => return Err("Can not request changes on your own pull request".into()),
            _ => {}
        }
        let git = &self.repos[repo].git;
        if !git.commits.contains_key(&review.commit_id) {
            return Err("The commitOID is not part of the pull request".into());
        }
        let files = git.diff(&self.repos[repo].pulls[&number].base_sha, &review.commit_id);
        let anchored = review.comments.iter().try_for_each(|InlineComment { path, start_line, line, side, .. }| {
            let file = files.iter().find(|file| file.path == *path).ok_or("Path could not be resolved")?;
            let mut hunks = file.hunks.iter().map(|(old, new)| if side == "LEFT" { old } else { new });
            let shown = file.patch.len() <= self.settings.patch_bytes;
            // A range must run forwards, within one hunk.
            let (first, is_forwards) = (start_line.unwrap_or(*line), start_line.is_none_or(|start| start < *line));
            let found = shown && is_forwards && hunks.any(|lines| lines.start < first && *line <= lines.end);
            found.then_some(()).ok_or("Line could not be resolved")
        });
        if anchored.is_err() {
            review.comments.clear();
        }
        if anchored.is_ok() || self.settings.save_refused_review {
            self.repos[repo].pulls.entry(number).and_modify(|pull| pull.reviews.push(review.clone()));
            if review.state != "PENDING" {
                self.emit_review(repo, number, &review.author, "submitted", &review);
                self.add_thread_comments(repo, number, &review, None);
            }
        }
        anchored.map(|()| review).map_err(String::from)
    }

    pub fn dismiss_review(&mut self, repo: usize, number: u64, id: u64, sender: &str) -> Result<Review, Refusal> {
        let reviews = self.repos[repo].pulls.get_mut(&number).into_iter().flat_map(|pull| &mut pull.reviews);
        let review = reviews.into_iter().find(|review| review.id == id).ok_or(format!("there is no review {id}"))?;
        if !["APPROVED", "CHANGES_REQUESTED"].contains(&review.state) {
            return Err(format!("Can not dismiss a {} pull request review", review.state.to_lowercase()));
        }
        review.state = "DISMISSED";
        let review = review.clone();
        self.emit_review(repo, number, sender, "dismissed", &review);
        Ok(review)
    }
}
