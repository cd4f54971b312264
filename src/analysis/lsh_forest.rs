//! Likely neighbours of rows whose leaves are too large to go through.
//!
//! All rows are sorted by their leaves in one tree, then in a second, and so on. A row is compared
//! with a window of the rows around it, in several such orders. This is the LSH forest of Bawa,
//! Condie and Ganesan, with the trees as its hash functions.

use rayon::prelude::*;

use super::leaf_table::LeafTable;
use super::leaves::{Leaves, TreeLists};
use super::nearest::Shortlist;
use super::tile::{Query, TILE, Tile};
use crate::data::Rows;
use crate::{Forest, Result, job};

const MOST_ORDERS: usize = 16;
const TREES_PER_ORDER: usize = 5;
/// The bounds on the rows in a window. Few trees give coarse proximities, and need fewer.
const NARROWEST: usize = 64;
const WIDEST: usize = 128;

/// Improves the shortlist of each of `rows` that has a query. `table` holds the listed rows, which
/// are `others` or else `rows`.
pub(super) fn search(
    forest: &Forest,
    rows: &dyn Rows,
    others: Option<&dyn Rows>,
    table: &LeafTable,
    pending: &mut [(Shortlist, Option<Query>)],
) -> Result<()> {
    let searching = Leaves::of(forest, rows)?;
    let listed = others.map(|others| Leaves::of(forest, others)).transpose()?;
    let listed = listed.as_ref().unwrap_or(&searching);
    // Listed rows are numbered after the searching ones, so a row sorts just before its copies.
    let (n_searching, n_trees) = (pending.len() as u32, forest.trees.len());
    let queries = (0..n_searching).filter(|&row| pending[row as usize].1.is_some());
    let mut order: Vec<_> = queries.chain(table.rows().map(|row| n_searching + row)).collect();
    // A window reaches a quarter of its width to each side at least, which must hold a shortlist.
    let least = 4 * (pending[0].0.capacity() + 1);
    let window = n_trees.clamp(NARROWEST, WIDEST).max(least).next_multiple_of(TILE);

    // The first trees alone would order the rows too coarsely. The last order follows them all.
    let n_orders = n_trees.div_ceil(TREES_PER_ORDER).min(MOST_ORDERS);
    let spacing = (n_trees / (n_orders + 1)).max(1);
    for (at, tree) in forest.trees.iter().enumerate() {
        // A stable sort leaves ties in the order of the earlier trees.
        let leaves = [searching.in_tree(at), listed.in_tree(at)].concat();
        order = TreeLists::new(tree, order.iter().map(|&row| (row, leaves[row as usize])))?.members;
        let n_later = n_trees - 1 - at;
        if n_later.is_multiple_of(spacing) && n_later / spacing < n_orders {
            compare_in_windows(&order, window, table, pending)?;
        }
    }
    Ok(())
}

/// Windows overlap by half, and each serves the queries in its middle half. So a listed row is
/// fetched twice, however many rows it is compared with.
fn compare_in_windows(
    order: &[u32],
    window: usize,
    table: &LeafTable,
    pending: &mut [(Shortlist, Option<Query>)],
) -> Result<()> {
    let (n_searching, stride) = (pending.len() as u32, window / 2);
    let mut waiting: Vec<_> = pending.iter_mut().map(Some).collect();
    let (mut listed, mut jobs) = (Vec::new(), Vec::new());
    for &row in order {
        match row.checked_sub(n_searching) {
            Some(row) => listed.push(row),
            None => {
                if let Some((shortlist, Some(query))) = waiting[row as usize].take() {
                    jobs.push((listed.len() / stride, shortlist, &*query));
                }
            }
        }
    }
    let compare = |tile: &mut Tile, jobs: &mut [(usize, &mut Shortlist, &Query)]| {
        let start = (jobs[0].0 * stride).saturating_sub(stride / 2);
        for rows in listed[start..listed.len().min(start + window)].chunks(TILE) {
            job::checkpoint()?;
            tile.load(rows);
            jobs.iter_mut().for_each(|(_, shortlist, query)| tile.offer(query, shortlist));
        }
        Ok(())
    };
    jobs.par_chunk_by_mut(|a, b| a.0 == b.0).try_for_each_init(|| Tile::new(table), compare)
}
