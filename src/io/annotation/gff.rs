//! One row for each gene of a GTF or GFF3 file.

use std::borrow::Cow;
use std::path::Path;

use crate::base::error::refuse;
use crate::base::group;
use crate::base::runtime::Progress;
use crate::io::decode::gff::{self, Feature};
use crate::{Result, Table, Texts};

/// The first five only serve to find the genes.
const HEADINGS: [&str; 9] = [
    "gene_id",
    "feature_id",
    "locus_id",
    "listed_id",
    "entrez_id",
    "gene_name",
    "gene_biotype",
    "description",
    "chromosome",
];
pub(super) const KEYS: &[&str] = HEADINGS.split_at(NAME).0;
const NAME: usize = 5;
const DESCRIPTION: usize = 7;
const CHROMOSOME: usize = 8;

type Row<'a> = [Cow<'a, str>; HEADINGS.len()];

/// The genes' ids and descriptions, each cell from the first line that has it.
pub(super) fn read(path: &Path, progress: &Progress) -> Result<Table> {
    let columns = gff::columns(path, progress, |features| gff::by_column(&rows(&features)))?;
    let (firsts, genes) = group(columns[0].iter());
    let merged = |cells: &Texts| {
        let mut rows = firsts.clone();
        for (line, &gene) in genes.iter().enumerate() {
            if cells[rows[gene]].is_empty() {
                rows[gene] = line;
            }
        }
        cells.pick(&rows)
    };
    // A `Parent` that has no line as a gene is a transcript.
    let placed = merged(&columns[CHROMOSOME]);
    let placed = Vec::from_iter((0..placed.len()).filter(|&gene| !placed[gene].is_empty()));
    if placed.is_empty() {
        let name = path.display();
        refuse!("{name} describes no genes: no line has a gene_id, or is a gene with an ID");
    }
    let columns = columns.iter().map(|cells| merged(cells).pick(&placed));
    Ok(HEADINGS.into_iter().zip(columns).collect())
}

/// A row for each run of lines about one gene, whose later lines may give its name or its product.
fn rows<'a>(features: &[Feature<'a>]) -> Vec<Row<'a>> {
    let mut rows = Vec::<Row>::new();
    for feature in features {
        let (get, kind) = (|key: &str| feature.attribute(key), feature.fields[2]);
        // Prokka writes no lines for genes, so a coding sequence or an RNA with no parent is one.
        let stands_alone = || (kind == "CDS" || kind.ends_with("RNA")) && get("Parent").is_none();
        let is_gene = kind.ends_with("gene") || get("ID").is_some() && stands_alone();
        // On other lines than a gene's, these describe a transcript or an exon.
        let of_gene = |key: &str| is_gene.then(|| get(key)).flatten();
        let id = get("gene_id").or_else(|| of_gene("ID"));
        let is_placed = id.is_some();
        let Some(id) = id.or_else(|| get("product").and(get("Parent"))) else { continue };
        if is_gene || rows.last().is_none_or(|last| last[0] != id) {
            let biotype = get("gene_biotype").or(get("gene_type")).or(of_gene("biotype"));
            let keys = [
                Some(id.clone()),
                of_gene("ID"),
                get("locus_tag"),
                of_gene("Name"),
                entrez(feature),
            ];
            let others = [None, biotype, None, is_placed.then(|| feature.fields[0].into())];
            let mut cells = keys.into_iter().chain(others).map(Option::unwrap_or_default);
            rows.push(std::array::from_fn(|_| cells.next().unwrap_or_default()));
        }
        let row = rows.last_mut().expect("the gene has a row");
        if row[NAME].is_empty() {
            let keys = ["gene_name", "gene_symbol", "Name", "gene", "locus", "ref_gene_name"];
            let names = keys.into_iter().filter(|&key| is_gene || key != "Name").filter_map(get);
            // SGD and WormBase repeat the id as the `Name`, and Bakta the product.
            let product = get("product");
            let name =
                names.min_by_key(|name| id.ends_with(&**name) || product.as_ref() == Some(name));
            row[NAME] = name.unwrap_or_default();
        }
        if row[DESCRIPTION].is_empty() {
            row[DESCRIPTION] =
                of_gene("description").or(get("product")).or(of_gene("Note")).unwrap_or_default();
        }
    }
    rows
}

fn entrez<'a>(feature: &Feature<'a>) -> Option<Cow<'a, str>> {
    let mut links = feature.attributes().filter(|(key, _)| ["db_xref", "Dbxref"].contains(key));
    links.find_map(|(_, links)| {
        Some(links.split(',').find_map(|link| link.strip_prefix("GeneID:"))?.to_owned().into())
    })
}
