//! Names and labels that were probably meant to be the same.

use rustc_hash::FxHashMap;

/// A label without its case and its outer spaces.
fn folded(label: &str) -> impl Iterator<Item = char> {
    label.trim().chars().flat_map(char::to_lowercase)
}

/// The first of `labels` that differs from `label` only by case or outer spaces.
pub(super) fn near_label<'a>(label: &str, labels: &'a [String]) -> Option<&'a String> {
    labels.iter().find(|other| folded(other).eq(folded(label)))
}

/// The first of `names` that differs from `name` only by case, spaces or separators.
pub(super) fn near_name<'a>(
    name: &str,
    mut names: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let is_kept = |c: &char| !(c.is_whitespace() || "_-.\u{feff}".contains(*c));
    names.find(|other| folded(other).filter(is_kept).eq(folded(name).filter(is_kept)))
}

/// The spellings of the first of these distinct labels that has several.
pub(super) fn variants(labels: &[String]) -> Option<Vec<String>> {
    let mut met = FxHashMap::default();
    let twin =
        labels.iter().find_map(|label| met.insert(String::from_iter(folded(label)), label))?;
    Some(labels.iter().filter(|label| folded(label).eq(folded(twin))).cloned().collect())
}
