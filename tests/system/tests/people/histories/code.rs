//! A small program whose faults plain code can tell: a division by zero, and a call that expects another unit than its
//! function returns. Each line that can change has a hunk to itself.

use std::collections::BTreeSet;

use fastrand::Rng;
use gavel_change::{Change, Content, FileChange, FileStatus, PLAIN_MODE};
use gavel_ids::digest;

pub const MODULES: usize = 4;
/// A line that no change touches, for a judge to quote.
pub const PROOF: (&str, &str) = ("limits.py", "ceiling = clamp(amount, 100)");

/// Each module's function is called by the module before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Module {
    pub is_moved: bool,
    /// The value of each [`Spot`].
    pub values: [u8; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spot {
    Unit,
    Call,
    /// Odd values are ways to divide by zero.
    Ratio,
    Note,
}

pub const SPOTS: [Spot; 4] = [Spot::Unit, Spot::Call, Spot::Ratio, Spot::Note];

pub type Tree = [Module; MODULES];

/// One changed line: its module, its spot, and its value before and after.
pub type Hunk = (usize, Spot, u8, u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Ratio(usize),
    /// In the module that makes the call.
    Call(usize),
}

pub fn callee(caller: usize) -> usize {
    (caller + 1) % MODULES
}

pub fn caller(callee: usize) -> usize {
    (callee + MODULES - 1) % MODULES
}

pub fn path(tree: &Tree, module: usize) -> String {
    format!("{}/part{module}.py", if tree[module].is_moved { "core" } else { "shop" })
}

pub fn line(module: usize, spot: Spot, value: u8) -> String {
    match spot {
        Spot::Unit => format!("def unit{module}(): return {value}"),
        Spot::Call => format!("price{module} = unit{}() / {value}", callee(module)),
        Spot::Ratio => format!("ratio{module} = total * {value} / {}", 1 - value % 2),
        Spot::Note => format!("note{module} = {value}"),
    }
}

pub fn line_in(tree: &Tree, module: usize, spot: Spot) -> String {
    line(module, spot, tree[module].values[spot as usize])
}

pub fn text(tree: &Tree, module: usize) -> String {
    let padding = |spot| (0..8).map(move |row| format!("pad{module}_{}_{row} = {row}\n", spot as usize));
    SPOTS.into_iter().flat_map(|spot| [line_in(tree, module, spot) + "\n"].into_iter().chain(padding(spot))).collect()
}

pub fn hunks(base: &Tree, head: &Tree) -> BTreeSet<Hunk> {
    let all = (0..MODULES).flat_map(|module| SPOTS.map(|spot| (module, spot)));
    let all = all.map(|(at, spot)| (at, spot, base[at].values[spot as usize], head[at].values[spot as usize]));
    all.filter(|hunk| hunk.2 != hunk.3).collect()
}

impl Fault {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..MODULES).flat_map(|module| [Fault::Ratio(module), Fault::Call(module)])
    }

    /// The lines that it involves.
    pub fn spots(self) -> Vec<(usize, Spot)> {
        match self {
            Fault::Ratio(module) => vec![(module, Spot::Ratio)],
            Fault::Call(module) => vec![(module, Spot::Call), (callee(module), Spot::Unit)],
        }
    }

    /// The changed lines through which the change has it. There are none if it doesn't.
    pub fn hunks(self, base: &Tree, head: &Tree) -> Vec<Hunk> {
        let values: Vec<u8> = self.spots().iter().map(|(module, spot)| head[*module].values[*spot as usize]).collect();
        let is_there = if let [ratio] = values[..] { ratio % 2 == 1 } else { values[0] != values[1] };
        hunks(base, head).into_iter().filter(|hunk| is_there && self.spots().contains(&(hunk.0, hunk.1))).collect()
    }

    pub fn description(self) -> String {
        format!("{self:?} is wrong.")
    }

    pub fn described(description: &str) -> Self {
        Self::all().find(|fault| description.contains(&fault.description())).expect("a known fault")
    }
}

/// A careless edit, a mend, a harmless one, a move or a revert.
pub fn edit(rng: &mut Rng, tree: &mut Tree, base: &Tree) -> &'static str {
    let module = rng.usize(..MODULES);
    let kind = rng.choice(["careless", "careless", "mend", "mend", "note", "move", "revert"]).expect("a kind");
    match (kind, Fault::all().filter(|fault| !fault.hunks(base, tree).is_empty()).last()) {
        ("careless", _) => tree[module].values[rng.usize(..3)] = rng.u8(..4),
        ("mend", Some(Fault::Ratio(module))) => tree[module].values[Spot::Ratio as usize] = 2 * rng.u8(..2),
        ("mend", Some(Fault::Call(module))) => {
            let (call, unit) =
                (tree[module].values[Spot::Call as usize], tree[callee(module)].values[Spot::Unit as usize]);
            let either = [call, unit, rng.u8(..4)][rng.usize(..3)];
            tree[module].values[Spot::Call as usize] = either;
            tree[callee(module)].values[Spot::Unit as usize] = either;
        }
        ("move", _) => tree[module].is_moved ^= true,
        ("revert", _) => tree[module] = base[module],
        _ => tree[module].values[Spot::Note as usize] += 1,
    }
    kind
}

/// Our side wins a conflict.
pub fn merged(base: &Tree, ours: &Tree, theirs: &Tree) -> Tree {
    fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> T {
        if ours == base { theirs } else { ours }
    }
    std::array::from_fn(|at| Module {
        is_moved: pick(base[at].is_moved, ours[at].is_moved, theirs[at].is_moved),
        values: std::array::from_fn(|spot| pick(base[at].values[spot], ours[at].values[spot], theirs[at].values[spot])),
    })
}

pub fn blob(tree: &Tree, module: usize) -> String {
    digest(&text(tree, module))[..40].to_owned()
}

/// As git gives it, for these modules.
pub fn change(base: &Tree, head: &Tree, modules: impl Iterator<Item = usize>) -> Change {
    let file = |module: usize| {
        let (old, new, is_moved) =
            (text(base, module), text(head, module), base[module].is_moved != head[module].is_moved);
        let status = if is_moved { FileStatus::Renamed } else { FileStatus::Modified };
        let content = Content::compare(Some(old.as_bytes()), Some(new.as_bytes()));
        let mut file = FileChange {
            old_path: is_moved.then(|| path(base, module)),
            old_mode: Some(PLAIN_MODE),
            new_mode: Some(PLAIN_MODE),
            blob: Some(blob(head, module)),
            ..FileChange::new(path(head, module), status, content)
        };
        if file.wants_surroundings() {
            file.widen(new.as_bytes());
        }
        file
    };
    Change { files: modules.filter(|module| base[*module] != head[*module]).map(file).collect(), ..Change::default() }
}
