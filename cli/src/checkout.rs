//! The repository around the working directory. Its standards come from the default branch, never the working tree.

use std::path::Path;

use anyhow::Context;
use gavel_ids::digest;
use gavel_local::{Branch, Git};
use gavel_pipeline::Repository;
use gavel_plan::BrokenPolicy;
use gavel_records::NO_REPOSITORY;
use gavel_verdict::{POLICY_PATH, Policy};

use crate::committed::Committed;
use crate::error::hinted;
use crate::misplaced::note_misplaced_policy;
use crate::{input, output};

/// Whose rules apply where no branch is known.
const USUAL_BRANCH: &str = "main";

#[derive(Clone)]
pub struct Checkout {
    /// `None` outside a repository.
    pub git: Option<Git>,
    pub default_branch: Option<Branch>,
}

/// A repository that git can't read is an error: taking it for no repository would drop its policy.
pub fn git_here() -> anyhow::Result<Option<Git>> {
    let here = std::env::current_dir().context("the working directory can't be read")?;
    let is_inside = here.ancestors().any(|directory| directory.join(".git").exists());
    Ok(is_inside.then(|| Git::open(&here)).transpose()?)
}

/// The top of the working tree, or else the working directory.
pub fn root(git: Option<&Git>) -> &Path {
    git.map_or(Path::new(""), Git::root)
}

pub fn repository(git: Option<&Git>) -> Repository {
    let Some(git) = git else { return Repository { installation: 0, id: NO_REPOSITORY, name: "local".into() } };
    named(&git.identity(), git.root().file_name().unwrap_or_default().to_string_lossy().into_owned())
}

/// A repository that no App installation vouches for. `identity` keeps its records apart from all others.
pub fn named(identity: &str, name: String) -> Repository {
    let id = u64::from_str_radix(&digest(&identity)[..13], 16).expect("a digest is hexadecimal");
    Repository { installation: 0, id, name }
}

impl Checkout {
    pub fn here() -> anyhow::Result<Self> {
        let git = git_here()?;
        let default_branch = git.as_ref().map(Git::default_branch).transpose()?.flatten();
        Ok(Self { git, default_branch })
    }

    pub fn base_branch(&self) -> String {
        self.default_branch.as_ref().map_or(USUAL_BRANCH, |branch| &branch.name).to_owned()
    }

    /// The repository around a directory that git doesn't follow knows nothing of the work in it.
    pub fn require_own_directory(&self) -> anyhow::Result<()> {
        let Some(git) = &self.git else { return Ok(()) };
        let Some(why) = git.disowns(&std::env::current_dir()?)? else { return Ok(()) };
        Err(hinted(
            format!("this directory is no part of the checkout at {}: {why}", git.root().display()),
            "pipe its changes to `gavel review --diff -`, as from `jj diff --git`, or run this at that checkout's top",
        ))
    }

    /// An empty change passes, so its base must be certain. `head` is the revision under review, if one was named.
    pub fn require_certain_base(&self, head: Option<&str>) -> anyhow::Result<()> {
        let Some((git, base)) = self.git.as_ref().zip(self.default_branch.as_ref()) else { return Ok(()) };
        let reviewed = match head {
            None | Some("HEAD") => git.branch()?,
            Some(named) => Some(git.branch_name(named)?),
        };
        let doubt = match &base.doubt {
            Some(doubt) => doubt,
            None if base.is_local() && reviewed.is_none_or(|name| name == base.name) => "it holds the work itself",
            None => return Ok(()),
        };
        Err(hinted(
            format!("nothing differs from {}, which may be the wrong base: {doubt}", base.revision),
            "name a base with --base REF or a commit with --commit REF, or fetch the branch that the work is meant for",
        ))
    }

    /// The policy is the file that was named, else the default branch's, else the defaults.
    pub async fn standards(&self, named: Option<&Path>) -> anyhow::Result<(Policy, Option<Committed>)> {
        self.standards_under(named.map(input::policy).transpose()?).await
    }

    /// The same, for a named policy that has been read already.
    pub async fn standards_under(&self, instead: Option<Policy>) -> anyhow::Result<(Policy, Option<Committed>)> {
        let is_named = instead.is_some();
        let (policy, committed) = match self.git.as_ref().zip(self.default_branch.as_ref()) {
            None => (instead.unwrap_or_default(), None),
            Some((git, Branch { revision, commit, .. })) => {
                let (committed, policy) = Committed::read(git, commit, instead).await?;
                let policy = policy.map_err(|broken| match broken {
                    BrokenPolicy::Invalid(error) => input::mistake(&format!("{POLICY_PATH} on {revision}"), error),
                    broken => hinted(format!("on {revision}, {broken}"), "repair it, or name a policy with --config"),
                })?;
                (policy, Some(committed))
            }
        };
        if let Some(git) = self.git.as_ref().filter(|_| !is_named) {
            self.note_unused(git, &policy);
            note_misplaced_policy(git.root());
        }
        Ok((policy, committed))
    }

    fn note_unused(&self, git: &Git, policy: &Policy) {
        let path = git.root().join(POLICY_PATH);
        let working = if path.is_file() { input::policy(&path).ok() } else { Some(Policy::default()) };
        if working.as_ref() != Some(policy) {
            let why = match &self.default_branch {
                Some(branch) => format!("the policy comes from {}, where it differs", branch.revision),
                None => "the policy comes from the default branch, and none was found".into(),
            };
            output::note(format!("the working tree's {POLICY_PATH} is not used: {why}. Name a file with --config."));
        }
    }
}
