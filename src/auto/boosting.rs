//! Gradient-boosted trees, with one copy for each validation fold.
//!
//! The copies advance together, and stop when the error of the rows that they leave out has
//! stopped falling. All of them are kept, and the part is their mean.

use ndarray::{Array1, Array2, ArrayView2};
use rayon::prelude::*;

use super::additive::{Additive, Ensemble};
use super::importance::{self, FoldCopy};
use super::linear::LinearPart;
use super::objective::Objective;
use super::part::{Part, PartSettings};
use super::recipe::BoostingRecipe;
use super::training::{Purpose, Training};
use crate::data::{Outcome, RanksByRow, Rows, Target};
use crate::random::{self, Stream};
use crate::split::Draw;
use crate::tree::{Block, Grower, Growth, Tree};
use crate::{Criterion, Result, Splitter, job, memory};

/// The ridge penalty on a leaf's value, in rows of the largest Hessian.
const LEAF_PENALTY: f64 = 0.5;
/// The largest Newton step for a score of classes, whose Hessian can be next to nothing.
const LARGEST_STEP: f64 = 8.0;
/// A fall in error by less than this fraction does not put off stopping.
const LEAST_GAIN: f64 = 3e-4;
/// The mean of the copies has less variance than each has, and so gains from more rounds than are
/// best for one.
const OVERSHOOT: f64 = 1.4;
/// The error is measured about once for this many rows that a copy has passed over...
const ROWS_PER_STAGE: usize = 50_000;
/// ...and at least once in this many rounds.
const LONGEST_STAGE: usize = 4;
/// The copies that are grown on all rows, once the latest have chosen the number of rounds.
const REFITTED_COPIES: usize = 4;

/// The forms of the table that every copy of every booster reads.
pub(super) struct Workspace<'a> {
    training: Training<'a>,
    by_row: RanksByRow,
    blocks: Vec<Block>,
    /// Has the weights. The values that trees are grown on come with each sample.
    target: Target,
}

impl<'a> Workspace<'a> {
    pub fn new(training: Training<'a>) -> Result<Self> {
        let Training { dataset, objective, .. } = training;
        Ok(Self {
            training,
            by_row: RanksByRow::new(dataset.columns())?,
            blocks: Block::all(dataset)?,
            target: Target::numbers(vec![0.0; dataset.n_rows()])?
                .weighted(&objective.weights[..])?,
        })
    }

    /// Boosts by each of `recipes` in turns, so that all have advanced when time runs out.
    pub fn boost<'w>(
        &'w self,
        recipes: &[BoostingRecipe],
        linear_parts: &'w [LinearPart],
    ) -> Result<Vec<BoostedPart<'w>>> {
        let growths: Vec<_> = recipes.iter().map(|recipe| self.growths(recipe)).collect();
        let begin = |(at, (&recipe, growths)): (usize, (&BoostingRecipe, _))| {
            // Without a spline, as where no number has more than two values, a line is the start.
            let start = recipe.start.and_then(|(shape, _)| {
                linear_parts.iter().find(|part| part.shape == shape).or(linear_parts.first())
            });
            let key = random::derive(Purpose::Boosting.key(self.training.seed), at as u64);
            let plan = Plan { workspace: self, recipe, start, key };
            let folds = (0..self.training.folds.n_validation).map(Some);
            Ok(Booster::new(plan, plan.copies(growths, folds)?))
        };
        let mut boosters: Vec<_> =
            recipes.iter().zip(&growths).enumerate().map(begin).collect::<Result<_>>()?;
        let n_rounds = (ROWS_PER_STAGE / self.training.dataset.n_rows()).clamp(1, LONGEST_STAGE);
        loop {
            let running = boosters.par_iter_mut().filter(|booster| !booster.has_stopped());
            running.try_for_each(|booster| booster.advance(n_rounds))?;
            if boosters.iter().all(Booster::has_stopped) || self.training.deadline.has_passed() {
                return Ok(boosters.into_iter().filter_map(Booster::into_part).collect());
            }
        }
    }

    /// How trees are grown with best splits, and with random ones.
    fn growths(&self, recipe: &BoostingRecipe) -> [Growth; 2] {
        [Splitter::Best, Splitter::Random].map(|splitter| Growth {
            splitter,
            max_features: recipe.max_features,
            max_depth: Some(recipe.max_depth),
            ..self.training.growth(Criterion::SquaredError)
        })
    }
}

/// What the copies of one booster share.
#[derive(Clone, Copy)]
struct Plan<'w> {
    workspace: &'w Workspace<'w>,
    recipe: BoostingRecipe,
    start: Option<&'w LinearPart>,
    key: u64,
}

impl<'w> Plan<'w> {
    fn linear_start(&self) -> f64 {
        self.start.and(self.recipe.start).map_or(0.0, |(_, factor)| factor)
    }

    /// A copy for each of `folds`, where `None` leaves no row out.
    fn copies<'g>(
        &self,
        growths: &'g [Growth; 2],
        folds: impl Iterator<Item = Option<usize>>,
    ) -> Result<Vec<Chain<'g>>>
    where
        'w: 'g,
    {
        let Workspace { training, by_row, target, .. } = self.workspace;
        let shape = [training.dataset.n_rows(), training.objective.width];
        let chain = |(at, fold)| {
            let mut scores = memory::zeros(shape, "the boosted scores")?;
            if let Some(linear) = self.start {
                scores.scaled_add(self.linear_start(), &linear.cross_fitted);
            }
            Ok(Chain {
                growers: growths
                    .each_ref()
                    .map(|own| Grower::new(training.dataset, target, own, by_row)),
                stream: Stream::new(random::derive(self.key, at)),
                rows: training.folds.training_rows(fold),
                scores: scores.into_raw_vec_and_offset().0,
                trees: Vec::new(),
                round: Round::default(),
            })
        };
        (0..).zip(folds).map(chain).collect()
    }
}

/// One copy: a sequence of trees, each fitted to the gradients that those before it leave.
struct Chain<'g> {
    growers: [Grower<'g>; 2],
    stream: Stream,
    /// The rows that it is fitted on.
    rows: Vec<u32>,
    /// Every row's scores so far: rows x scores.
    scores: Vec<f64>,
    trees: Vec<Tree>,
    round: Round,
}

/// Working memory for one round.
#[derive(Default)]
struct Round {
    /// The rows that are drawn, ascending.
    drawn: Vec<u32>,
    /// Their expected responses: rows x scores.
    means: Vec<f64>,
    /// The same rows for the grower, which reorders them.
    sample: Vec<Draw>,
    /// Every row's leaf.
    leaves: Vec<u32>,
}

impl Chain<'_> {
    fn advance(&mut self, plan: &Plan, n_rounds: usize) -> Result<()> {
        (0..n_rounds).try_for_each(|_| self.add_tree(plan))
    }

    fn add_tree(&mut self, Plan { workspace, recipe, .. }: &Plan) -> Result<()> {
        let Workspace { training, blocks, .. } = workspace;
        let (objective, width) = (training.objective, training.objective.width);
        self.draw(objective, recipe.sample_fraction);
        let Round { sample, leaves, .. } = &mut self.round;
        let is_random = self.stream.fraction() < recipe.random_fraction;
        let tree = self.growers[usize::from(is_random)].grow(sample, self.stream.key())?;
        leaves.resize(training.dataset.n_rows(), 0);
        for block in blocks {
            let leaves = &mut leaves[block.rows()];
            block.walk_trees(std::slice::from_ref(&tree), |_, own| leaves.copy_from_slice(own))?;
        }
        let mut steps = self.round.newton_steps(&tree, training);
        // Single precision loses nothing that matters, and halves the file.
        steps.iter_mut().for_each(|step| *step = f64::from((*step * recipe.learning_rate) as f32));
        let tree = tree.with_values(&leaf_outcome(width), &steps);
        tree.add_leaves(&self.round.leaves, &mut self.scores);
        self.trees.push(tree);
        job::advance();
        Ok(())
    }

    /// Samples the rows, and gives each the gradient that the next tree is grown on.
    ///
    /// With a score for each class, that is the gradient's projection on a random direction. A tree
    /// then costs what it does for one number, and its leaves still move every score.
    fn draw(&mut self, objective: &Objective, fraction: f64) {
        let (Round { drawn, means, sample, .. }, width) = (&mut self.round, objective.width);
        drawn.resize(self.rows.len() + 1, 0);
        let (mut n_drawn, bar) = (0, (fraction * 256.0).ceil() as u8);
        for rows in self.rows.chunks(8) {
            for (&row, chance) in rows.iter().zip(self.stream.key().to_le_bytes()) {
                drawn[n_drawn] = row;
                n_drawn += usize::from(chance < bar);
            }
        }
        // On a tiny table none may be drawn, and the last that was passed over stands in.
        drawn.truncate(n_drawn.max(1));

        let direction: Vec<_> = match width {
            1 => vec![1.0],
            _ => (0..width).map(|_| self.stream.fraction() - 0.5).collect(),
        };
        means.resize(drawn.len() * width, 0.0);
        sample.clear();
        sample.extend(drawn.iter().zip(means.chunks_exact_mut(width)).map(|(&row, means)| {
            objective.expect(&self.scores[row as usize * width..][..width], means);
            let gradient = |at| (objective.response(row as usize, at) - means[at]) * direction[at];
            Draw { row, count: 1, target: (0..width).map(gradient).sum() }
        }));
    }
}

impl Round {
    /// The step that each leaf takes: nodes x scores.
    fn newton_steps(&self, tree: &Tree, training: &Training) -> Vec<f64> {
        let Objective { link, width, weights, .. } = training.objective;
        let mut sums = vec![[0.0; 2]; tree.n_nodes() * width];
        for (&row, means) in self.drawn.iter().zip(self.means.chunks_exact(*width)) {
            let (row, leaf) = (row as usize, self.leaves[row as usize] as usize);
            for (at, ([gradient, hessian], &mean)) in
                sums[leaf * width..].iter_mut().zip(means).enumerate()
            {
                *gradient += weights[row] * (training.objective.response(row, at) - mean);
                *hessian += weights[row] * link.hessian(mean);
            }
        }
        let penalty = LEAF_PENALTY * link.largest_hessian();
        let largest = if link.largest_hessian() < 1.0 { LARGEST_STEP } else { f64::MAX };
        let step = |[gradient, hessian]: [f64; 2], penalty: f64| gradient / (hessian + penalty);
        if !training.is_constrained() {
            return sums
                .into_iter()
                .map(|sums| step(sums, penalty).clamp(-largest, largest))
                .collect();
        }
        // The grower's own values keep to the constraints, and still do under one common factor.
        let mut values = vec![0.0; tree.n_nodes()];
        let mut along = [0.0; 2];
        for leaf in (0..tree.n_nodes()).filter(|&node| tree.children(node).is_none()) {
            tree.leaf(leaf).add_to(&mut values[leaf..]);
            along[0] += sums[leaf][0] * values[leaf];
            along[1] += (sums[leaf][1] + penalty) * values[leaf].powi(2);
        }
        let factor = step(along, f64::MIN_POSITIVE).max(0.0);
        values.into_iter().map(|value| (value * factor).clamp(-largest, largest)).collect()
    }
}

/// What a leaf holds, which is a step for each score.
fn leaf_outcome(width: usize) -> Outcome {
    if width == 1 { Outcome::Number } else { Outcome::MultiNumber(width) }
}

/// The copies of one booster, and what early stopping remembers of them.
struct Booster<'w, 'g> {
    plan: Plan<'w>,
    chains: Vec<Chain<'g>>,
    n_rounds: usize,
    /// The round of the least error, that error, and the held-out scores that gave it.
    best: (usize, f64, Array2<f64>),
    /// The last round at which the error had fallen by enough, and that error.
    last_gain: (usize, f64),
}

impl<'w, 'g> Booster<'w, 'g> {
    fn new(plan: Plan<'w>, chains: Vec<Chain<'g>>) -> Self {
        let (best, last_gain) = ((0, f64::INFINITY, Array2::zeros([0, 0])), (0, f64::INFINITY));
        let mut booster = Self { plan, chains, n_rounds: 0, best, last_gain };
        booster.measure();
        booster
    }

    fn advance(&mut self, n_rounds: usize) -> Result<()> {
        let chains = self.chains.par_iter_mut().with_max_len(1);
        chains.try_for_each(|chain| chain.advance(&self.plan, n_rounds))?;
        self.n_rounds += n_rounds;
        self.measure();
        Ok(())
    }

    fn measure(&mut self) {
        let Training { objective, folds, .. } = self.plan.workspace.training;
        let (width, mut cells) = (objective.width, Vec::with_capacity(self.best.2.len()));
        for (chain, rows) in self.chains.iter().zip(&folds.rows) {
            rows.iter()
                .for_each(|&row| cells.extend(&chain.scores[row as usize * width..][..width]));
        }
        let scores =
            Array2::from_shape_vec([folds.held_out.len(), width], cells).expect("all folds");
        let error = objective.mean_error(&folds.held_out, scores.view());
        if error < self.best.1 {
            self.best = (self.n_rounds, error, scores);
        }
        if error < self.last_gain.1 * (1.0 - LEAST_GAIN) {
            self.last_gain = (self.n_rounds, error);
        }
    }

    fn has_stopped(&self) -> bool {
        let (BoostingRecipe { patience, most_rounds, .. }, round) =
            (self.plan.recipe, self.last_gain.0);
        self.n_rounds >= overshoot(round).max(round + patience).min(most_rounds)
    }

    /// `None` if no tree did any good.
    fn into_part(self) -> Option<BoostedPart<'w>> {
        let (best_round, _, held_out) = self.best;
        let n_rounds = overshoot(best_round).min(self.n_rounds);
        let kept = |chain: Chain| chain.trees.into_iter().take(n_rounds).collect();
        let copies = self.chains.into_iter().map(kept).collect();
        (n_rounds > 0).then_some(BoostedPart { plan: self.plan, copies, held_out })
    }
}

fn overshoot(round: usize) -> usize {
    (OVERSHOOT * round as f64).ceil() as usize
}

pub(super) struct BoostedPart<'w> {
    plan: Plan<'w>,
    /// The trees of each validation fold's copy.
    copies: Vec<Vec<Tree>>,
    held_out: Array2<f64>,
}

impl Part for BoostedPart<'_> {
    fn held_out_scores(&self) -> ArrayView2<'_, f64> {
        self.held_out.view()
    }

    fn importance(&self, training: &Training) -> Result<Vec<f64>> {
        importance::of_copies(training, |fold| FoldCopy {
            linear: self.plan.start.map(|linear| (&linear.copies[fold], self.plan.linear_start())),
            trees: &self.copies[fold],
        })
    }

    fn finish(self: Box<Self>, training: &Training, _: f64) -> Result<(Additive, PartSettings)> {
        let Self { plan, mut copies, .. } = *self;
        let (BoostingRecipe { max_depth, learning_rate, random_fraction, .. }, n_rounds) =
            (plan.recipe, copies[0].len());
        if training.folds.is_by_time() {
            // There was one copy, so one is what a limit on time can be expected to afford.
            let n_copies = if training.deadline.is_set() { 1 } else { REFITTED_COPIES };
            let growths = plan.workspace.growths(&plan.recipe);
            let chains = plan.copies(&growths, std::iter::repeat_n(None, n_copies))?;
            let grow = |mut chain: Chain| chain.advance(&plan, n_rounds).map(|()| chain.trees);
            copies = chains.into_par_iter().with_max_len(1).map(grow).collect::<Result<_>>()?;
        }
        let (width, linear_start, n_copies) =
            (training.objective.width, plan.linear_start(), copies.len());
        let mut additive = match plan.start {
            Some(linear) => linear.additive.clone().scaled(linear_start),
            None => Additive::constant(Array1::zeros(width)),
        };
        let trees = copies.into_iter().flatten().collect();
        additive.ensembles.push(Ensemble {
            outcome: leaf_outcome(width),
            weight: n_rounds as f64,
            trees,
        });
        let settings = PartSettings::Boosting {
            n_copies,
            n_rounds,
            max_depth,
            learning_rate,
            random_fraction,
            linear_start,
        };
        Ok((additive, settings))
    }
}
