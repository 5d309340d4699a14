//! The values that shape `nb`'s results. The constants elsewhere only bound its work or its arithmetic.

/// The tuning values, with the symbols that the manual's formulas give them.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// ε: the share of genes whose variance comes from the wide prior.
    pub tail_share: f64,
    /// The least that a study can show it to be.
    pub least_tail_share: f64,
    /// Up to this many calls it is not lowered at all, and beyond that at most in proportion.
    pub tail_calls: f64,
    /// The wide prior's degrees of freedom.
    pub tail_df: f64,
    /// Its centre, over that of the other genes.
    pub tail_scale: f64,
    /// No variance is believed to be under this share of Poisson noise.
    pub poisson_floor: f64,
    /// A few samples' lower variance starts to be believed from this many standard errors of chance on.
    pub luck: f64,
    /// A library loses weight from this multiple of the typical variance on.
    pub noisy_library: f64,
    /// A count must lie this many times beyond all the others to be tested as an outlier.
    pub outlier_gap: f64,
    /// The chance that a well-behaved gene loses a count in that test.
    pub outlier_level: f64,
    /// The scores between blocks are damped for a gene with this many times the typical spread of them.
    pub damped_spread: f64,
    /// A gene this many standard errors out has a quarter of the weight in the regression across genes.
    pub regression_reach: f64,
    /// The variance of the normal kernel under which that regression judges its scale, k.
    pub scale_kernel: f64,
    /// Adjusted standard errors are widened by this share over the residual degrees of freedom of each
    /// variance, because the data chose the test.
    pub adjusted_margin: f64,
    /// The false discovery rate at which the calls of the plain and the adjusted test are counted.
    pub choice_level: f64,
    /// The adjustment fades in as its calls, over the classical ones, pass from the first to the second.
    pub choice_ratios: (f64, f64),
    /// It also fades in as its own calls pass from the first to the second.
    pub choice_calls: (f64, f64),
    /// It is cut back until the reported calls are at least this share of the classical ones.
    pub least_kept: f64,
    /// Intervals are widened by this factor, so that they hold among called genes too.
    pub interval_widening: f64,
}

/// The values in use.
pub const TUNING: Tuning = Tuning {
    tail_share: 0.01,
    least_tail_share: 1e-4,
    tail_calls: 100.0,
    tail_df: 2.0,
    tail_scale: 3.0,
    poisson_floor: 0.95,
    luck: 3.0,
    noisy_library: 3.0,
    outlier_gap: 3.0,
    outlier_level: 1e-3,
    damped_spread: 10.0,
    regression_reach: 1.7,
    scale_kernel: 1.0 / 3.0,
    adjusted_margin: 0.19,
    choice_level: 0.05,
    choice_ratios: (0.55, 0.75),
    choice_calls: (3.0, 7.0),
    least_kept: 0.65,
    interval_widening: 1.25,
};
