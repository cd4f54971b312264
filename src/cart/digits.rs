//! Numbers with the digits that they need.

/// Figures are printed to this many digits.
const FIGURE_DIGITS: usize = 7;
/// A threshold keeps at least this many, so that it stays near the real one for new rows.
const THRESHOLD_DIGITS: usize = 3;
/// A threshold whose neighbours are unknown moves by less than this fraction of the resolution.
const LEEWAY: f64 = 0.05;

/// What is known of the training values around a threshold.
#[derive(Clone, Copy)]
pub(super) enum Neighbours {
    /// None is nearer to it than this.
    Beyond(f64),
    /// None is nearer to another than this power of ten.
    Spaced(f64),
}

/// The shortest decimal that divides the training values as `threshold` does.
pub(super) fn shortest(threshold: f64, neighbours: Neighbours) -> f64 {
    let within = |margin: f64| {
        let mut candidates = (THRESHOLD_DIGITS..17).map(|digits| to_digits(threshold, digits));
        candidates.find(|near| (near - threshold).abs() < margin).unwrap_or(threshold)
    };
    match neighbours {
        Neighbours::Beyond(margin) => within(margin),
        Neighbours::Spaced(step) => {
            // A row from another node may have a round value just above it, which goes right.
            let near = within(LEEWAY * step);
            let is_round = (near / step - (near / step).round()).abs() < LEEWAY;
            if near <= threshold || !is_round {
                return near;
            }
            let below = near - step / 10.0;
            shortest(below, Neighbours::Beyond(step / 1000.0))
        }
    }
}

fn to_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// A number to the usual digits.
pub(super) fn figure(value: f64) -> String {
    in_full(to_digits(value, FIGURE_DIGITS))
}

/// A number that reads back as itself.
pub(super) fn in_full(value: f64) -> String {
    let is_plain = value == 0.0 || (1e-5..1e12).contains(&value.abs());
    if is_plain { format!("{value}") } else { format!("{value:e}") }
}
