//! What the rest of the crate asks of a task outside its loops.

use std::borrow::Cow;

use ndarray::{ArrayView1, ArrayView2};

use super::{CostMatrix, Costs, LeafStore, Task, likeliest, with_task};
use crate::data::{Outcome, Target, listing};
use crate::{Criterion, Error, Result};

impl Outcome {
    /// The numbers in one prediction: a mean for each numeric target, or a probability for each
    /// class.
    pub fn width(&self) -> usize {
        with_task!(self, task => task.width())
    }

    /// The targets that are predicted at once.
    pub fn n_targets(&self) -> usize {
        with_task!(self, task => task.n_targets())
    }

    /// The classes of each target. Empty where the targets are numbers.
    pub fn class_lists(&self) -> Vec<&[String]> {
        with_task!(self, task => task.class_lists())
    }

    /// The classes, if there is one target and it has classes.
    pub fn labels(&self) -> Option<&[String]> {
        <[_; 1]>::try_from(self.class_lists()).ok().map(|[labels]| labels)
    }

    /// The classes of the one target, or why a setting that needs them does not apply.
    pub(crate) fn expect_labels(&self) -> std::result::Result<&[String], &'static str> {
        self.labels().ok_or(match self.n_targets() {
            1 => "y has no classes",
            _ => "it needs one target of classes, and y has several targets",
        })
    }

    /// The same targets with only so many of each one's classes, if each has that many.
    #[cfg(feature = "python")]
    pub(crate) fn with_first_classes(&self, counts: &[usize]) -> Option<Self> {
        let lists = self.class_lists();
        (!lists.is_empty() && lists.len() == counts.len() && !counts.contains(&0)).then_some(())?;
        let first = |(labels, &count): (&&[String], &usize)| labels.get(..count).map(<[_]>::to_vec);
        let lists: Vec<_> = lists.iter().zip(counts).map(first).collect::<Option<_>>()?;
        Some(<[_; 1]>::try_from(lists).map_or_else(Self::MultiClasses, |[one]| Self::Classes(one)))
    }

    /// What it is, as messages say it.
    pub(crate) fn noun(&self) -> &'static str {
        fn noun<'a, T: Task<'a>>(_: T) -> &'static str {
            T::NOUN
        }
        with_task!(self, task => noun(task))
    }

    /// Fails unless a model of this outcome can have this criterion, and is within the limits.
    pub(crate) fn check(&self, criterion: Criterion) -> Result<()> {
        with_task!(self, task => task.check(criterion))
    }

    pub(crate) fn leaf_store(&self) -> LeafStore {
        with_task!(self, task => task.leaf_store())
    }

    /// The least costly class, or else the likeliest of each target, row after row.
    pub(crate) fn predicted_labels(
        &self,
        predictions: ArrayView2<f64>,
        costs: Option<&Costs>,
    ) -> Result<Vec<&str>> {
        let lists = self.class_lists();
        if lists.is_empty() {
            let noun = self.noun();
            return Err(Error::Data(format!("this model predicts {noun}; call `predict`")));
        }
        if let Some(costs) = CostMatrix::of(costs, self) {
            return Ok(predictions.outer_iter().map(|row| &*lists[0][costs.decide(row)]).collect());
        }
        Ok(predictions.outer_iter().flat_map(|row| likeliest_of_each(&lists, row)).collect())
    }
}

/// The likeliest class of each list, whose probabilities follow one another.
pub(crate) fn likeliest_of_each<'l>(
    lists: &[&'l [String]],
    probabilities: ArrayView1<f64>,
) -> impl Iterator<Item = &'l str> {
    let mut rest = probabilities.into_iter();
    lists.iter().map(move |labels| &*labels[likeliest(rest.by_ref().take(labels.len()))])
}

impl Target {
    /// What its task compares each row's prediction with.
    pub(crate) fn truths(&self) -> Cow<'_, Self> {
        with_task!(self.outcome(), task => task.truths(self))
    }

    /// The same targets as a model of `known` codes them. Classes that it never met follow its own.
    pub(crate) fn coded_as(&self, known: &Outcome) -> Result<Cow<'_, Self>> {
        let found = self.outcome();
        let is_alike = std::mem::discriminant(found) == std::mem::discriminant(known);
        let coded = is_alike.then(|| with_task!(known, task => task.recode(self))).flatten();
        coded.ok_or_else(|| {
            let counts = (found.n_targets(), known.n_targets());
            Error::Data(if !is_alike {
                format!("y holds {}, but the model predicts {}", found.noun(), known.noun())
            } else if counts.0 != counts.1 {
                format!("y has {} targets, but the model predicts {}", counts.0, counts.1)
            } else {
                let [found, known] = [found, known].map(|own| listing(&own.class_lists().concat()));
                format!("y has the classes {found}, but the model predicts {known}")
            })
        })
    }
}
