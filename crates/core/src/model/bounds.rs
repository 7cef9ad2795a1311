//! A quantity that is known only in part.

/// What is known of a quantity that can't be negative. Each part is `None` where nothing shows it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Bounds {
    pub lower: Option<f64>,
    pub estimate: Option<f64>,
    pub upper: Option<f64>,
}

impl Bounds {
    pub fn exactly(value: f64) -> Bounds {
        Bounds { lower: Some(value), estimate: Some(value), upper: Some(value) }
    }

    /// A `lower` of zero is no bound.
    pub fn new(lower: f64, estimate: Option<f64>, upper: f64) -> Bounds {
        Bounds { lower: (lower > 0.0).then_some(lower), estimate, upper: Some(upper) }
    }

    pub fn at_most(upper: f64) -> Bounds {
        Bounds { upper: Some(upper), ..Bounds::default() }
    }

    /// The least that the quantity can be.
    pub fn least(self) -> f64 {
        self.lower.unwrap_or(0.0)
    }

    /// The most that the quantity can be.
    pub fn most(self) -> f64 {
        self.upper.unwrap_or(f64::INFINITY)
    }

    /// The estimate, or failing that the lower bound.
    // Not inlined, for the reason given at `ProcessingTime::likely`.
    #[inline(never)]
    pub fn likely(self) -> Option<f64> {
        self.estimate.or(self.lower)
    }

    /// The estimate, or failing that the least that the quantity can be.
    pub fn likely_or_least(self) -> f64 {
        self.likely().unwrap_or(0.0)
    }

    pub fn width(self) -> f64 {
        self.most() - self.least()
    }

    /// How far the bounds lie from the estimate on average, as a share of it.
    pub fn slack(self) -> f64 {
        self.width() / 2.0 / self.likely_or_least()
    }

    /// Whether some value lies within both.
    pub fn overlaps(self, other: Bounds) -> bool {
        self.least() <= other.most() && other.least() <= self.most()
    }

    /// Applies a rising function to each part.
    pub fn map(self, change: impl Fn(f64) -> f64) -> Bounds {
        Bounds {
            lower: self.lower.map(&change),
            estimate: self.estimate.map(&change),
            upper: self.upper.map(&change),
        }
    }

    pub fn times(self, factor: f64) -> Bounds {
        self.map(|value| value * factor)
    }

    /// One over the quantity, such as the seconds for a message from the messages a second.
    pub fn inverse(self) -> Bounds {
        Bounds { lower: self.upper, estimate: self.estimate, upper: self.lower }.map(f64::recip)
    }

    /// The sum of two quantities. It has an estimate or an upper bound only if both have one.
    pub fn plus(self, other: Bounds) -> Bounds {
        let both = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        Bounds {
            lower: both(self.lower, other.lower).or(self.lower).or(other.lower),
            estimate: both(self.estimate, other.estimate),
            upper: both(self.upper, other.upper),
        }
    }
}
