//! The kinds of model that a file can hold, and the calls that save and load them.

use std::path::Path;

use super::wire::{Wire, damaged, ensure, write_bytes};
use super::{cart, disk, envelope, forest, imputers, quantiles};
use crate::impute::{ProximityImputer, RoughImputer};
use crate::quantiles::Quantiles;
use crate::{DecisionTree, Error, Forest, Result};

/// A model of any kind.
#[derive(Debug)]
pub enum Model {
    /// A forest, supervised or not.
    Forest(Forest),
    /// A single tree.
    Tree(DecisionTree),
    /// A regression forest, and the training targets in its leaves.
    QuantileForest(Forest, Quantiles),
    /// Medians and modes.
    RoughImputer(RoughImputer),
    /// A forest, and the training table that it takes values from.
    ProximityImputer(ProximityImputer),
}

/// A borrowed [`Model`].
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the variants are those of `Model`")]
pub enum ModelRef<'a> {
    Forest(&'a Forest),
    Tree(&'a DecisionTree),
    QuantileForest(&'a Forest, &'a Quantiles),
    RoughImputer(&'a RoughImputer),
    ProximityImputer(&'a ProximityImputer),
}

const FOREST: u8 = 0;
const TREE: u8 = 1;
const QUANTILE_FOREST: u8 = 2;
const ROUGH_IMPUTER: u8 = 3;
const PROXIMITY_IMPUTER: u8 = 4;

/// What goes into a file.
#[derive(Clone, Copy, Debug)]
pub struct Contents<'a> {
    /// The model.
    pub model: ModelRef<'a>,
    /// Any text. The Python package keeps its parameters here.
    pub metadata: &'a str,
    /// Whether to keep each training row's out-of-bag prediction, which says much about its target.
    pub oob_predictions: bool,
}

/// What comes out of a file.
#[derive(Debug)]
pub struct Loaded {
    /// The model.
    pub model: Model,
    /// See [`Contents::metadata`].
    pub metadata: String,
}

impl<'a> Contents<'a> {
    /// A model alone.
    pub fn of(model: ModelRef<'a>) -> Self {
        Self { model, metadata: "", oob_predictions: false }
    }

    /// The bytes of the file.
    pub fn to_bytes(self) -> Result<Vec<u8>> {
        envelope::seal(|out| {
            write_bytes(self.metadata.as_bytes(), out);
            match self.model {
                ModelRef::Forest(forest) => {
                    out.push(FOREST);
                    forest::write(forest, self.oob_predictions, out)
                }
                ModelRef::Tree(tree) => {
                    out.push(TREE);
                    cart::write(tree, out)
                }
                ModelRef::QuantileForest(forest, quantiles) => {
                    out.push(QUANTILE_FOREST);
                    forest::write(forest, self.oob_predictions, out)?;
                    quantiles::write(quantiles, forest, out)
                }
                ModelRef::RoughImputer(imputer) => {
                    out.push(ROUGH_IMPUTER);
                    imputers::write_rough(imputer, out);
                    Ok(())
                }
                ModelRef::ProximityImputer(imputer) => {
                    out.push(PROXIMITY_IMPUTER);
                    imputers::write_proximity(imputer, out)
                }
            }
        })
    }

    /// Writes the file. If that fails, any earlier file at `path` is left whole.
    pub fn save(self, path: impl AsRef<Path>) -> Result<()> {
        disk::replace(path.as_ref(), &self.to_bytes()?)
    }
}

impl Loaded {
    /// Reads the bytes of a file.
    pub fn from_bytes(file: &[u8]) -> Result<Self> {
        let input = &mut envelope::open(file)?;
        let metadata = String::read(input)?;
        let model = match u8::read(input)? {
            FOREST => Model::Forest(forest::read(input)?),
            TREE => Model::Tree(cart::read(input)?),
            QUANTILE_FOREST => {
                let forest = forest::read(input)?;
                let quantiles = quantiles::read(input, &forest)?;
                Model::QuantileForest(forest, quantiles)
            }
            ROUGH_IMPUTER => Model::RoughImputer(imputers::read_rough(input)?),
            PROXIMITY_IMPUTER => Model::ProximityImputer(imputers::read_proximity(input)?),
            _ => return Err(damaged("the kind of model")),
        };
        ensure(input.is_empty(), "its length")?;
        Ok(Self { model, metadata })
    }

    /// Reads a file.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&disk::read(path.as_ref())?)
    }
}

impl Model {
    fn is_not(&self, expected: &str) -> Error {
        let found = match self {
            Self::Forest(_) | Self::QuantileForest(..) => "a forest",
            Self::Tree(_) => "a single tree",
            Self::RoughImputer(_) | Self::ProximityImputer(_) => "an imputer",
        };
        Error::File(format!("the file holds {found}, and not {expected}"))
    }
}

impl Forest {
    /// Saves the forest, without its training rows' out-of-bag predictions. See [`Contents`] for
    /// more choice.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Contents::of(ModelRef::Forest(self)).save(path)
    }

    /// Loads a forest that was saved from Rust or from Python.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        match Loaded::from_path(path)?.model {
            Model::Forest(forest) | Model::QuantileForest(forest, _) => Ok(forest),
            other => Err(other.is_not("a forest")),
        }
    }
}

impl DecisionTree {
    /// Saves the tree.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Contents::of(ModelRef::Tree(self)).save(path)
    }

    /// Loads a tree that was saved from Rust or from Python.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        match Loaded::from_path(path)?.model {
            Model::Tree(tree) => Ok(tree),
            other => Err(other.is_not("a single tree")),
        }
    }
}
