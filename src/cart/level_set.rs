//! The levels of a category that lead to a node.
//!
//! A forest's split lists the levels of one side only. Spelling out the other side at every node
//! would cost nodes times levels, so a large set is kept as a difference of lists that it shares.

use std::rc::Rc;

use crate::data::Kind;

/// A list of up to this many levels is always spelled out.
pub(crate) const FEW_LEVELS: usize = 100;
/// So is one of up to this many times the levels that its split lists.
const LEVELS_PER_LISTED: usize = 4;
/// The levels that stand for a list that is too long to print.
const LEADING_LEVELS: usize = 10;

/// The levels `within` a list, or all of them, `except` those of some others. Each is ascending.
#[derive(Clone, Default)]
pub(super) struct LevelSet {
    within: Option<Rc<[u32]>>,
    except: Vec<Rc<[u32]>>,
}

impl LevelSet {
    pub fn only(levels: &[u32]) -> Self {
        Self { within: Some(levels.into()), except: Vec::new() }
    }

    pub fn all_but(levels: &[u32]) -> Self {
        Self { within: None, except: vec![levels.into()] }
    }

    /// The levels that also pass a later split.
    pub fn and(&self, later: &Self, n_levels: usize) -> Self {
        // A split lists only levels that reached it.
        if later.within.is_some() {
            return later.clone();
        }
        let except = [&self.except[..], &later.except].concat();
        let n_listed: usize = later.except.iter().map(|list| list.len()).sum();
        let n_within = self.within.as_ref().map_or(n_levels, |within| within.len());
        if n_within > FEW_LEVELS + LEVELS_PER_LISTED * n_listed {
            return Self { within: self.within.clone(), except };
        }
        let mut levels: Vec<_> =
            self.within.as_deref().map_or_else(|| (0..n_levels as u32).collect(), Vec::from);
        levels.retain(|level| except.iter().all(|list| list.binary_search(level).is_err()));
        Self::only(&levels)
    }

    /// Its levels, if they are spelled out.
    pub fn listed(&self) -> Option<&[u32]> {
        self.within.as_deref().filter(|_| self.except.is_empty())
    }

    /// As a condition on the feature `name`. Lists of over `most` levels are shortened.
    pub fn text(&self, name: &str, kind: &Kind, most: usize) -> String {
        if let Some(level @ [_]) = self.listed() {
            return format!("{name} = {}", labels(kind, level.iter().copied()).concat());
        }
        let braced = |lists: &[Rc<[u32]>]| {
            let count: usize = lists.iter().map(|list| list.len()).sum();
            let n_shown = if count > most { LEADING_LEVELS.min(count) } else { count };
            let levels = lists.iter().flat_map(|list| list.iter().copied());
            let mut shown = labels(kind, levels.take(n_shown));
            shown.extend((n_shown < count).then(|| format!("... {} more", count - n_shown)));
            format!("{{{}}}", shown.join(", "))
        };
        let within =
            self.within.as_ref().map(|_| format!("{name} in {}", braced(self.within.as_slice())));
        let except =
            (!self.except.is_empty()).then(|| format!("{name} not in {}", braced(&self.except)));
        within.into_iter().chain(except).collect::<Vec<_>>().join(" and ")
    }
}

/// The labels of a feature's levels.
pub(super) fn labels(kind: &Kind, levels: impl Iterator<Item = u32>) -> Vec<String> {
    levels.filter_map(|level| kind.label(level as usize)).collect()
}
