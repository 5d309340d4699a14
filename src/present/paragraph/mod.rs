//! The methods paragraphs, and the works that they cite.

mod comparison;
mod sets;
mod usage;

use crate::Comparison;

/// For counts that were made steadier by their bootstraps.
const DIVIDED: &str = " Counts were divided by the overdispersion of their bootstrap or Gibbs samples (Baldoni et al. 2024).";

impl Comparison {
    /// What was computed, as a paragraph for a paper.
    pub fn methods(&self) -> String {
        match self.summary.methods.as_str() {
            "" if self.summary.options.usage => usage::paragraph(self),
            "" => comparison::paragraph(&self.summary, &self.study),
            stored => stored.to_owned(),
        }
    }
}

/// Each work as the text cites it, and in full. Those that a paragraph cites are listed under it.
#[rustfmt::skip]
const WORKS: &[(&str, &str)] = &[
    ("Anders and Huber 2010", "Differential expression analysis for sequence count data. Genome Biology 11:R106."),
    ("Anjum et al. 2016", "Identification of differentially expressed genes in RNA-seq data of Arabidopsis thaliana: a compound distribution approach. Journal of Computational Biology 23:239."),
    ("Audic and Claverie 1997", "The significance of digital gene expression profiles. Genome Research 7:986."),
    ("Baldoni et al. 2024", "Dividing out quantification uncertainty allows efficient assessment of differential transcript expression with edgeR. Nucleic Acids Research 52:e13."),
    ("Benjamini and Hochberg 1995", "Controlling the false discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal Statistical Society B 57:289."),
    ("Chen et al. 2016", "From reads to genes to pathways: differential expression analysis of RNA-Seq experiments using Rsubread and the edgeR quasi-likelihood pipeline. F1000Research 5:1438."),
    ("Chung et al. 2013", "Differential expression analysis for paired RNA-seq data. BMC Bioinformatics 14:110."),
    ("Genovese et al. 2006", "False discovery control with p-value weighting. Biometrika 93:509."),
    ("Gupta et al. 2012", "Differential expression analysis for RNA-Seq data. ISRN Bioinformatics 2012:817508."),
    ("Huang et al. 2007", "The DAVID Gene Functional Classification Tool: a novel biological module-centric algorithm to functionally analyze large gene lists. Genome Biology 8:R183."),
    ("Leek and Storey 2007", "Capturing heterogeneity in gene expression studies by surrogate variable analysis. PLoS Genetics 3:e161."),
    ("Liu and Xie 2020", "Cauchy combination test: a powerful test with analytic p-value calculation under arbitrary dependency structures. Journal of the American Statistical Association 115:393."),
    ("Lund et al. 2012", "Detecting differential expression in RNA-sequence data using quasi-likelihood with shrunken dispersion estimates. Statistical Applications in Genetics and Molecular Biology 11(5):8."),
    ("McCarthy and Smyth 2009", "Testing significance relative to a fold-change threshold is a TREAT. Bioinformatics 25:765."),
    ("Robinson and Oshlack 2010", "A scaling normalization method for differential expression analysis of RNA-seq data. Genome Biology 11:R25."),
    ("Satterthwaite 1946", "An approximate distribution of estimates of variance components. Biometrics Bulletin 2:110."),
    ("Smyth 2004", "Linear models and empirical Bayes methods for assessing differential expression in microarray experiments. Statistical Applications in Genetics and Molecular Biology 3(1):3."),
    ("Soneson et al. 2015", "Differential analyses for RNA-seq: transcript-level estimates improve gene-level inferences. F1000Research 4:1521."),
    ("Urbut et al. 2019", "Flexible statistical methods for estimating and testing effects in genomic studies with multiple conditions. Nature Genetics 51:187."),
    ("Van den Berge et al. 2017", "stageR: a general stage-wise method for controlling the gene-level false discovery rate in differential expression and differential transcript usage. Genome Biology 18:151."),
    ("Wang et al. 2017", "Confounder adjustment in multiple hypothesis testing. Annals of Statistics 45:1863."),
    ("Wu and Smyth 2012", "Camera: a competitive gene set test accounting for inter-gene correlation. Nucleic Acids Research 40:e133."),
    ("Young et al. 2010", "Gene ontology analysis for RNA-seq: accounting for selection bias. Genome Biology 11:R14."),
];

/// The works that a text cites, each as it is cited and in full.
pub fn references(text: &str) -> Vec<(&'static str, &'static str)> {
    WORKS.iter().copied().filter(|(cited, _)| text.contains(cited)).collect()
}
