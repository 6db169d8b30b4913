use std::fs;
use std::path::PathBuf;

use gavel_change::{Change, LineKind};

#[test]
#[ignore = "needs the diffs under GAVEL_DATA_DIR"]
fn real_diffs_give_gits_counts_or_are_refused_by_line() {
    let directory = PathBuf::from(std::env::var_os("GAVEL_DATA_DIR").expect("GAVEL_DATA_DIR")).join("diffs");
    let table = fs::read_to_string(directory.join("expected.tsv")).unwrap();
    assert!(table.lines().count() > 1);
    for row in table.lines().skip(1) {
        let (name, expected) = row.split_once('\t').unwrap();
        let bytes = fs::read(directory.join(name)).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        let read = Change::parse(&bytes).map(|change| {
            let lines = || change.files.iter().flat_map(|file| file.hunks()).flat_map(|hunk| &hunk.lines);
            let count = |kind| lines().filter(|line| line.kind == kind).count();
            [change.files.len(), count(LineKind::Added), count(LineKind::Removed)]
        });
        println!("{name}: {read:?}");
        let starting = |prefix| text.lines().filter(|line| line.starts_with(prefix)).count();
        match read {
            _ if !expected.starts_with("git refuses") => {
                assert_eq!(read.map(|counts| counts.map(|n| n.to_string()).join("\t")), Ok(expected.into()), "{name}");
            }
            Ok(counts) => {
                let headers = starting("+++ ");
                assert_eq!(counts, [headers, starting("+") - headers, starting("-") - headers], "{name}");
            }
            Err(error) => assert!((1..=text.lines().count()).contains(&error.line), "{name}"),
        }
    }
}
