//! Gauss-Legendre rules on [0, 1].

use std::f64::consts::PI;

/// Newton's method doubles the digits of a first guess that already has two.
const NEWTON_STEPS: usize = 6;

/// A point of a rule.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub t: f64,
    pub weight: f64,
}

/// The points needed for a product of up to `factors` lines whose ends lie in [0, 1].
///
/// Half as many are exact. Fewer do for long products: on the Bernstein ellipse of radius `e^u`
/// each line is at most `cosh u`, so `n` points err by about `exp(-2 n² / factors)`, here `e^-40`.
pub(super) fn points_needed(factors: usize) -> usize {
    factors.div_ceil(2).min((20 * factors).isqrt() + 1)
}

/// The rule of `n` points, which is exact for polynomials of degree below `2 n`.
pub(super) fn rule(n: usize) -> Vec<Point> {
    let point = |root: usize| {
        let mut x = (PI * (root as f64 + 0.75) / (n as f64 + 0.5)).cos();
        for _ in 0..NEWTON_STEPS {
            let (value, slope) = legendre(n, x);
            x -= value / slope;
        }
        Point { t: (1.0 - x) / 2.0, weight: 1.0 / ((1.0 - x * x) * legendre(n, x).1.powi(2)) }
    };
    (0..n).map(point).collect()
}

/// The value and the slope of the Legendre polynomial of degree `n`.
fn legendre(n: usize, x: f64) -> (f64, f64) {
    let (mut previous, mut value) = (0.0, 1.0);
    for degree in (1..=n).map(|degree| degree as f64) {
        let next = ((2.0 * degree - 1.0) * x * value - (degree - 1.0) * previous) / degree;
        (previous, value) = (value, next);
    }
    (value, n as f64 * (previous - x * value) / (1.0 - x * x))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steepest_products_integrate_to_rounding_error() {
        for factors in (1..100).chain([500, 5000]) {
            let rule = rule(points_needed(factors));
            // A feature's own factor is left out of its integral.
            let power = factors as i32 - 1;
            let integral: f64 = rule.iter().map(|at| at.weight * at.t.powi(power)).sum();
            assert!((integral - 1.0 / factors as f64).abs() < 1e-14, "{factors} factors");
        }
    }
}
