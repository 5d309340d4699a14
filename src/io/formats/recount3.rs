//! recount3's files of sums, which hold bases covered and so overstate the reads by their length.

use super::format::TableFormat;
use crate::base::error::refuse;

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &[],
    recognise: |input, options| {
        let declares = |start: &str| input.above().any(|row| row[0].starts_with(start));
        let is_own = declares("##annotation=") && declares("##date.generated=");
        if (is_own || input.name.contains(".gene_sums.")) && !options.assume_counts {
            refuse!(
                [ASSUME_COUNTS],
                "{} holds recount3's base coverage, not counts of reads. Divide each sample by its mean mapped read \
                 length and round, as its compute_read_counts does, or overrule this with {ASSUME_COUNTS}",
                input.name
            );
        }
        Ok(None)
    },
};
