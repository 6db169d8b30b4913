use gavel_change::{Piece, shard};

fn piece(path: &str) -> Piece {
    Piece {
        path: path.into(),
        edit: 0,
        part: 1,
        parts: 1,
        digest: Default::default(),
        size: 10,
        starts: (1, 1),
        text: "x".repeat(10),
    }
}

fn packed(paths: &[&str], max_bytes: usize) -> Vec<String> {
    let shards = shard(paths.iter().map(|path| piece(path)).collect(), max_bytes);
    shards.iter().map(|shard| shard.iter().map(|piece| piece.path.as_str()).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_directory_that_fits_stays_together() {
    assert_eq!(packed(&["b/y", "a/x", "b/z", "b/x"], 30), ["a/x", "b/x b/y b/z"]);
}

#[test]
fn a_source_stays_with_its_test() {
    let paths = ["src/a.py", "src/b.py", "tests/test_b.py", "x/src/c.ts", "y/src/c.ts", "x/test/c.spec.ts"];
    assert_eq!(
        packed(&paths, 20),
        ["src/a.py", "src/b.py tests/test_b.py", "x/src/c.ts x/test/c.spec.ts", "y/src/c.ts"]
    );
}

#[test]
fn every_piece_is_packed_once_whatever_the_order() {
    let mut paths: Vec<_> = (0..5000).map(|n| format!("p{}/f{}{}.go", n % 37, n / 74, ["", "_test"][n % 2])).collect();
    paths.sort();
    let mut pieces: Vec<_> = paths.iter().map(|path| piece(path)).collect();
    let shards = shard(pieces.clone(), 250);
    assert!(shards.iter().all(|shard| (1..=25).contains(&shard.len())));
    let mut packed: Vec<_> = shards.iter().flatten().map(|piece| piece.path.clone()).collect();
    packed.sort();
    assert_eq!(packed, paths);
    fastrand::Rng::with_seed(1).shuffle(&mut pieces);
    assert_eq!(shard(pieces, 250), shards);
}
