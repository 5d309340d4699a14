//! AnnData files, in the layouts of every version.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::base::error::refuse;
use crate::io::decode::bytes::damaged;
use crate::io::decode::hdf5::Hdf5;
use crate::io::decode::labels::Labels;
use crate::io::decode::matrix::CellMatrix;
use crate::io::decode::source::{AnnData, Axis};

pub struct H5ad(Hdf5);

/// The AnnData file among these paths, if there is one.
pub fn open(paths: &[PathBuf]) -> Result<Option<H5ad>> {
    let is_own = |path: &&PathBuf| {
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        let has_tables = || Hdf5::open(path).is_ok_and(|file| file.has("obs") && file.has("var"));
        ending == "h5ad" || (ending == "h5" || ending == "hdf5") && has_tables()
    };
    match paths.iter().find(is_own) {
        Some(path) if paths.len() > 1 => refuse!(
            "{} must be the only counts; join the samples in one file with anndata.concat",
            path.display()
        ),
        path => path.map(|path| Hdf5::open(path).map(H5ad)).transpose(),
    }
}

impl CellMatrix {
    /// The matrix at this place in an AnnData file, such as `X` or `layers/counts`.
    pub fn from_file(file: &Path, place: &str) -> Result<Self> {
        H5ad(Hdf5::open(file)?).matrix_at(place)
    }
}

impl H5ad {
    /// Before version 0.7, `raw/X` was `raw.X`.
    fn raw(&self, part: &str) -> String {
        let old = format!("raw.{part}");
        if self.0.has(&old) { old } else { format!("raw/{part}") }
    }

    fn table(&self, axis: Axis) -> String {
        match axis {
            Axis::Obs => "obs".into(),
            Axis::Var => "var".into(),
            Axis::RawVar => self.raw("var"),
        }
    }

    fn matrix_at(&self, path: &str) -> Result<CellMatrix> {
        if !self.0.is_group(path) {
            return self.0.dense(path);
        }
        let shape =
            self.0.attribute(path, &["shape", "h5sparse_shape"]).and_then(|shape| shape.to_u64s());
        let format = self.0.attribute(path, &["encoding-type", "h5sparse_format"]);
        match (shape.as_deref(), format.as_ref().and_then(|format| format.as_str()?.get(..3))) {
            (Some(&[cells, genes]), Some(format @ ("csr" | "csc"))) => {
                self.0.sparse(path, [cells as usize, genes as usize], format == "csc")
            }
            _ => Err(damaged(&self.0.name, format!("'{path}' is not a matrix"))),
        }
    }

    /// A plain list, categories with their codes, or values with a mask of the missing ones.
    fn labels_at(&self, path: &str) -> Result<Labels> {
        let part = |part: &str| format!("{path}/{part}");
        if !self.0.is_group(path) {
            return self.0.labels(path);
        }
        if self.0.has(&part("codes")) {
            let levels = self.labels_at(&part("categories"))?.texts();
            return Ok(Labels::Coded { codes: self.0.codes(&part("codes"))?, levels });
        }
        let (mut values, mask) = (self.0.labels(&part("values"))?, self.0.labels(&part("mask"))?);
        for row in (0..values.len().min(mask.len())).filter(|&row| mask.key(row) == Some(1)) {
            match &mut values {
                Labels::Numbers(numbers) => numbers[row] = f64::NAN,
                Labels::Coded { codes, .. } => codes[row] = -1,
            }
        }
        Ok(values)
    }
}

impl AnnData for H5ad {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn layers(&self) -> Result<Vec<String>> {
        let main = self.0.has("X").then(|| "X".to_owned());
        let raw = self.0.has(&self.raw("X")).then(|| "raw.X".to_owned());
        Ok(main.into_iter().chain(self.0.members("layers")?).chain(raw).collect())
    }

    fn matrix(&self, layer: &str) -> Result<CellMatrix> {
        self.matrix_at(&match layer {
            "X" => layer.into(),
            "raw.X" => self.raw("X"),
            _ => format!("layers/{layer}"),
        })
    }

    fn columns(&self, axis: Axis) -> Result<Vec<String>> {
        let table = self.table(axis);
        if !self.0.is_group(&table) {
            return Ok(self.0.fields(&table)?.into_iter().map(|field| field.name).collect());
        }
        let names = |key| Some(self.0.attribute(&table, &[key])?.as_strings()?.to_vec());
        let index = names("_index").filter(|index| index.len() == 1);
        let index = index.unwrap_or(vec!["_index".into()]);
        // Whatever the list of columns lacks is tried too, so that none is lost in silence.
        let (listed, mut others) =
            (names("column-order").unwrap_or_default(), self.0.members(&table)?);
        let is_listed = |name: &String| {
            listed.iter().chain(&index).any(|known| Path::new(known).starts_with(name))
        };
        others.retain(|name| !is_listed(name) && name != "__categories");
        Ok([index, listed, others].concat())
    }

    fn column(&self, axis: Axis, index: usize) -> Result<Labels> {
        let (table, name) = (self.table(axis), &self.columns(axis)?[index]);
        // Before version 0.8, categories stood apart from their codes.
        let (labels, levels) = if self.0.is_group(&table) {
            (self.labels_at(&format!("{table}/{name}"))?, format!("{table}/__categories/{name}"))
        } else {
            (self.0.field(&table, name)?, format!("uns/{name}_categories"))
        };
        Ok(match labels {
            Labels::Numbers(codes) if self.0.has(&levels) => Labels::Coded {
                codes: codes.into_iter().map(|code| code as i32).collect(),
                levels: self.0.labels(&levels)?.texts(),
            },
            labels => labels,
        })
    }
}
