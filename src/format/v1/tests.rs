//! The reader ignores a field that it does not know, so a rename in a live type could lose part of
//! an old file without an error. These tests fail instead.

use std::fs;
use std::path::Path;

use cbor4ii::core::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{common, forest, migrate};
use crate::format::envelope::{HEADER_BYTES, read_header};
use crate::format::{Contents, Loaded};
use crate::{Criterion, Splitter, data, tree};

/// Asserts that `new` holds all that `old` does. It may have more fields.
fn assert_holds(new: &Value, old: &Value, path: &str) {
    match (new, old) {
        (Value::Map(new), Value::Map(old)) => {
            for (key, old) in old {
                let path = format!("{path} {key:?}");
                let (_, new) = new.iter().find(|field| field.0 == *key).expect(&path);
                assert_holds(new, old, &path);
            }
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).for_each(|(new, old)| assert_holds(new, old, path));
        }
        (Value::Float(new), Value::Float(old)) => {
            assert_eq!(new.to_bits(), old.to_bits(), "{path}")
        }
        _ => assert_eq!(new, old, "{path}"),
    }
}

#[test]
fn every_field_of_an_old_file_is_read_and_saved_again() {
    let entries = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format");
    let paths = entries(root).filter(|path| path.is_dir()).flat_map(entries);
    for path in paths.filter(|path| path.extension().is_some_and(|end| end == "weald")) {
        let file = fs::read(&path).unwrap();
        let migrated = match read_header(&file).unwrap() {
            [1, ..] => migrate(&file[HEADER_BYTES..]).unwrap(),
            _ => file[HEADER_BYTES..].to_vec(),
        };
        let Loaded { model, metadata } = Loaded::from_bytes(&file).unwrap();
        let contents =
            Contents { model: model.as_ref(), metadata: &metadata, oob_predictions: true };
        let saved = contents.to_bytes().unwrap();
        let [new, old]: [Value; 2] = [&saved[HEADER_BYTES..], &migrated]
            .map(|body| cbor4ii::serde::from_slice(body).unwrap());
        assert_holds(&new, &old, &path.to_string_lossy());
    }
}

/// The live value of each variant of an old enum. Their fields are read from zeros.
fn variants<Old: DeserializeOwned + Serialize, Live: DeserializeOwned>() -> Vec<Live> {
    let old = (0..).map_while(|tag| postcard::from_bytes(&[&[tag], &[0; 9][..]].concat()).ok());
    let migrate = |old: Old| cbor4ii::serde::to_vec(Vec::new(), &old).unwrap();
    old.map(|old| cbor4ii::serde::from_slice(&migrate(old)).unwrap()).collect()
}

#[test]
fn every_variant_keeps_its_meaning() {
    use crate::forest::{ClassWeight, SampleSize, Strata};
    use data::Unit::{Boolean, Date, Datetime, Duration, Number, Time};
    use data::{Kind, Levels};
    use tree::MaxFeatures::{self, All, Count, Fraction, Log2, Sqrt};

    let units = [Number, Boolean, Date, Datetime, Time, Duration];
    assert_eq!(variants::<common::Unit, data::Unit>(), units);
    let levels = [Levels::Text(vec![]), Levels::Numbers(vec![]), Levels::Times(Number, vec![])];
    assert_eq!(variants::<common::Levels, Levels>(), levels);
    let (ordinal, categorical) = (Kind::Ordinal(vec![]), Kind::Categorical(levels[0].clone()));
    let kinds = [Kind::Numeric(Number), ordinal, categorical, Kind::Identifier, Kind::Empty];
    assert_eq!(variants::<common::Kind, Kind>(), kinds);
    let criteria =
        [Criterion::SquaredError, Criterion::Poisson, Criterion::Gini, Criterion::Entropy];
    assert_eq!(variants::<common::Criterion, Criterion>(), criteria);
    assert_eq!(variants::<common::Splitter, Splitter>(), [Splitter::Best, Splitter::Random]);
    let max_features = [All, Sqrt, Log2, Fraction(0.0), Count(0)];
    assert_eq!(variants::<common::MaxFeatures, MaxFeatures>(), max_features);
    let class_weights = [ClassWeight::Balanced, ClassWeight::Given(vec![])];
    assert_eq!(variants::<common::ClassWeight, ClassWeight>(), class_weights);
    let sizes = [SampleSize::Fraction(0.0), SampleSize::Count(0)];
    assert_eq!(variants::<forest::SampleSize, SampleSize>(), sizes);
    let strata = [Strata::Uniform, Strata::Stratified, Strata::Balanced, Strata::Counts(vec![])];
    assert_eq!(variants::<forest::Strata, Strata>(), strata);
}
