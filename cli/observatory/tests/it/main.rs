mod bill;
mod blockers;
mod board;
mod cost;
mod detail;
mod server;

use gavel_observatory::{Board, Row};
use gavel_system_tests::World;

const SUM: [(&str, &str); 1] = [("src/sum.py", "def total(a, b):\n    return a - b\n")];

async fn rows(world: &World, board: &mut Board) -> Vec<Row> {
    board.refresh(&world.table).await.expect("a refresh");
    board.snapshot().rows.into_iter().cloned().collect()
}

async fn newest(world: &World) -> Row {
    rows(world, &mut Board::new(400)).await.remove(0)
}
