//! featureCounts' table, whose columns are named after the files of reads.

use super::format::{Recognised, Shape, TableFormat, Wide};
use crate::base::error::refuse;
use crate::io::decode::input::Input;
use crate::io::find::names::is_alignment_file;
use crate::io::options::ReadOptions;
use crate::study::headings::key;

const OWN: [&str; 6] = ["geneid", "chr", "start", "end", "strand", "length"];

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &["featurecounts.txt", "featurecounts.tsv", ".featurecounts"],
    recognise,
};

fn recognise(input: &mut Input, _: &ReadOptions) -> Recognised {
    let Input { name, header, .. } = input;
    if name.ends_with(".summary") && header[0] == "Status" {
        refuse!(
            "{name} is featureCounts' summary and holds no genes; give the file without .summary"
        );
    }
    let is_own =
        header.len() > OWN.len() && header.iter().zip(OWN).all(|(name, known)| key(name) == known);
    // `--extraAttributes` puts more annotation before the first file.
    let is_file =
        |name: &String| name.contains(|sign: char| sign.is_ascii_digit() || "./".contains(sign));
    let of_files = header.iter().any(|name| name.split(':').any(is_alignment_file));
    let first_sample = header.iter().position(is_file).filter(|_| of_files).unwrap_or(OWN.len());
    let described = Some("featureCounts output");
    Ok(is_own.then_some(Shape::Wide(Wide { described, first_sample, ..Wide::default() })))
}
