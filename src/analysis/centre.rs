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

/// The two middle values among (value, weight) pairs of positive weight. They differ only where the
/// weight divides evenly between them.
pub(crate) fn middle(pairs: &mut [(f64, f64)]) -> Option<[f64; 2]> {
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    // Halves that differ only by rounding are even.
    let half = pairs.iter().map(|pair| pair.1).sum::<f64>() * (0.5 - 1e-12);
    let mut totals = [0.0; 2];
    let reaches = |total: &mut f64, weight: f64| {
        *total += weight;
        *total >= half
    };
    let lower = pairs.iter().find(|pair| reaches(&mut totals[0], pair.1))?;
    let upper = pairs.iter().rfind(|pair| reaches(&mut totals[1], pair.1))?;
    Some([lower.0, upper.0])
}

/// The median of (value, weight) pairs of positive weight.
pub(crate) fn weighted_median(pairs: &mut [(f64, f64)]) -> Option<f64> {
    middle(pairs).map(|mut values| median(&mut values))
}
