//! What a reviewer is shown of lock files, notebooks and series of patches.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::world::{BAD, Runs, World};

fn shown(world: &World) -> String {
    world.review_calls().into_iter().map(|call| call.user).collect()
}

fn png(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let image = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".iter().copied().chain((0..bytes).map(|_| random.u8(..)));
    BASE64_STANDARD.encode(Vec::from_iter(image))
}

#[test]
fn a_lock_file_gets_little_context() {
    let pins = |version: u32| {
        String::from_iter(
            (0..100).map(|line| format!("example.com/m{line} v{}\n", if line == 50 { version } else { 1 })),
        )
    };
    for (name, lines) in [("Cargo.lock", 8), ("go.mod", 8), ("go.sum", 2), ("pins.py", 101)] {
        let world = World::with_repository(&[(name, &pins(1))]);
        world.write(name, pins(2));
        world.run("review").exits(0);
        assert_eq!(shown(&world).matches("| example.com/").count(), lines, "{name}");
    }
}

#[test]
fn embedded_images_are_named_and_the_code_around_them_is_read() {
    let world = World::with_repository(&[]);
    let cell = |index| format!("  \"source\": [\"plot({index})\"],\n  \"image/png\": \"{}\\n\",\n", png(200_000));
    world.write("plots.ipynb", String::from_iter((0..8).map(cell)));
    world.write("page.html", format!("<img src=\"data:image/png;base64,{}\" onload=\"steal()\">\n", png(100_000)));
    world.run("review").exits(0).prints("plots.ipynb (embedded data): images or fonts, in 8 places");
    let shown = shown(&world);
    assert_eq!((world.review_calls().len(), shown.matches("an image or font, not shown").count()), (1, 9));
    assert!(shown.len() < 20_000 && shown.contains("plot(7)") && shown.contains("onload=\"steal()\""), "{shown}");
}

#[test]
fn a_finding_beside_an_embedded_image_is_verified() {
    let world = World::with_repository(&[]);
    world.finds_the_bug("high");
    world.write("sum.py", format!("logo = 'data:image/png;base64,{}'\n{BAD}", png(200_000)));
    world.run("review").exits(1).prints("sum.py:3");
}

#[test]
fn data_is_sent_unless_both_its_type_and_its_content_are_an_images() {
    let script = BASE64_STANDARD.encode("GIF89a=1; steal();".repeat(50));
    for (kind, data) in [("image/png", script), ("text/javascript", png(900))] {
        let world = World::with_repository(&[]);
        world.write("a.js", format!("import('data:{kind};base64,{data}')\n"));
        world.run("review").exits(0);
        assert!(shown(&world).contains(&data));
    }
}

#[test]
fn a_series_is_shown_oldest_first_and_labelled_however_git_listed_it() {
    for series in ["format-patch --stdout main", "log -p main..", "log -p --reverse main.."] {
        let world = World::with_repository(&[("a.py", "step = 0\n")]);
        (1..=5).for_each(|step| _ = world.commit(&[("a.py", &format!("step = {step}\n"))]));
        world.gavel("review --diff -").fed(&(world.git(series) + "\n")).exits(0);
        let shown = shown(&world);
        let marks = (1..=5).flat_map(|step| [format!("Edit {step} of 5"), format!("+ 1 | step = {step}")]);
        assert!(marks.map(|mark| shown.find(&mark).unwrap()).is_sorted(), "{series}: {shown}");
    }
}
