//! Groups the gene sets that owe their evidence to the same genes.

/// A first set with fewer genes counts as having this many, so that one or two genes claim no large set.
const LEAST_LEADER: usize = 10;

/// Each set's cluster, numbered from one, given the genes that drive it, with the strongest set first.
///
/// A set may join a cluster if it shares with the cluster's first set half the genes of the smaller of
/// the two, so that nested terms fold whichever is stronger. It joins the one with the highest Dice
/// coefficient, 2 |A and B| / (|A| + |B|), or else starts one. Comparing with first sets only keeps a
/// chain of small overlaps from merging unrelated pathways.
pub(super) fn clusters(sets: &[&[u32]], genes: usize) -> Vec<i64> {
    let (mut leader_sizes, mut clusters_of_gene) =
        (Vec::<usize>::new(), vec![Vec::<u32>::new(); genes]);
    let (mut shared, mut close) = (Vec::<u32>::new(), Vec::new());
    let mut assign = |set: &[u32]| {
        let needed = |leader: usize| set.len().min(leader.max(LEAST_LEADER)).div_ceil(2) as u32;
        let least = needed(0);
        shared.fill(0);
        for &cluster in set.iter().flat_map(|&gene| &clusters_of_gene[gene as usize]) {
            let count = &mut shared[cluster as usize];
            *count += 1;
            if *count == least {
                close.push(cluster as usize);
            }
        }
        let dice = |cluster: usize| {
            f64::from(2 * shared[cluster]) / (set.len() + leader_sizes[cluster]) as f64
        };
        let best = close
            .drain(..)
            .filter(|&cluster| shared[cluster] >= needed(leader_sizes[cluster]))
            .min_by(|&a, &b| dice(b).total_cmp(&dice(a)).then(a.cmp(&b)));
        best.unwrap_or_else(|| {
            set.iter().for_each(|&gene| clusters_of_gene[gene as usize].push(shared.len() as u32));
            leader_sizes.push(set.len());
            shared.push(0);
            shared.len() - 1
        })
    };
    sets.iter().map(|set| assign(set) as i64 + 1).collect()
}

/// For each set, the mean of -log10 p over its cluster: the enrichment score of Huang et al. (2007).
pub(super) fn scores(clusters: &[i64], ln_p_values: &[f64]) -> Vec<f64> {
    let mut totals = vec![(0.0, 0.0); clusters.len() + 1];
    for (&cluster, ln_p) in clusters.iter().zip(ln_p_values) {
        totals[cluster as usize].0 -= ln_p * std::f64::consts::LOG10_E;
        totals[cluster as usize].1 += 1.0;
    }
    clusters.iter().map(|&cluster| totals[cluster as usize]).map(|(sum, sets)| sum / sets).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_do_not_chain() {
        let sets: [&[u32]; 5] = [&[0, 1, 2, 3], &[2, 3, 4, 5], &[4, 5, 6, 7], &[], &[3, 5, 6, 7]];
        assert_eq!(clusters(&sets, 8), [1, 1, 2, 3, 2]);
    }

    #[test]
    fn nested_sets_fold_unless_the_first_is_tiny() {
        let [tiny, narrow, broad] = [2, 12, 200].map(|size| Vec::from_iter(0..size));
        assert_eq!(clusters(&[&narrow, &broad, &tiny], 200), [1, 1, 1]);
        assert_eq!(clusters(&[&broad, &narrow, &tiny], 200), [1, 1, 1]);
        assert_eq!(clusters(&[&tiny, &broad], 200), [1, 2]);
    }
}
