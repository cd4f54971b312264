//! The range that monotonic constraints leave to a node's predictions.

/// The least and greatest value that any leaf under a node may predict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    low: f64,
    high: f64,
}

impl Default for Bounds {
    fn default() -> Self {
        Self::FREE
    }
}

impl Bounds {
    pub const FREE: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    #[inline]
    pub fn clamp(self, value: f64) -> f64 {
        // With no NaN to care for, this is two instructions.
        let raised = if value < self.low { self.low } else { value };
        if raised > self.high { self.high } else { raised }
    }

    /// Whether children with these means obey a constraint of this direction.
    pub(super) fn allow(self, [left, right]: [f64; 2], direction: i8) -> bool {
        let (lower, higher) = if direction > 0 { (left, right) } else { (right, left) };
        self.low <= lower && lower <= higher && higher <= self.high
    }

    /// The children's bounds. They meet between the two means, so no later split can cross over.
    pub fn divide(self, [left, right]: [f64; 2], direction: i8) -> [Self; 2] {
        let middle = self.clamp(left.midpoint(right));
        let (lower, higher) = (Self { high: middle, ..self }, Self { low: middle, ..self });
        if direction > 0 { [lower, higher] } else { [higher, lower] }
    }
}
