//! The members of each leaf, in a file.

use super::leaves::{LeafLists, TreeLists};
use crate::bits::{BitReader, BitWriter, Scale, width_for};
use crate::codec::{Streams, ensure};
use crate::tree::Tree;
use crate::{Forest, Result};

impl LeafLists {
    pub fn encode(&self, forest: &Forest) -> Result<Streams> {
        self.expect_forest(forest)?;
        let encode = |at: usize| encode(&self.trees[at], &forest.trees[at], self.n_rows);
        Streams::encode(forest.trees.len(), encode)
    }

    pub fn decode(streams: Streams, forest: &Forest, n_rows: usize) -> Result<Self> {
        let decode = |(): &mut (), at, input: &mut BitReader| {
            decode(input, forest.trees.get::<usize>(at)?, n_rows)
        };
        let trees = streams.decode("the targets in the leaves", || (), decode)?;
        ensure(trees.len() == forest.trees.len(), "the number of trees")?;
        Ok(Self { n_rows, trees })
    }
}

fn encode(lists: &TreeLists, tree: &Tree, n_rows: usize) -> BitWriter {
    let TreeLists { starts, members, running_fractions } = lists;
    let (mut out, mut scale) = (BitWriter::default(), Scale::default());
    for leaf in (0..tree.n_nodes()).filter(|&node| tree.children(node).is_none()) {
        let members = &members[starts[leaf] as usize..starts[leaf + 1] as usize];
        out.small(members.len() as u32);
        members.first().inspect(|&&first| out.fixed(first.into(), width_for(n_rows)));
        members.windows(2).for_each(|pair| out.small(pair[1] - pair[0]));
    }
    out.flag(!running_fractions.is_empty());
    running_fractions.iter().for_each(|&fraction| out.real(fraction, &mut scale));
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
    let (n_fractions, mut scale) = (if input.flag() { members.len() } else { 0 }, Scale::default());
    let running_fractions = (0..n_fractions).map(|_| input.real(&mut scale)).collect();
    Some(TreeLists { starts, members, running_fractions })
}
