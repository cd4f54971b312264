//! Finds the nonzeros that some features have in a node: by column, or in a small node by row.

use crate::data::SparseRanks;
use crate::scratch::Scratch;
use crate::split::problem::Draw;

/// Sorting a nonzero that was found by row takes about as long as passing over this many.
const STEPS_PER_SORTED: usize = 8;

/// A nonzero, with the place of its row among the node's draws.
#[derive(Clone, Copy, Default)]
pub(in crate::split) struct Nonzero {
    pub rank: u32,
    pub place: u32,
}

/// The nonzeros of a node's candidate features. Either way of finding them gives the same order.
#[derive(Default)]
pub(in crate::split) struct NodeNonzeros {
    found: Scratch<Nonzero>,
    /// The position of each candidate that has any, and where they end.
    runs: Vec<(usize, usize)>,
    /// By row of the table: `first_mark` plus its place, for a row of the node. Each node's marks
    /// are above all earlier ones, so none need be cleared.
    marks: Vec<u32>,
    first_mark: u32,
    next_mark: u32,
    is_marked: bool,
    /// By feature: its position among the candidates, counted from 1. All zero between calls.
    turns: Vec<u32>,
    unsorted: Vec<(u64, u32)>,
}

impl NodeNonzeros {
    /// Turns to another node.
    pub fn begin(&mut self) {
        self.is_marked = false;
    }

    /// For each of `features` that has nonzeros in the node, its position and those, by rank.
    pub fn find(
        &mut self,
        table: &SparseRanks,
        draws: &[Draw],
        features: &[u32],
    ) -> impl Iterator<Item = (usize, &[Nonzero])> {
        let in_columns: usize = features.iter().map(|&feature| table.column(feature).len()).sum();
        let sorted_fraction = features.len() as f64 / table.n_features() as f64;
        let as_costly = in_columns as f64 / (1.0 + STEPS_PER_SORTED as f64 * sorted_fraction);
        self.runs.clear();
        if table.has_fewer(draws.iter().map(|draw| draw.row), as_costly as usize) {
            self.find_by_row(table, draws, features);
        } else {
            self.find_by_column(table, draws, features, in_columns);
        }
        let (found, mut start) = (&*self.found, 0);
        self.runs
            .iter()
            .map(move |&(turn, end)| (turn, &found[std::mem::replace(&mut start, end)..end]))
    }

    fn find_by_column(
        &mut self,
        table: &SparseRanks,
        draws: &[Draw],
        features: &[u32],
        most: usize,
    ) {
        if !std::mem::replace(&mut self.is_marked, true) {
            self.mark(table.matrix.shape()[0], draws);
        }
        // A bare loop has the columns' cache misses in flight together.
        let ends = features.iter().map(|&feature| table.column(feature));
        let ends = ends.flat_map(|column| column.iter().step_by(8).take(8));
        std::hint::black_box(ends.fold(0, |any, entry| any | entry.at));
        let (found, marks, first) = (self.found.take(most), &self.marks[..], self.first_mark);
        let mut end = 0;
        for (turn, &feature) in features.iter().enumerate() {
            let start = end;
            for entry in table.column(feature) {
                let mark = marks[entry.at as usize];
                found[end] = Nonzero { rank: entry.rank, place: mark.wrapping_sub(first) };
                end += usize::from(mark >= first);
            }
            if end > start {
                self.runs.push((turn, end));
            }
        }
    }

    fn mark(&mut self, n_rows: usize, draws: &[Draw]) {
        if self.marks.is_empty() || self.next_mark.checked_add(draws.len() as u32).is_none() {
            (self.marks, self.next_mark) = (vec![0; n_rows], 1);
        }
        let (marks, first) = (&mut self.marks[..], self.next_mark);
        (self.first_mark, self.next_mark) = (first, first + draws.len() as u32);
        draws.iter().zip(first..).for_each(|(draw, mark)| marks[draw.row as usize] = mark);
    }

    fn find_by_row(&mut self, table: &SparseRanks, draws: &[Draw], features: &[u32]) {
        self.turns.resize(table.n_features(), 0);
        let turns = &mut self.turns[..];
        features.iter().zip(1..).for_each(|(&feature, turn)| turns[feature as usize] = turn);
        self.unsorted.clear();
        for (draw, place) in draws.iter().zip(0..) {
            for entry in table.row(draw.row) {
                if let Some(turn) = turns[entry.at as usize].checked_sub(1) {
                    self.unsorted.push((u64::from(turn) << 32 | u64::from(entry.rank), place));
                }
            }
        }
        features.iter().for_each(|&feature| turns[feature as usize] = 0);
        self.unsorted.sort_unstable();
        for (own, &(key, place)) in
            self.found.take(self.unsorted.len()).iter_mut().zip(&self.unsorted)
        {
            *own = Nonzero { rank: key as u32, place };
        }
        let mut end = 0;
        for run in self.unsorted.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32) {
            end += run.len();
            self.runs.push(((run[0].0 >> 32) as usize, end));
        }
    }
}
