//! The brief: what changed, whether it does what it says, and where to look.

use gavel_verdict::{Brief, ClaimStatus};

use super::escape::{code, text};
use super::page::Page;
use crate::wording::{CUT_TEXT, claim_status, looked_up, one_line};

pub fn brief(page: &mut Page, brief: &Brief) {
    page.section("#### What it does", Some(text(&brief.summary)).filter(|summary| !summary.is_empty()), "");
    let claims = brief.claims.iter().map(|claim| {
        let reason = if claim.status == ClaimStatus::Met { String::new() } else { format!(" {}", text(&claim.reason)) };
        format!("- **{}:** “{}”{reason}", claim_status(claim.status), text(&claim.quote))
    });
    let taken_back = brief.taken_back.iter().map(|quote| format!("- **Taken back:** “{}”", text(quote)));
    page.section("", claims.chain(taken_back), "");
    page.section("", brief.is_cut.then(|| format!("*{CUT_TEXT}*")), "");
    let spots = brief.read_first.iter().map(|spot| {
        let place = spot.line.map_or_else(|| spot.path.clone(), |line| format!("{}:{line}", spot.path));
        format!("- {}: {} {}", code(&place), text(&spot.reason), code(&one_line(&spot.quote)))
    });
    page.section("#### Where to look", spots, "");
    page.section("", looked_up(brief, code).map(|sentence| format!("<sub>{sentence}</sub>")), "");
}
