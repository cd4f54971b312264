//! A row's nearest neighbours, in bounded time even where its leaves are large.
//!
//! Such a row is compared exactly with some candidates: the first rows, the best in its small
//! leaves, and those beside it when all rows are sorted by their leaves in one tree after another.
//! The last is the LSH forest of Bawa, Condie and Ganesan, with the trees as its hash functions.

use super::leaves::{Leaves, TreeLists};
use super::neighbours::{LARGE_LEAF, Search};
use crate::data::Rows;
use crate::{Forest, Result};

const MOST_ORDERS: usize = 16;
/// The fewest candidates on each side of a row, in each order.
const REACH: usize = 8;
/// The first rows are compared this many at a time.
const STEP: usize = 32;

/// The listed rows in several orders. The last one follows every tree.
pub(super) struct Orders(Vec<Order>);

struct Order {
    listed: Vec<u32>,
    /// Where each searching row would go: before any listed row that has all the same leaves.
    places: Vec<u32>,
}

impl Orders {
    /// A stable sort by each tree in turn leaves the rows in order of that tree's leaves, then of
    /// the one before it, and so on. So each new order takes one counting sort.
    pub fn new(forest: &Forest, rows: &dyn Rows, others: Option<&dyn Rows>) -> Result<Self> {
        let searching = Leaves::of(forest, rows)?;
        let listed = others.map(|others| Leaves::of(forest, others)).transpose()?;
        let listed = listed.as_ref().unwrap_or(&searching);
        let (n_searching, n_trees) = (searching.n_rows() as u32, forest.trees.len());
        let mut all: Vec<_> = (0..n_searching + listed.n_rows() as u32).collect();
        // The first trees alone would order the rows too coarsely.
        let n_orders = n_trees.div_ceil(3).min(MOST_ORDERS);
        let (mut orders, spacing) = (Vec::new(), (n_trees / (n_orders + 4)).max(1));
        for (at, tree) in forest.trees.iter().enumerate() {
            let leaves = [searching.in_tree(at), listed.in_tree(at)].concat();
            all = TreeLists::new(tree, all.iter().map(|&row| (row, leaves[row as usize])))?.members;
            let n_later = n_trees - 1 - at;
            if n_later.is_multiple_of(spacing) && n_later / spacing < n_orders {
                let mut order = Order { listed: Vec::new(), places: vec![0; n_searching as usize] };
                for &row in &all {
                    match row.checked_sub(n_searching) {
                        Some(row) => order.listed.push(row),
                        None => order.places[row as usize] = order.listed.len() as u32,
                    }
                }
                orders.push(order);
            }
        }
        Ok(Self(orders))
    }

    /// Some of the neighbours of `row`, with their exact proximities. They are likely to hold its
    /// `count` nearest.
    pub fn candidates(&self, search: &mut Search, row: usize, count: usize) -> Vec<(u32, f64)> {
        let (n_listed, reach) = (self.0[0].listed.len(), count.max(REACH));
        let (n_first, mut found, mut n_perfect) =
            (search.sample_size().min(n_listed), Vec::new(), 0);
        // Ties go to the earlier row, so enough proximities of 1 among the first rows settle it.
        while found.len() < n_first && !search.counts_shares() {
            let start = found.len();
            found.extend((start..n_first.min(start + STEP)).map(|row| (row as u32, 0.0)));
            search.measure(&mut found[start..]);
            n_perfect += found[start..].iter().filter(|other| other.1 == 1.0).count();
            if n_perfect >= count {
                found.retain(|other| other.1 == 1.0);
                return found;
            }
        }
        let in_small_leaves = search.in_leaves_up_to(LARGE_LEAF);
        keep_nearest(in_small_leaves, 4 * reach, None);
        let mut more: Vec<_> = in_small_leaves.iter().map(|&(other, _)| other).collect();
        for Order { listed, places } in &self.0 {
            let place = places[row] as usize;
            more.extend(&listed[place.saturating_sub(reach)..n_listed.min(place + reach)]);
        }
        let n_first = found.len();
        found.extend(search.distinct(more.into_iter().filter(|&row| row as usize >= n_first)));
        search.measure(&mut found[n_first..]);
        found.retain(|other| other.1 > 0.0);
        found
    }
}

/// Keeps the `top_k` of greatest proximity, other than `own_row`, in no particular order.
pub(super) fn keep_nearest(neighbours: &mut Vec<(u32, f64)>, top_k: usize, own_row: Option<u32>) {
    // Positive numbers are in the order of their bits.
    let rank = |&(row, proximity): &(u32, f64)| (!proximity.to_bits(), row);
    // Most neighbours are far, and fall at one comparison with the last of the best so far.
    let (mut kept, mut bar) = (0, 0.0);
    for at in 0..neighbours.len() {
        let (row, proximity) = neighbours[at];
        if proximity >= bar && Some(row) != own_row {
            neighbours[kept] = (row, proximity);
            kept += 1;
            if kept == 4 * top_k {
                bar = neighbours[..kept].select_nth_unstable_by_key(top_k - 1, rank).1.1;
                kept = top_k;
            }
        }
    }
    if kept > top_k {
        neighbours[..kept].select_nth_unstable_by_key(top_k, rank);
    }
    neighbours.truncate(kept.min(top_k));
}
