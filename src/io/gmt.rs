//! Gene sets in GMT files: on each line a name, a description and genes, with tabs between them.

use std::path::{Path, PathBuf};

use super::read_text;
use crate::Result;
use crate::base::error::{misuse, refuse};
use crate::study::genes::{Collection, GeneSet};

/// The sets of these files, in order. A file that is named twice is read once.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Collection>> {
    if paths.is_empty() {
        misuse!([GENE_SETS], "{GENE_SETS} needs at least one GMT file");
    }
    let mut sets = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        if !paths[..index].contains(path) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into();
            sets.push(Collection { name, sets: read_file(path)? });
        }
    }
    Ok(sets)
}

fn read_file(path: &Path) -> Result<Vec<GeneSet>> {
    let source = path.display();
    let mut sets = Vec::new();
    for (index, line) in read_text(path)?.lines().enumerate() {
        let mut fields = line.splitn(3, '\t');
        match (fields.next().map(GeneSet::unquoted), fields.next().map(GeneSet::unquoted)) {
            _ if line.trim().is_empty() || line.starts_with('#') => {}
            (Some(name), Some(description)) if !name.is_empty() => {
                let mut set = GeneSet::from_fields(name.into(), fields.next().unwrap_or("").into());
                set.description = description.into();
                sets.push(set);
            }
            _ => refuse!(
                "{source}, line {}: a GMT line needs a name, a description and genes, with tabs between them",
                index + 1
            ),
        }
    }
    if sets.is_empty() {
        refuse!("{source} holds no gene sets; a GMT file has one on each line");
    }
    Ok(sets)
}
