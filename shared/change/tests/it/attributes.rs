use std::fs;

use gavel_change::{Attributes, is_lock_file};

const ROOT: &str = r#"# *.rs linguist-generated
[attr]made linguist-generated -diff
*.pb.go linguist-generated=true
keep.pb.go -linguist-generated
/top.js	linguist-generated
dist/* linguist-generated
vendor/** linguist-vendored
vendor/ours/** linguist-vendored=false
**/snap/*.txt made
build/ linguist-generated
third linguist-vendored
!*.md linguist-generated
*.{c,h} linguist-generated
"a b.txt" linguist-generated
c[[:space:]]d.txt linguist-generated
[!a-m]?.gen linguist-generated
x**y linguist-generated
"#;
const DEEPER: &str = "*.pb.go !linguist-generated\r\n/local.js linguist-vendored\r\n";
const PATHS: &str = "a.rs,a.pb.go,z/y/a.pb.go,keep.pb.go,sub/a.pb.go,subway/a.pb.go,top.js,z/top.js,dist/a,dist/z/a,\
    z/dist/a,vendor,vendor/z/a,vendor/ours/a,snap/a.txt,z/snap/a.txt,build/a,third,third/a,a.md,a.c,a.{c,a b.txt,\
    c d.txt,zz.gen,az.gen,xzy,x/y,sub/local.js,sub/z/local.js,local.js";

#[test]
fn exemptions_agree_with_git() {
    let directory = tempfile::tempdir().unwrap();
    let git = |arguments: &[&str]| crate::git(directory.path(), arguments);
    git(&["init"]);
    let files = [("sub", DEEPER), ("", ROOT)].map(|(name, text)| (name.to_owned(), text.to_owned()));
    for (name, text) in &files {
        fs::create_dir_all(directory.path().join(name)).unwrap();
        fs::write(directory.path().join(name).join(".gitattributes"), text).unwrap();
    }
    let attributes = Attributes::parse(&files);
    for path in PATHS.split(',').chain(["a.{c,h}"]) {
        let expected = ["generated", "vendored"].into_iter().find(|name| {
            let said = git(&["check-attr", &format!("linguist-{name}"), "--", path]);
            said.ends_with(": set\n") || said.ends_with(": true\n")
        });
        assert_eq!(attributes.exemption(path), expected, "{path}");
    }
    assert_eq!(attributes.exemption("vendor/z/a"), Some("vendored"));
}

#[test]
fn a_lock_file_is_known_by_its_whole_name() {
    assert!(is_lock_file("Cargo.lock") && is_lock_file("web/package-lock.json"));
    assert!(!is_lock_file("src/spin.lock") && !is_lock_file("Cargo.lock/build.rs") && !is_lock_file("my-go.sum"));
}
