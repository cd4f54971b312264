//! Methods that change one setting each, and so keep compiling when settings are added.

use crate::auto::{AutoForestSettings, Effort};
use crate::cart::Missing;
use crate::forest::{ClassWeight, SampleSize, Strata};
use crate::tree::MaxFeatures;
use crate::{Costs, Criterion, ForestSettings, Splitter, TreeSettings};

/// Each entry is a method, the type that it takes, and the path of the field that it sets.
macro_rules! setters {
    ($($method:ident($type:ty) => $($field:ident).+;)+) => {$(
        #[doc = concat!("Sets `", stringify!($($field).+), "`.")]
        #[must_use]
        pub fn $method(mut self, value: $type) -> Self {
            self.$($field).+ = value.into();
            self
        }
    )+};
}

macro_rules! shared_setters {
    () => {
        setters! {
            with_criterion(Criterion) => growth.criterion;
            with_splitter(Splitter) => growth.splitter;
            with_max_features(MaxFeatures) => growth.max_features;
            with_min_samples_split(u32) => growth.min_samples_split;
            with_min_samples_leaf(u32) => growth.min_samples_leaf;
            with_max_depth(impl Into<Option<u32>>) => growth.max_depth;
            with_max_leaf_nodes(impl Into<Option<u32>>) => growth.max_leaf_nodes;
            with_min_impurity_decrease(f64) => growth.min_impurity_decrease;
            with_monotonic_cst(impl Into<Vec<i8>>) => growth.monotonic_cst;
            with_min_weight_fraction_leaf(f64) => growth.min_weight_fraction_leaf;
            with_ccp_alpha(impl Into<Option<f64>>) => growth.ccp_alpha;
            with_costs(impl Into<Option<Costs>>) => costs;
            with_seed(u64) => seed;
        }
    };
}

impl ForestSettings {
    shared_setters!();
    setters! {
        with_n_trees(usize) => n_trees;
        with_replacement(bool) => sampling.replace;
        with_sample_size(SampleSize) => sampling.size;
        with_strata(Strata) => sampling.strata;
        with_class_weight(impl Into<Option<ClassWeight>>) => sampling.class_weight;
        with_feature_weights(impl Into<Vec<f64>>) => growth.feature_weights;
        with_out_of_bag(bool) => out_of_bag;
    }
}

impl TreeSettings {
    shared_setters!();
    setters! {
        with_cp(impl Into<Option<f64>>) => cp;
        with_missing(Missing) => missing;
        with_max_surrogates(usize) => max_surrogates;
        with_class_weight(impl Into<Option<ClassWeight>>) => class_weight;
    }
}

impl AutoForestSettings {
    setters! {
        with_effort(Effort) => effort;
        with_max_time(impl Into<Option<f64>>) => max_time;
        with_costs(impl Into<Option<Costs>>) => costs;
        with_monotonic_cst(impl Into<Vec<i8>>) => monotonic_cst;
        with_seed(u64) => seed;
    }
}
