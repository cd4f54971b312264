//! Impurities by their definitions, and the best split by exhaustive search.

use super::*;

impl Sample {
    fn weight(&self, draw: &Draw) -> f64 {
        f64::from(draw.count) * self.weights[draw.row as usize]
    }

    fn value(&self, draw: &Draw, column: usize) -> f64 {
        self.target.row(draw.row as usize)[column]
    }

    /// The mean of the first target.
    fn mean(&self, draws: &[Draw]) -> f64 {
        let sum: f64 = draws.iter().map(|draw| self.weight(draw) * draw.target).sum();
        sum / draws.iter().map(|draw| self.weight(draw)).sum::<f64>()
    }

    /// The middle of the values of a target from which the rows lie least far, and that distance.
    fn median(&self, column: usize, draws: &[Draw]) -> (f64, f64) {
        let values = || draws.iter().map(|draw| self.value(draw, column));
        let distance = |from: f64| -> f64 {
            draws.iter().zip(values()).map(|(draw, y)| self.weight(draw) * (y - from).abs()).sum()
        };
        let distances: Vec<_> = values().map(distance).collect();
        let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
        let best = || values().zip(&distances).filter(|own| *own.1 <= least * (1.0 + 1e-13));
        let [low, high] = [f64::min, f64::max].map(|pick| best().map(|own| own.0).reduce(pick));
        low.zip(high).map_or((f64::NAN, 0.0), |(low, high)| (low.midpoint(high), least))
    }

    /// What a leaf would predict for the first target.
    fn prediction(&self, draws: &[Draw]) -> f64 {
        match self.case.criterion {
            Criterion::AbsoluteError => self.median(0, draws).0,
            _ => self.mean(draws),
        }
    }

    /// Weighted impurity, by the textbook, and summed over the targets.
    pub fn deviance(&self, criterion: Criterion, draws: &[Draw]) -> f64 {
        (0..self.case.n_targets).map(|column| self.deviance_of(column, criterion, draws)).sum()
    }

    fn deviance_of(&self, column: usize, criterion: Criterion, draws: &[Draw]) -> f64 {
        let weight = |draw: &Draw| self.weight(draw);
        let total: f64 = draws.iter().map(weight).sum();
        if criterion.is_for_classes() {
            let mut classes = vec![0.0; self.case.n_classes];
            draws
                .iter()
                .for_each(|draw| classes[self.value(draw, column) as usize] += weight(draw));
            let loss = |own: &f64| match criterion {
                Criterion::Gini => own * (total - own) / total,
                _ => own * (total / own).log2(),
            };
            return classes.iter().filter(|&&own| own > 0.0).map(loss).sum();
        }
        if criterion == Criterion::AbsoluteError {
            return self.median(column, draws).1;
        }
        let y = |draw: &Draw| self.value(draw, column) - self.case.scale.0;
        let mean = draws.iter().map(|draw| weight(draw) * y(draw)).sum::<f64>() / total;
        let loss = |y: f64| match criterion {
            Criterion::SquaredError => (y - mean).powi(2),
            _ if y == 0.0 => 2.0 * mean,
            _ => 2.0 * (y * (y / mean).ln() - (y - mean)),
        };
        draws.iter().map(|draw| weight(draw) * loss(y(draw))).sum()
    }

    pub fn ranks(&self, feature: u32) -> Vec<u32> {
        let column = &self.columns[feature as usize];
        let mut ranks: Vec<_> = self.draws.iter().map(|draw| column.rank(draw.row)).collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }

    /// The gain of a division of ranks before any penalty, if both its sides are allowed. A
    /// constraint must hold by `margin` times the node's mean.
    pub fn gain(
        &self,
        (criterion, margin): (Criterion, f64),
        feature: u32,
        goes_left: impl Fn(u32) -> bool,
    ) -> Option<f64> {
        let column = &self.columns[feature as usize];
        let (left, right): (Vec<_>, Vec<_>) =
            self.draws.iter().partition(|draw| goes_left(column.rank(draw.row)));
        let needs_events = criterion == Criterion::Poisson
            && (self.case.role == Role::Ensemble || self.case.n_targets > 1);
        let has_events = |draws: &[Draw], at| draws.iter().any(|draw| self.value(draw, at) > 0.0);
        let obeys = || {
            let ([left, right], whole) =
                ([&left, &right].map(|side| self.prediction(side)), self.mean(&self.draws));
            let direction = f64::from(self.case.monotonic[feature as usize]);
            let floor = self.case.floor.map_or(f64::NEG_INFINITY, |floor| floor * whole);
            direction == 0.0
                || (direction * (right - left)).min(left.min(right) - floor) >= margin * whole
        };
        let allowed = |side: &[Draw]| {
            side.iter().map(|draw| draw.count).sum::<u32>() >= self.case.min_leaf
                && (!needs_events
                    || (0..self.case.n_targets)
                        .all(|at| has_events(side, at) == has_events(&self.draws, at)))
        };
        let deviance = |draws| self.deviance(criterion, draws);
        (allowed(&left) && allowed(&right) && obeys())
            .then(|| deviance(&self.draws) - deviance(&left) - deviance(&right))
    }

    /// The best gain on a feature, before any penalty.
    pub fn optimum(&self, feature: u32) -> Option<f64> {
        let (ranks, criterion) = (self.ranks(feature), (self.case.criterion, 1e-6));
        let gains: Vec<_> = if self.case.categorical && ranks.len() > 12 {
            // Too many to enumerate. For one number or two classes, Fisher's order holds the best.
            let column = &self.columns[feature as usize];
            let mean = |rank: u32| {
                let own = self.draws.iter().filter(|draw| column.rank(draw.row) == rank);
                self.mean(&own.copied().collect::<Vec<_>>())
            };
            let means: Vec<_> = ranks.iter().map(|&rank| mean(rank)).collect();
            let mean_of = |rank| means[ranks.binary_search(&rank).unwrap()];
            means
                .iter()
                .map(|&at| self.gain(criterion, feature, |rank| mean_of(rank) <= at))
                .collect()
        } else if self.case.categorical {
            let member = |subset: u32, rank| subset >> ranks.binary_search(&rank).unwrap() & 1 == 1;
            (0..1 << ranks.len())
                .map(|subset| self.gain(criterion, feature, |rank| member(subset, rank)))
                .collect()
        } else {
            let cuts = ranks
                .iter()
                .flat_map(|&at| [true, false].map(|missing_left| Cut::after(at, missing_left)));
            cuts.map(|cut| self.gain(criterion, feature, |rank| goes_left(&cut, rank))).collect()
        };
        gains.into_iter().flatten().reduce(f64::max)
    }

    /// What a forest charges a split on this feature, under squared error or Gini.
    pub fn penalty(&self, feature: u32) -> f64 {
        let n_levels = self.ranks(feature).len();
        if !self.case.categorical || self.case.role == Role::Single || n_levels <= 2 {
            return 0.0;
        }
        let squares = self.deviance(self.case.criterion, &self.draws);
        (n_levels - 1) as f64 * squares / (self.draws.len() - 1) as f64
    }

    pub fn bounds(&self) -> Bounds {
        let above = |floor| Bounds::FREE.divide([floor * self.mean(&self.draws); 2], 1)[1];
        self.case.floor.map_or(Bounds::FREE, above)
    }
}

pub fn goes_left(cut: &Cut, rank: u32) -> bool {
    match *cut {
        Cut::Rank(cut) if rank == MISSING => cut.missing_left,
        Cut::Rank(cut) => rank <= cut.at,
        Cut::Levels(ref levels) => !levels.iter().find(|level| level.0 == rank).unwrap().1,
    }
}
