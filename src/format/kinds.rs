//! The kinds of model that a file can hold.

use serde::{Deserialize, Serialize};

use crate::auto::{AutoForest, SavedAutoForest};
use crate::cart::SavedTree;
use crate::codec::SaveOptions;
use crate::forest::SavedForest;
use crate::impute::{ProximityImputer, RoughImputer, SavedProximityImputer, SavedRoughImputer};
use crate::isolation::{IsolationForest, SavedIsolationForest};
use crate::quantiles::{Quantiles, SavedQuantileForest};
use crate::selection::{SavedSelection, Selection};
use crate::survival::{Curves, SavedSurvivalForest};
use crate::{DecisionTree, Forest, Result};

/// Each entry gives a variant with its parts, its [codec](crate::codec), and what messages call it.
/// The variant's name, in snake case, is the kind's name in a file.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident($($part:ident: $type:ty),+), $saved:ident, $noun:literal;)+) => {
        /// A model of any kind.
        #[derive(Debug)]
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant, reason = "a file holds one model")]
        pub enum Model {
            $($(#[$doc])* $kind($($type),+),)+
        }

        /// A borrowed [`Model`].
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub enum ModelRef<'a> {
            $($(#[$doc])* $kind($(&'a $type),+),)+
        }

        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum SavedModel<'a> {
            $(#[serde(borrow)] $kind($saved<'a>),)+
        }

        impl Model {
            /// Borrows the model, to save it.
            pub fn as_ref(&self) -> ModelRef<'_> {
                match self {
                    $(Self::$kind($($part),+) => ModelRef::$kind($($part),+),)+
                }
            }

            pub(super) fn noun(&self) -> &'static str {
                match self {
                    $(Self::$kind(..) => $noun,)+
                }
            }
        }

        impl<'a> SavedModel<'a> {
            pub fn encode(model: ModelRef<'a>, options: SaveOptions) -> Result<Self> {
                match model {$(
                    ModelRef::$kind($($part),+) => {
                        $saved::encode($($part,)+ options).map(Self::$kind)
                    }
                )+}
            }

            #[expect(unused_parens, reason = "most kinds have one part")]
            pub fn decode(self) -> Result<Model> {
                match self {$(
                    Self::$kind(saved) => {
                        let ($($part),+) = saved.decode()?;
                        Ok(Model::$kind($($part),+))
                    }
                )+}
            }
        }
    };
}

kinds! {
    /// A forest, supervised or not.
    Forest(forest: Forest), SavedForest, "a forest";
    /// A single tree.
    Tree(tree: DecisionTree), SavedTree, "a single tree";
    /// A regression forest, and the training targets in its leaves.
    QuantileForest(forest: Forest, quantiles: Quantiles), SavedQuantileForest, "a forest";
    /// A blend of a linear part and trees.
    AutoForest(model: AutoForest), SavedAutoForest, "an AutoForest";
    /// A survival forest, and the training outcomes in its leaves.
    SurvivalForest(forest: Forest, curves: Curves), SavedSurvivalForest, "a forest";
    /// Random trees that score outliers.
    IsolationForest(forest: IsolationForest), SavedIsolationForest, "an isolation forest";
    /// How each feature fared against shuffled copies.
    Selection(selection: Selection), SavedSelection, "a selection of features";
    /// Medians and modes.
    RoughImputer(imputer: RoughImputer), SavedRoughImputer, "an imputer";
    /// A forest, and the training table that it takes values from.
    ProximityImputer(imputer: ProximityImputer), SavedProximityImputer, "an imputer";
}
