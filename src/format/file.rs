//! The calls that save and load a model.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use cbor4ii::core::utils::IoReader;
use cbor4ii::serde::{DecodeError, Deserializer};
use serde::{Deserialize, Serialize};

use super::envelope::{BUFFER_BYTES, HEADER_BYTES, Summed};
use super::kinds::{Model, ModelRef, SavedModel};
use super::{disk, envelope, v1};
use crate::codec::{SaveOptions, damaged};
use crate::{AutoForest, DecisionTree, Error, Forest, IsolationForest, Result};

/// All that follows the header, as one CBOR item.
#[derive(Serialize, Deserialize)]
struct Body<'a> {
    metadata: Cow<'a, str>,
    #[serde(borrow)]
    model: SavedModel<'a>,
}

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
        let mut file = Cursor::new(Vec::new());
        envelope::seal(&self.body()?, &mut file).expect("a vector takes any bytes");
        Ok(file.into_inner())
    }

    /// Writes the file. If that fails, any earlier file at `path` is left whole.
    pub fn save(self, path: impl AsRef<Path>) -> Result<()> {
        let body = self.body()?;
        disk::replace(path.as_ref(), |file| envelope::seal(&body, file))
    }

    fn body(self) -> Result<Body<'a>> {
        let options = SaveOptions { oob_predictions: self.oob_predictions };
        Ok(Body { metadata: self.metadata.into(), model: SavedModel::encode(self.model, options)? })
    }
}

impl Loaded {
    /// Reads the bytes of a file.
    pub fn from_bytes(mut file: &[u8]) -> Result<Self> {
        Self::read(&mut file, &|_| unreachable!("reading a slice cannot fail"))
    }

    /// Reads a file.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let failed = |cause| Error::Io { path: path.as_ref().into(), cause };
        Self::read(&mut File::open(&path).map_err(failed)?, &failed)
    }

    fn read(file: &mut dyn Read, failed: &dyn Fn(io::Error) -> Error) -> Result<Self> {
        let mut header = Vec::new();
        file.take(HEADER_BYTES as u64).read_to_end(&mut header).map_err(failed)?;
        let [version, length, checksum] = envelope::read_header(&header)?;
        let mut body = Summed::new(file);
        let parsed = if version == 1 {
            let mut old = Vec::new();
            body.read_to_end(&mut old).map_err(failed)?;
            body.expect(length, checksum)?;
            let new = v1::migrate(&old)?;
            drop(old);
            parse(&mut &new[..])
        } else {
            parse(&mut body)
        };
        if let Err(DecodeError::Core(cbor4ii::core::error::DecodeError::Read(cause))) = parsed {
            return Err(failed(cause));
        }
        // Truncation or a wrong checksum explains any error of the parser, so it is reported first.
        io::copy(&mut body, &mut io::sink()).map_err(failed)?;
        body.expect(length, checksum)?;
        let Body { metadata, model } = parsed.map_err(unreadable)?;
        Ok(Self { model: model.decode()?, metadata: metadata.into_owned() })
    }
}

fn parse(body: &mut dyn Read) -> std::result::Result<Body<'static>, DecodeError<io::Error>> {
    let reader = IoReader::new(BufReader::with_capacity(BUFFER_BYTES, body));
    Body::deserialize(&mut Deserializer::new(reader))
}

fn unreadable<E>(cause: DecodeError<E>) -> Error {
    let DecodeError::Custom(message) = cause else { return damaged("its structure") };
    // serde reports a variant that it does not know only in words: "unknown variant `name`, ...".
    match message.strip_prefix("unknown variant `").and_then(|rest| rest.split_once('`')) {
        Some((name, _)) => Error::File(format!(
            "the file was saved by a newer weald: this one does not know '{name:.80}'; upgrade weald"
        )),
        None => Error::File(format!("the file is damaged: {message:.200}")),
    }
}

impl Model {
    pub(crate) fn is_not(&self, expected: &str) -> Error {
        Error::File(format!("the file holds {}, and not {expected}", self.noun()))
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
            Model::Forest(forest)
            | Model::QuantileForest(forest, _)
            | Model::SurvivalForest(forest, _) => Ok(forest),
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

impl IsolationForest {
    /// Saves the forest.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Contents::of(ModelRef::IsolationForest(self)).save(path)
    }

    /// Loads a forest that was saved from Rust or from Python.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        match Loaded::from_path(path)?.model {
            Model::IsolationForest(forest) => Ok(forest),
            other => Err(other.is_not("an isolation forest")),
        }
    }
}

impl AutoForest {
    /// Saves the model.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Contents::of(ModelRef::AutoForest(self)).save(path)
    }

    /// Loads a model that was saved from Rust or from Python.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        match Loaded::from_path(path)?.model {
            Model::AutoForest(model) => Ok(model),
            other => Err(other.is_not("an AutoForest")),
        }
    }
}
