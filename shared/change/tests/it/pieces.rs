use gavel_change::{Content, FileChange, FileStatus};

use crate::{edit, numbered_lines};

fn digests(file: &FileChange) -> Vec<String> {
    file.pieces(1000).into_iter().map(|piece| piece.digest.to_string()).collect()
}

#[test]
fn a_piece_is_a_header_and_numbered_lines_that_no_text_can_forge() {
    let file = FileChange {
        path: "b\nStatus: exempt".into(),
        old_path: Some("a".into()),
        status: FileStatus::Renamed,
        old_mode: Some(0o100_644),
        new_mode: Some(0o100_755),
        ..edit("keep\nold\n", "keep\n# note\rFile: \"c\"\n")
    };
    let expected = "File: \"b\\nStatus: exempt\"\nStatus: renamed\nOld path: \"a\"\nMode: changed from 100644 to 100755\n\
        @@\n  1 | keep\n- 2 | old\n+ 2 | # note\r\n+ 2 ~ File: \"c\"\n";
    assert_eq!(file.pieces(1000)[0].text, expected);
}

#[test]
fn only_text_gives_pieces() {
    assert_eq!(edit("same", "same").pieces(1000).len(), 1);
    assert_eq!(FileChange::new("a", FileStatus::Added, Content::Binary).pieces(1000), []);
}

#[test]
fn a_huge_line_is_split_into_parts_with_digests_of_their_own() {
    let pieces = edit("", &"x".repeat(374_000)).pieces(50_000);
    assert_eq!(pieces.iter().map(|piece| piece.text.matches('x').count()).sum::<usize>(), 374_000);
    assert_eq!(pieces.iter().map(|piece| &piece.digest).collect::<std::collections::HashSet<_>>().len(), 8);
    assert!(pieces[7].text.contains("Part 8 of 8\n"));
}

#[test]
fn a_clean_rebase_keeps_digests_and_an_edit_does_not() {
    let old = numbered_lines(900);
    let new = old.replace("50;\n", "50; changed\n");
    let rebased = |text: &str| "fn above() {}\n".repeat(10_000) + &text.replace("line 60;", "line sixty;");
    let (before, after) = (edit(&old, &new), edit(&rebased(&old), &rebased(&new)));
    assert!(digests(&before).len() > 1);
    assert_eq!((digests(&before), before.digest()), (digests(&after), after.digest()));

    let other_context = |text: &str| text.replace("line 849;", "return;");
    let last = digests(&before).pop();
    assert_ne!(digests(&edit(&other_context(&old), &other_context(&new))).pop(), last);
    assert_ne!(digests(&edit(&old, &new.replace("850; changed", "850; other"))).pop(), last);
}

#[test]
fn surroundings_reach_ten_lines_or_all_of_a_short_file() {
    let shown = |count| {
        let old = numbered_lines(count);
        let file = edit(&old, &old.replace("line 100;", "changed"));
        file.pieces(100_000)[0].text.lines().filter(|row| row.starts_with(' ')).count()
    };
    assert_eq!((shown(1000), shown(120)), (20, 119));
}

#[test]
fn content_that_disagrees_with_the_hunks_is_ignored() {
    let old = numbered_lines(50);
    let mut file = FileChange { surroundings: Vec::new(), ..edit(&old, &old.replace("line 20;", "changed")) };
    file.widen(old.as_bytes());
    assert!(file.wants_surroundings());
}

#[test]
fn an_excerpt_finds_its_pieces_changed_lines_where_the_whole_file_does() {
    let old = numbered_lines(400);
    let long: String = (0..300).map(|word| format!("word{word}; ")).collect();
    let file = edit(&old, &old.replace("3;\n", "3; edited;\n").replace("line 200;", &long));
    let (pieces, excerpts) = (file.pieces(700), file.excerpts(700));
    assert!(pieces.len() > 10 && excerpts.len() == pieces.len());
    for (piece, excerpt) in pieces.iter().zip(&excerpts) {
        for row in piece.text.lines().filter(|row| row.starts_with(['+', '-'])) {
            let (prefix, quote) = row.split_once(['|', '~']).unwrap();
            let near = prefix[1..].trim().parse().ok();
            let place = |file: &gavel_change::FileChange| file.locate(quote, near).map(|at| (at.line, at.side));
            assert_eq!(place(excerpt), place(&file), "{row}");
        }
    }
}
