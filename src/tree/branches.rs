//! Grows the branches of one large tree on separate threads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};

use super::builder::Builder;
use super::grow::{Grower, OpenNode};
use super::model::Tree;
use super::policy::Policy;
use super::settings::Growth;
use crate::Result;
use crate::data::{Dataset, Target};
use crate::split::{Draw, Role};

/// Enough to even out branches of unlike depth. Each task pays for new working memory.
const TASKS_PER_THREAD: usize = 8;

/// The growth of a tree that stands alone.
pub(crate) struct Branches<'a, F> {
    pub dataset: &'a Dataset,
    pub target: &'a Target,
    pub growth: &'a Growth,
    /// The number of threads to keep busy. It has no effect on the tree.
    pub threads: usize,
    /// Makes a policy for each branch.
    pub new_policy: F,
}

/// Where a branch belongs. Its number is higher than its parent's.
#[derive(Clone, Copy, Default)]
struct Place {
    branch: usize,
    parent: usize,
    node: usize,
}

/// What the tasks of one tree share.
struct Shared<P> {
    sample_weight: f64,
    /// In a branch that gets its own task.
    fewest_draws: usize,
    n_branches: AtomicUsize,
    finished: Sender<Result<(Place, Builder, P)>>,
}

impl<P: Policy + Send, F: Fn() -> P + Sync> Branches<'_, F> {
    /// Grows a tree as [`Grower::grow`] does. The policies come in the order of the splits that
    /// they saw. That order varies from run to run, though the tree does not: [`Tree::cut`]
    /// numbers its nodes afresh.
    pub fn grow(&self, sample: &mut [Draw], key: u64) -> Result<(Tree, Vec<P>)> {
        let sample_weight =
            self.growth.problem(self.dataset, self.target, Role::Single).total_weight(sample);
        let fewest_draws = match self.threads {
            1 => usize::MAX,
            threads => sample.len() / (TASKS_PER_THREAD * threads),
        };
        let (finished, receiver) = channel();
        let shared =
            Shared { sample_weight, fewest_draws, n_branches: AtomicUsize::new(1), finished };
        let root = OpenNode::root(sample, key);
        rayon::scope(|scope| self.grow_branch(scope, &shared, Place::default(), root));

        let mut branches: Vec<_> = receiver.try_iter().collect::<Result<_>>()?;
        branches.sort_unstable_by_key(|(place, ..)| place.branch);
        let mut branches = branches.into_iter();
        let (_, mut trunk, policy) = branches.next().expect("the root's branch");
        let (mut shifts, mut policies) = (vec![0], vec![policy]);
        for (place, branch, policy) in branches {
            shifts.push(trunk.graft(place.node + shifts[place.parent], branch));
            policies.push(policy);
        }
        Ok((trunk.finish(), policies))
    }

    fn grow_branch<'s>(
        &'s self,
        scope: &rayon::Scope<'s>,
        shared: &'s Shared<P>,
        place: Place,
        root: OpenNode<'s>,
    ) {
        let Self { dataset, target, growth, new_policy, .. } = self;
        let mut grower = Grower::with_policy(dataset, target, growth, Role::Single, new_policy());
        let grown = grower.grow_from(root, shared.sample_weight, |mut open| {
            if open.draws.len() < shared.fewest_draws {
                return Some(open);
            }
            let node = std::mem::replace(&mut open.node, Builder::ROOT);
            let branch = shared.n_branches.fetch_add(1, Relaxed);
            let place = Place { branch, parent: place.branch, node };
            scope.spawn(move |scope| self.grow_branch(scope, shared, place, open));
            None
        });
        let (builder, policy) = grower.into_parts();
        let sent = shared.finished.send(grown.map(|()| (place, builder, policy)));
        sent.expect("the receiver outlives the scope");
    }
}
