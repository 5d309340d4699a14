//! The order in which a contrast is tested.

use std::f64::consts::LN_2;

use nalgebra::DMatrix;

use super::carriers::Carriers;
use super::fit::Fit;
use super::ratios::{Null, Ratios};
use super::subjects::Subjects;
use super::sweep::Sweep;
use super::versions::Prior;
use super::{Outcome, Test, sphericity};
use crate::Result;
use crate::base::parallel::join;
use crate::base::runtime::Progress;
use crate::math::basis::dot;
use crate::methods::Observations;

/// No counts can show a larger log2 fold change, and exp stays finite.
const LARGEST_THRESHOLD: f64 = 60.0;

/// What the counts say of one contrast, whatever the variances.
pub(super) struct Evidence<'a> {
    pub fit: &'a Fit,
    pub test: Test<'a>,
    pub null: Null,
    pub ratios: Ratios,
    /// The roots against the upper and the lower end of a least fold change.
    pub ends: Option<[DMatrix<f64>; 2]>,
    pub carriers: Carriers,
    /// Each gene's degrees of freedom in the numerator of F.
    pub numerators: Vec<f64>,
}

impl Fit {
    /// Tests one difference, or several jointly.
    pub fn test(
        &self,
        observations: Observations,
        test: Test,
        progress: &Progress,
    ) -> Result<Outcome> {
        let evidence_of = |fit| Evidence::new(fit, observations, test, progress);
        let evidence = evidence_of(self)?;
        let unweighted = self.unweighted.as_deref().map(evidence_of).transpose()?;
        let of_classical = unweighted.as_ref().unwrap_or(&evidence);

        let classical = || {
            let components = of_classical.components(Prior::Classical);
            (of_classical.unadjusted(&components), components)
        };
        let beyond_classical = || {
            self.plain.as_ref()?;
            let components = evidence.components(Prior::Plain);
            let adjusted =
                || self.hidden.as_ref().ok().map(|hidden| evidence.adjusted(hidden, &components));
            Some((join(adjusted, || evidence.unadjusted(&components)), components))
        };
        let (beyond_classical, (classical, components)) = join(beyond_classical, classical);
        let ((adjusted, plain), components) = match beyond_classical {
            Some(((adjusted, plain), components)) => ((adjusted, Some(plain)), components),
            None => ((None, None), components),
        };
        let plain = plain.as_ref().unwrap_or(&classical);
        let choice =
            adjusted.map(|adjusted| evidence.choose(classical.calls.len(), plain, adjusted));
        let result = choice.as_ref().and_then(|choice| choice.result()).unwrap_or(plain);

        let for_the_record = || {
            let (classical_changes, classical_p_values) =
                of_classical.changes_and_p_values(&classical);
            Outcome {
                findings: Default::default(),
                classical_changes,
                classical_p_values,
                diagnostics: evidence.diagnostics(plain, &components, choice.as_ref()),
                coordinates: evidence.coordinates(plain, &components),
            }
        };
        let (findings, outcome) = join(|| evidence.findings(result), for_the_record);
        Ok(Outcome { findings, ..outcome })
    }
}

impl<'a> Evidence<'a> {
    fn new(
        fit: &'a Fit,
        observations: Observations,
        test: Test<'a>,
        progress: &Progress,
    ) -> Result<Self> {
        let (model, is_assumed) = (fit.tested(), fit.libraries.is_none());
        let sweep = Sweep { observations, layout: &model.layout, progress };
        let null = Null::new(&model.layout, test.weights, is_assumed);
        let mut ratios = null.ratios(model, sweep, 0.0)?;
        let threshold =
            test.min_lfc.min(LARGEST_THRESHOLD) * LN_2 / dot(&test.weights[0], &null.directions[0]);
        let against = |value| null.ratios(model, sweep, value).map(|ratios| ratios.roots);
        let mut ends = if test.min_lfc > 0.0 {
            Some([against(threshold)?, against(-threshold)?])
        } else {
            None
        };
        if fit.subjects.is_some() {
            Subjects::rescale(&mut ratios, &mut ends);
        }
        let carriers =
            if is_assumed { Carriers::default() } else { Carriers::new(fit, sweep, &null, test)? };
        let numerators = sphericity::numerators(fit, sweep, &null, test)?;
        Ok(Self { fit, test, null, ratios, ends, carriers, numerators })
    }
}
