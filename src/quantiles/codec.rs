//! A quantile forest in a file: a forest, and the training targets in each of its leaves.

use serde::{Deserialize, Serialize};

use super::Quantiles;
use crate::analysis::leaves::{LeafLists, TreeLists};
use crate::bits::{BitReader, BitWriter, Scale, width_for};
use crate::codec::{Floats, SaveOptions, Streams, ensure};
use crate::data::Outcome;
use crate::forest::SavedForest;
use crate::tree::Tree;
use crate::{Forest, Result};

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedQuantileForest<'a> {
    #[serde(borrow)]
    forest: SavedForest<'a>,
    targets: Floats,
    depths: Floats,
    running_weights: Floats,
    #[serde(borrow)]
    leaves: Streams<'a>,
}

impl<'a> SavedQuantileForest<'a> {
    pub fn encode(forest: &'a Forest, quantiles: &Quantiles, options: SaveOptions) -> Result<Self> {
        let Quantiles { targets, lists, depths } = quantiles;
        lists.expect_forest(forest)?;
        let encode = |at: usize| encode(&lists.trees[at], &forest.trees[at], targets.len());
        Ok(Self {
            forest: SavedForest::encode(forest, options)?,
            targets: Floats(targets.clone()),
            depths: depths.iter().map(|&(depth, _)| depth).collect(),
            running_weights: depths.iter().map(|&(_, weight)| weight).collect(),
            leaves: Streams::encode(forest.trees.len(), encode)?,
        })
    }

    pub fn decode(self) -> Result<(Forest, Quantiles)> {
        let (forest, Floats(targets)) = (self.forest.decode()?, self.targets);
        let n_rows = targets.len();
        let suits = forest.outcome == Outcome::Number && n_rows == forest.n_training_rows();
        ensure(suits && targets.is_sorted(), "the training targets")?;
        ensure(self.depths.0.len() == self.running_weights.0.len(), "the calibration")?;
        let depths = self.depths.0.into_iter().zip(self.running_weights.0).collect();
        let decode = |(): &mut (), at, input: &mut BitReader| {
            decode(input, forest.trees.get::<usize>(at)?, n_rows)
        };
        let trees = self.leaves.decode("the targets in the leaves", || (), decode)?;
        ensure(trees.len() == forest.trees.len(), "the number of trees")?;
        Ok((forest, Quantiles { targets, lists: LeafLists { n_rows, trees }, depths }))
    }
}

fn encode(lists: &TreeLists, tree: &Tree, n_rows: usize) -> BitWriter {
    let TreeLists { starts, members, running_shares } = lists;
    let (mut out, mut scale) = (BitWriter::default(), Scale::default());
    for leaf in (0..tree.n_nodes()).filter(|&node| tree.children(node).is_none()) {
        let members = &members[starts[leaf] as usize..starts[leaf + 1] as usize];
        out.small(members.len() as u32);
        members.first().inspect(|&&first| out.fixed(first.into(), width_for(n_rows)));
        members.windows(2).for_each(|pair| out.small(pair[1] - pair[0]));
    }
    out.flag(!running_shares.is_empty());
    running_shares.iter().for_each(|&share| out.real(share, &mut scale));
    out
}

fn decode(input: &mut BitReader, tree: &Tree, n_rows: usize) -> Option<TreeLists> {
    let (mut starts, mut members) = (Vec::with_capacity(tree.n_nodes() + 2), Vec::new());
    for node in 0..tree.n_nodes() {
        starts.push(members.len().try_into().ok()?);
        let count = if tree.children(node).is_none() { input.small() } else { 0 };
        let mut member = 0u32;
        for at in 0..count {
            let step = if at == 0 { input.fixed(width_for(n_rows)) as u32 } else { input.small() };
            member = member.checked_add(step).filter(|&member| (member as usize) < n_rows)?;
            members.push(member);
            input.bits_left()?;
        }
    }
    starts.extend([u32::try_from(members.len()).ok()?; 2]);
    let (n_shares, mut scale) = (if input.flag() { members.len() } else { 0 }, Scale::default());
    let running_shares = (0..n_shares).map(|_| input.real(&mut scale)).collect();
    Some(TreeLists { starts, members, running_shares })
}
