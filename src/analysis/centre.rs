//! The typical value of a sample.

/// The median of at least one number, none of them NaN. It reorders them.
pub(crate) fn median(values: &mut [f64]) -> f64 {
    let length = values.len();
    let (below, &mut upper, _) = values.select_nth_unstable_by(length / 2, f64::total_cmp);
    let lower = below.iter().copied().max_by(f64::total_cmp).filter(|_| length.is_multiple_of(2));
    // Opposite infinities have no midpoint.
    lower.map(|lower| lower.midpoint(upper)).filter(|mean| !mean.is_nan()).unwrap_or(upper)
}

/// The value of greatest total weight among (value, weight) pairs, or on a tie the least of them.
pub(crate) fn mode(pairs: &mut [(f64, f64)]) -> Option<f64> {
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total = |run: &[(f64, f64)]| (run[0].0, run.iter().map(|pair| pair.1).sum::<f64>());
    let totals = pairs.chunk_by(|a, b| a.0 == b.0).map(total);
    totals.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(value, _)| value)
}

/// The weighted mean of the finite values among (value, weight) pairs. It never leaves their range.
pub(crate) fn mean(pairs: &[(f64, f64)]) -> Option<f64> {
    let finite = || pairs.iter().filter(|pair| pair.0.is_finite());
    let (least, most) = finite().map(|p| (p.0, p.0)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    let scale = finite().map(|pair| pair.1).sum::<f64>().recip();
    Some(finite().map(|(value, weight)| value * (weight * scale)).sum::<f64>().clamp(least, most))
}
