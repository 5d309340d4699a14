//! The column names that tell what a column holds.

/// Names that mark the gene ids wherever the column stands.
const GENE_IDS: &[&str] = &[
    "geneid",
    "geneids",
    "ensemblgeneid",
    "ensemblid",
    "featureid",
    "trackingid",
    "gene",
    "genes",
    "feature",
    "id",
    "indexlevel0",
];
/// Names that may hold ids when nothing better does.
const GENE_NAMES: &[&str] = &[
    "transcriptid",
    "targetid",
    "transcript",
    "tx",
    "ensembl",
    "entrez",
    "entrezid",
    "entrezgene",
    "entrezgeneid",
    "name",
    "genename",
    "symbol",
    "genesymbol",
];
/// Names of columns that describe genes and are never their ids.
const DESCRIPTIONS: &[&str] = &[
    "chr",
    "chrom",
    "chromosome",
    "seqname",
    "seqnames",
    "strand",
    "description",
    "biotype",
    "genebiotype",
    "genetype",
    "note",
    "notes",
    "comment",
    "comments",
    "version",
];
/// The same, for columns of numbers.
const MEASURES: &[&str] = &[
    "overdispersion",
    "start",
    "end",
    "stop",
    "genestart",
    "geneend",
    "startposition",
    "endposition",
    "width",
    "len",
    "gc",
    "gccontent",
    "total",
    "sum",
    "mean",
    "average",
    "basemean",
];
/// How the words for counted reads end, and the words that only say which reads those are.
const COUNTS: &[&str] = &["count", "counts", "reads", "frags", "fragments"];
const QUALIFIERS: &[&str] = &[
    "read",
    "raw",
    "num",
    "n",
    "number",
    "of",
    "total",
    "unique",
    "mapped",
    "gene",
    "exon",
    "est",
    "estimated",
    "expected",
];
const UNITS: &[&str] = &["tpm", "fpkm", "rpkm", "cpm", "rpm", "logcpm", "vst", "rlog", "log2"];
pub(crate) const SAMPLES: &[&str] = &["sample", "sampleid", "samplename"];

/// A name without its case, spaces and signs, so that `Gene ID` is `gene_id`.
pub(crate) fn key(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The words of a name, in lower case.
pub(crate) fn words(name: &str) -> Vec<String> {
    name.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// A name with `#` for each number in it, which numbered samples or genes have in common.
pub(crate) fn pattern(name: &str) -> String {
    let mut signs: Vec<_> =
        name.chars().map(|sign| if sign.is_ascii_digit() { '#' } else { sign }).collect();
    signs.dedup_by(|next, last| (*next, *last) == ('#', '#'));
    signs.into_iter().collect()
}

/// If this name speaks of counted reads, its other words: `c1` of `c1_Read_Count`.
pub(crate) fn counted(name: &str) -> Option<String> {
    let is_count = |word: &String| COUNTS.iter().any(|ending| word.ends_with(ending));
    let mut words = Some(words(name)).filter(|words| words.iter().any(is_count))?;
    let numbered = |word: &String| word.contains(|sign: char| sign.is_ascii_digit());
    words.retain(|word| numbered(word) || !is_count(word) && !QUALIFIERS.contains(&&**word));
    Some(words.join(" "))
}

/// The unit of normalised values that this name speaks of.
pub(crate) fn unit(name: &str) -> Option<String> {
    // tximport's scaled TPM are counts.
    let words = Some(words(name)).filter(|_| !key(name).contains("scaledtpm"))?;
    words.into_iter().find(|word| UNITS.contains(&word.as_str()))
}

/// Is this the id of a row in which STAR or htseq-count tallies the reads of no gene?
pub(crate) fn is_tally(id: &str) -> bool {
    // Before version 0.5.4, htseq-count wrote no underscores.
    matches!(id, "N_unmapped" | "N_multimapping" | "N_noFeature" | "N_ambiguous")
        || matches!(
            id,
            "_ambiguous" | "_ambiguous_readpair_position" | "_empty" | "_lowaqual" | "_notaligned"
        )
        || matches!(
            id.strip_prefix("__").unwrap_or(id),
            "no_feature" | "ambiguous" | "too_low_aQual" | "not_aligned" | "alignment_not_unique"
        )
}

/// The column that has the earliest of these keys.
pub(crate) fn find(header: &[String], keys: &[&str]) -> Option<usize> {
    let present: Vec<_> = header.iter().map(|name| key(name)).collect();
    keys.iter().find_map(|key| present.iter().position(|other| other == key))
}

/// The column that a user named: as typed, or else the only one that differs just in spelling.
pub(crate) fn position(names: impl IntoIterator<Item: AsRef<str>>, name: &str) -> Option<usize> {
    let names = Vec::from_iter(names);
    let spelling = |name: &str| super::label(name).replace([' ', '_'], "").to_lowercase();
    names.iter().position(|other| other.as_ref() == name).or_else(|| {
        let wanted = spelling(name);
        let mut alike = (0..names.len()).filter(|&at| spelling(names[at].as_ref()) == wanted);
        alike.next().filter(|_| alike.next().is_none())
    })
}

pub(crate) fn find_gene_ids(header: &[String]) -> Option<usize> {
    find(header, GENE_IDS)
}

pub(crate) fn find_gene_names(header: &[String]) -> Option<usize> {
    find(header, GENE_NAMES)
}

/// Could this be the name of a column of gene ids?
pub(crate) fn names_genes(name: &str) -> bool {
    let key = key(name);
    GENE_IDS.contains(&&*key) || GENE_NAMES.contains(&&*key)
}

/// Is this the name of a column that only ever accompanies the ids?
pub(crate) fn accompanies_ids(name: &str) -> bool {
    let key = key(name);
    DESCRIPTIONS.contains(&&*key) || ["genename", "symbol", "genesymbol"].contains(&&*key)
}

/// Is this the name of a number that describes a gene?
pub(crate) fn is_measure(name: &str) -> bool {
    let key = key(name);
    MEASURES.contains(&&*key) || key.ends_with("length") || key.ends_with("lengthbp")
}

/// Is this a name for something other than a sample?
pub(crate) fn is_annotation(name: &str) -> bool {
    let key = key(name);
    let property = ["gene", "transcript", "feature"].iter().find_map(|of| key.strip_prefix(of));
    names_genes(name)
        || [Some(name), property]
            .into_iter()
            .flatten()
            .any(|name| accompanies_ids(name) || is_measure(name))
        || words(name).last().is_some_and(|word| word == "id")
}

/// Does a cell of this name mark its row as the header?
pub(crate) fn marks_header(name: &str) -> bool {
    names_genes(name) || names_samples(name)
}

pub(crate) fn names_samples(name: &str) -> bool {
    SAMPLES.contains(&&*key(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn annotation_is_told_from_samples_by_its_name() {
        assert!(
            ["Length", "gene_start", "Entrez ID", "Gene Symbol"].into_iter().all(is_annotation)
        );
        assert!(!["s1", "liver", "lipid", "start2"].into_iter().any(is_annotation));
    }

    #[test]
    fn a_column_is_found_as_typed_or_by_its_only_respelling() {
        let names = ["Cell Type", "dose", "Dose"];
        let found = ["cell_type", "Dose", "DOSE"].map(|name| position(names, name));
        assert_eq!(found, [Some(0), Some(2), None]);
    }
}
