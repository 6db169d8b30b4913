use fastrand::Rng;
use gavel_change::{Change, Hunk, LineKind, Side, squash};

use crate::edit;
use crate::parse::{EDIT, ODDITIES, RENAME};

const BINARY: &str = "diff --git a/b b/b\nindex 1..2 100644\nGIT binary patch\nliteral 0\nHcmV?d00001\n\n";
const SPLINTERS: [&str; 12] =
    ["\n", "\r", "\"", "\\", " ", "é", "+", "-", "0", "4294967295", "@@ -0,0 +0,0 @@\n", "--- a\n+++ b\n"];

#[test]
fn a_damaged_diff_is_read_or_refused_by_line() {
    let (mut read, mut refused) = (0, 0);
    for seed in 0..20_000 {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = [(); 2].map(|()| rng.choice([EDIT, RENAME, ODDITIES, BINARY]).unwrap()).concat().into_bytes();
        for _ in 0..rng.usize(1..4) {
            let from = rng.usize(..bytes.len());
            let to = bytes.len().min(from + rng.usize(..4));
            let splinter = if rng.bool() { vec![rng.u8(..)] } else { rng.choice(SPLINTERS).unwrap().into() };
            bytes.splice(from..to, splinter);
        }
        match Change::parse(&bytes) {
            Ok(change) => {
                read += 1;
                assert!(!change.files.is_empty(), "seed {seed}");
                for mut file in change.files {
                    file.widen(b"keep\nnew\nmore\n");
                    assert!(!file.path.is_empty(), "seed {seed}");
                    assert!(file.pieces(0).iter().all(|piece| piece.path == file.path), "seed {seed}");
                    assert_eq!(file.locate("not in any diff", Some(1)), None, "seed {seed}");
                }
            }
            Err(error) => {
                refused += 1;
                assert!((1..=bytes.split(|&byte| byte == b'\n').count()).contains(&error.line), "seed {seed}");
            }
        }
    }
    assert!(read > 2000 && refused > 2000, "{read} read, {refused} refused");
}

fn random_line(rng: &mut Rng) -> String {
    let length = if rng.u8(..40) == 0 { rng.usize(..900) } else { rng.usize(..6) };
    (0..length).map(|_| rng.choice(['a', 'b', 'é', ' ', '+', '\r']).expect("a letter")).chain(['\n']).collect()
}

fn random_edit(rng: &mut Rng) -> (String, String) {
    let old: Vec<_> = (0..rng.usize(..300)).map(|_| random_line(rng)).collect();
    let mut new = old.clone();
    for _ in 0..rng.usize(1..6) {
        let from = rng.usize(..=new.len());
        let to = new.len().min(from + rng.usize(..4));
        new.splice(from..to, (0..rng.usize(..4)).map(|_| random_line(rng)).collect::<Vec<_>>());
    }
    (old.concat(), new.concat())
}

fn changed(hunks: &[Hunk]) -> Vec<(LineKind, &str)> {
    let lines = hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.is_changed());
    lines.map(|line| (line.kind, line.text.as_str())).collect()
}

#[test]
fn surroundings_keep_the_edits_and_number_every_line_rightly() {
    for seed in 0..300 {
        let (old, new) = random_edit(&mut Rng::with_seed(seed));
        let file = edit(&old, &new);
        assert_eq!(changed(&file.surroundings), changed(file.hunks()), "seed {seed}");
        let [old, new] = [&old, &new].map(|text| text.split('\n').collect::<Vec<_>>());
        for (old_number, new_number, line) in file.surroundings.iter().flat_map(Hunk::numbered) {
            assert!(!line.is_on(Side::Old) || old[old_number as usize - 1] == line.text, "seed {seed}");
            assert!(!line.is_on(Side::New) || new[new_number as usize - 1] == line.text, "seed {seed}");
        }
    }
}

#[test]
fn pieces_fit_and_hold_every_changed_byte_once() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (old, new) = random_edit(&mut rng);
        let (file, max_bytes) = (edit(&old, &new), rng.usize(400..3000));
        let pieces = file.pieces(max_bytes);
        assert!(pieces.iter().all(|piece| piece.text.len() <= max_bytes), "seed {seed}");

        let mut shown: Vec<(LineKind, String)> = Vec::new();
        for row in pieces.iter().flat_map(|piece| piece.text.split('\n')).filter(|row| row.starts_with(['+', '-'])) {
            let [sign, _, bar, text] = row.splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!("seed {seed}") };
            if bar == "|" {
                shown.push((if sign == "+" { LineKind::Added } else { LineKind::Removed }, String::new()));
            }
            shown.last_mut().unwrap().1.push_str(text);
        }
        assert!(shown.iter().map(|(kind, text)| (*kind, text.as_str())).eq(changed(file.hunks())), "seed {seed}");
    }
}

#[test]
fn every_changed_line_can_be_quoted() {
    for seed in 0..100 {
        let (old, new) = random_edit(&mut Rng::with_seed(seed));
        let file = edit(&old, &new);
        for (_, text) in changed(file.hunks()).into_iter().filter(|(_, text)| !text.trim().is_empty()) {
            let found = file.locate(text, None).unwrap();
            assert!(found.on_changed_line && squash(&found.lines.concat()).contains(&squash(text)), "seed {seed}");
        }
    }
}
