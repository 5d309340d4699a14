"""Tables as people save them, and the faults that must not pass."""

import datetime
import gzip
import re
import struct
import unicodedata
import zipfile
import zlib

import numpy as np
import openpyxl
import polars as pl
import pytest

import rnadelta as rd

CLEAN = "gene_id\tA\tB\tC\ng1\t10\t0\t1234\ng2\t2.5\t7\t100000\nnan\t0\t3\t9\n"
EXPECTED = pl.DataFrame(
    {"gene_id": ["g1", "g2", "nan"], "A": [10, 2.5, 0], "B": [0.0, 7, 3], "C": [1234.0, 1e5, 9]},
    strict=False,
)
SHEET = pl.DataFrame({"sample": ["A", "B", "C"]})


@pytest.fixture
def save(tmp_path):
    def write(content, name="counts.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def bgzip(data):
    members = []
    for piece in [data[:23], data[23:], b""]:
        packed = zlib.compress(piece, wbits=-15)
        head = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(packed) + 25)
        members.append(head + packed + struct.pack("<II", zlib.crc32(piece), len(piece)))
    return members


def noted(counts, words):
    return any(words in note for note in counts.notes)


SAVED = {
    "comma": CLEAN.replace("\t", ","),
    "all quoted": re.sub(r"[\w.]+", r'"\g<0>"', CLEAN).replace("\n", "\r\n"),
    "comma and space": CLEAN.replace("\t", ", "),
    "aligned by spaces": CLEAN.replace("\t", "   "),
    "write.csv": '"","A","B","C"\n"g1",10,0,1234\n"g2",2.5,7,1e+05\n"nan",0,3,9\n',
    "write.csv2": '"";"A";"B";"C"\n"g1";10;0;1234\n"g2";2,5;7;1e+05\n"nan";0;3;9\n',
    "write.table": '"A" "B" "C"\n"g1" 10 0 1234\n"g2" 2.5 7 1e+05\n"nan" 0 3 9\n',
    "write.table with dec": '"A" "B" "C"\n"g1" 10,0 0 1234\n"g2" 2,5 7,0 1e5\n"nan" 0,0 3 9\n',
    "spaces and comments": CLEAN.replace("\t", " ").replace("g2", "# a note\ng2"),
    "write.table through a spreadsheet": CLEAN.replace("gene_id\tA\tB\tC", "A\tB\tC\t"),
    "R with row numbers": 'gene A B C\n"1" g1 10 0 1234\n"2" g2 2.5 7 1e5\n"3" nan 0 3 9\n',
    "htseq attributes": "\t\tA\tB\tC\n" + re.sub(r"(?m)^(\w+)", r"\1\tname", CLEAN[14:]),
    "row numbers": ",gene_id,A,B,C\n0,g1,10,0,1234\n1,g2,2.5,7,100000\n2,nan,0,3,9\n",
    "thousands commas": CLEAN.replace("1234", "1,234").replace("100000", "100,000"),
    "thousands points": "id;A;B;C\ng1;10;0;1.234\ng2;2,5;7;100.000\nnan;0;3;9\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bgzip": b"".join(bgzip(CLEAN.encode())),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": "Counts of my study\t\t\t\nExported:\tMonday\n\n" + CLEAN,
    "group row": "\tWT\tWT\tKO\n" + CLEAN,
    "comments": "# made by a tool\n" + CLEAN + "# done\n",
    "commented header": "#" + CLEAN,
    "empty rows and spaces": CLEAN.replace("g2\t", "\n\t\t\t\n  \n g2 \t ") + "\n\n",
    "trailing separators": CLEAN.replace("\n", "\t\n"),
    "totals": CLEAN + "Total\t12.5\t10\t101243\n",
    "ids last": "A\tB\tC\tgene_id\n10\t0\t1234\tg1\n2.5\t7\t100000\tg2\n0\t3\t9\tnan\n",
    "unnamed ids last": "A,B,C,\n10,0,1234,g1\n2.5,7,100000,g2\n0,3,9,nan\n",
    "gct 1.2": "#1.2\t\t\n3\t3\t\n" + CLEAN,
    "gct 1.3": "#1.3\n3\t3\t0\t1\n" + CLEAN.replace("g1", "age\t31\t32\t33\ng1"),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("sheet", [None, SHEET], ids=["alone", "with sheet"])
def test_a_table_reads_alike_however_it_was_saved(save, how, sheet):
    assert rd.read_counts(save(SAVED[how]), sheet).table.equals(EXPECTED)


FAULTS = {
    "empty count": (CLEAN.replace("\t7", "\t"), r"counts.txt, line 3, column 3 \('B'\).*empty"),
    "negative": (CLEAN.replace("\t7", "\t-7"), "line 3, column 3.*'-7' is negative"),
    "word": (CLEAN.replace("\t7", "\tNA"), "line 3, column 3.*'NA' is not a count"),
    "infinite": (CLEAN.replace("\t7", "\t1e999"), "'1e999' is not a count"),
    "half a row": (CLEAN[:-4], "line 4.*expected 4 cells but found 3.*truncated"),
    "long row": (CLEAN.replace("\t7", "\t7\t8"), "line 3.*expected 4 cells but found 5"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-9], "truncated"),
    "cut bgzip": (bgzip(CLEAN.encode())[0], "truncated"),
    "cut gct": ("#1.2\n4\t3\n" + CLEAN, "declares 4 rows"),
    "unwritten end": (CLEAN + "\0" * 100, "half written"),
    "unnamed column": (CLEAN.replace("\tC", ""), "column 4 holds numbers but has no name"),
    "nothing": ("\n", "is empty"),
    "only a header": (CLEAN[:14], "no rows"),
    "repeated ids": (CLEAN.replace("g2", "g1"), "'g1'.*sum_duplicates=True"),
    "repeated samples": (CLEAN.replace("B", "A"), "more than one column named 'A'"),
    "unsure mark": (CLEAN.replace("2.5", "2,500"), "'2,500'.*decimal='comma'"),
    "no header": (CLEAN[14:], "sample_names="),
    "first count missing": ("g1\tNA\ng2\t5\ng3\t7\n", "line 1, column 2.*'NA' is not a count"),
    "first symbol lacks its count": ("A1BG\tNA\nA2M\t5\nNAT1\t7\n", "line 1, column 2"),
    "first count spoilt": ("g1\tabout 5\ng2\t5\ng3\t7\n", "line 1, column 2.*'about 5' is"),
    "star's first count": ("N_unmapped\tNA\t5\t5\ng\t9\t0\t9\n", "line 1, column 2"),
    "old excel": (b"\xd0\xcf\x11\xe0\0\0", "save it as .xlsx"),
    "cut workbook": (b"PK\x03\x04\0\0", "truncated or damaged"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(save, fault):
    content, message = FAULTS[fault]
    with pytest.raises(rd.InputError, match=message):
        rd.read_counts(save(content))


def test_options_settle_what_is_open(save):
    unsure = save(FAULTS["unsure mark"][0])
    assert rd.read_counts(unsure, decimal="point").table["A"][1] == 2500
    assert rd.read_counts(unsure, decimal="comma").table["A"][1] == 2.5
    assert rd.read_counts(save(CLEAN[14:]), sample_names=[*"ABC"]).table.equals(EXPECTED)
    summed = rd.read_counts(save(CLEAN.replace("g2", "g1")), sum_duplicates=True)
    assert summed.table.row(0) == ("g1", 12.5, 7, 101234)
    with pytest.raises(rd.InputError, match="strand= does not apply"):
        rd.read_counts(save(CLEAN), strand="reverse")


def test_a_missing_last_line_break_is_pointed_out(save):
    counts = rd.read_counts(save(CLEAN[:-1]))
    assert counts.table.equals(EXPECTED)
    assert noted(counts, "last row is whole")


def test_a_long_file_keeps_its_rows_and_line_numbers(save):
    values = np.random.default_rng(1).integers(0, 10 ** np.arange(1, 13), (30_000, 12))
    rows = [f'"g\r\n{row}",' + ",".join(map(str, cells)) for row, cells in enumerate(values)]
    text = "\r\n".join(["gene," + ",".join("abcdefghijkl"), *rows, ""])
    table = rd.read_counts(save(text)).table
    assert table["gene_id"].to_list() == [f"g\r\n{row}" for row in range(30_000)]
    assert (table.drop("gene_id").to_numpy() == values).all()
    with pytest.raises(rd.InputError, match="line 60002, column 2"):
        rd.read_counts(save(text + "last" + ",x" * 12))


def test_decimals_of_every_length_are_read_exactly(save):
    rng = np.random.default_rng(1)
    values = 10 ** rng.uniform(-3, 12, (20_000, 3))
    cells = [[f"{value:.{rng.integers(12)}f}" for value in row] for row in values]
    rows = ["gene\tA\tB\tC", *("\t".join([f"g{row}", *own]) for row, own in enumerate(cells)), ""]
    for mark in ".,":
        table = rd.read_counts(save("\n".join(rows).replace(".", mark))).table
        assert table.drop("gene_id").rows() == [tuple(map(float, row)) for row in cells]


@pytest.mark.parametrize("cell", ["1.234", "12,345", "2,5"])
def test_a_doubtful_mark_far_down_is_not_guessed(save, cell):
    rows = "".join(f"g{row};1;2\n" for row in range(40_000))
    path = save(f"gene;A;B\n{rows}last;{cell};3\n")
    with pytest.raises(rd.InputError, match="decimal="):
        rd.read_counts(path)
    expected = float(cell.replace(".", "").replace(",", "."))
    assert rd.read_counts(path, decimal="comma").table["A"][-1] == expected


@pytest.mark.parametrize("codec", ["snappy", "gzip", "brotli", "lz4", "zstd"])
def test_parquet_with_any_compression(tmp_path, codec):
    EXPECTED.write_parquet(tmp_path / "counts.parquet", compression=codec)
    assert rd.read_counts(tmp_path / "counts.parquet").table.equals(EXPECTED)


def test_a_zip_archive_is_not_called_damaged(tmp_path):
    with zipfile.ZipFile(tmp_path / "counts.zip", "w") as archive:
        archive.writestr("counts.tsv", CLEAN)
    with pytest.raises(rd.InputError, match="unpack it"):
        rd.read_counts(tmp_path / "counts.zip")


def test_quotes_within_cells(save):
    table = rd.read_counts(save('id,"B;""2"""\n"a;\n ""b""",5\n')).table
    assert table.to_dicts() == [{"gene_id": 'a;\n "b"', 'B;"2"': 5}]
    table = rd.read_counts(save('"A" "B"\n"5\\" end" 1 2\n"g\\"" 3 4\n"h" 5 6\n')).table
    assert table.rows() == [('5" end', 1, 2), ('g"', 3, 4), ("h", 5, 6)]


def test_a_stray_quote_swallows_no_rows(save):
    table = rd.read_counts(save(CLEAN.replace("g1", '"g1').replace("nan", '5" end'))).table
    assert table["gene_id"].to_list() == ['"g1', "g2", '5" end']


def test_windows_encodings_and_accents_match(save):
    counts = save(CLEAN.replace("A", "Contrôle_répété").encode("cp1252"))
    name = unicodedata.normalize("NFD", "Contrôle_répété")
    found = rd.read_counts(counts, save(f"sample\n{name}\n", "sheet.csv"))
    assert found.table["Contrôle_répété"].to_list() == [10, 2.5, 0]
    assert noted(found, "windows-1252")


def test_standard_input_and_parquet(cli, save, tmp_path):
    EXPECTED.write_parquet(tmp_path / "counts.parquet")
    expected = cli("normalize", save(CLEAN)).stdout
    assert cli("normalize", "-", input=CLEAN).stdout == expected
    with (tmp_path / "counts.parquet").open("rb") as parquet:
        assert cli("normalize", "-", stdin=parquet).stdout == expected
    assert rd.read_counts(tmp_path / "counts.parquet").table.equals(EXPECTED)


def test_a_workbook_with_notes_counts_and_samples(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "study.xlsx"
    book.active.append(["Counted in May"])
    counts, samples = book.create_sheet("raw"), book.create_sheet("design")
    march = datetime.date(2024, 3, 1)
    rows = [["Title"], [], ["Symbol", "Length", 101, 102], [march, 900, 1, 2], [march, 80, 3, 4]]
    for row in [*rows, ["TP53", 70, 5, 6]]:
        counts.append(row)
    for row in [["sample", "condition"], [102, "b"], [101, "a"]]:
        samples.append(row)
    book.save(path)
    found = rd.read_counts(path, path, sum_duplicates=True)
    assert found.table.columns == ["gene_id", "Length", "102", "101"]
    assert found.table.rows()[1:] == [("2024-03-01", 80, 4, 3), ("TP53", 70, 6, 5)]
    assert noted(found, "into dates: '2024-03-01'")
    book.copy_worksheet(counts)
    book.save(path)
    with pytest.raises(rd.InputError, match=r"study\.xlsx#raw"):
        rd.read_counts(path)
    assert rd.read_counts(f"{path}#raw").table.equals(found.table[:, [0, 1, 3, 2]])


def test_a_workbook_tells_numbers_from_doubtful_text(tmp_path):
    def read(cell):
        book = openpyxl.Workbook()
        for row in [["gene", "A"], ["g1", cell], ["g2", 5]]:
            book.active.append(row)
        book.save(tmp_path / "counts.xlsx")
        return rd.read_counts(tmp_path / "counts.xlsx").table["A"][0]

    assert read(1.138) == 1.138
    with pytest.raises(rd.InputError, match="decimal="):
        read("1.138")


@pytest.mark.parametrize(
    "columns",
    [
        ["X1a", "KO.1", "KO.10"],
        ["bam/1a.sorted.bam", "bam/KO-1.sorted.bam", "bam/KO-10.sorted.bam"],
        ["1a/Aligned.out.bam", "KO-1/Aligned.out.bam", "KO-10/Aligned.out.bam"],
        ["1a_S1_L001.bam", "KO-1_S2_L001.bam", "KO-10_S3_L001.bam"],
    ],
)
def test_names_match_as_programs_respell_them(columns):
    counts = EXPECTED.rename(dict(zip("ABC", columns, strict=True)))
    found = rd.read_counts(counts, {"sample": ["KO-10", " 1a", "KO-1"]})
    assert found.table.columns == ["gene_id", "KO-10", "1a", "KO-1"]
    assert found.table.row(0) == ("g1", 1234, 10, 0)
    assert noted(found, "was matched to")


@pytest.mark.parametrize(
    ("wanted", "offered"),
    [("CD4+", ["CD4-", "x"]), ("KO-1", ["KO.1", "KO_1"]), ("KO1", ["KO1_old", "KO10.bam"])],
)
def test_doubtful_names_are_listed_from_both_sides(wanted, offered):
    counts = EXPECTED.rename(dict(zip("AB", offered, strict=True)))
    with pytest.raises(rd.InputError) as raised:
        rd.read_counts(counts, {"sample": [wanted, "C"]})
    assert all(f"'{name}'" in str(raised.value) for name in [wanted, *offered])


def test_samples_in_rows(save):
    found = rd.read_counts(save("id,g1,g2,nan\nC,1234,1e5,9\nA,10,2.5,0\nB,0,7,3\n"), SHEET)
    assert found.table.equals(EXPECTED)
    assert noted(found, "samples in rows")


def test_annotation_is_never_a_sample():
    annotated = EXPECTED.with_columns(gene_name=pl.lit("x"), Length=900, Start=1, entrez_id=7)
    found = rd.read_counts(annotated)
    assert found.samples["sample"].to_list() == ["A", "B", "C"]
    assert found.table.row(0)[:5] == ("g1", "x", 900, 1, "7")


@pytest.fixture(scope="module")
def study():
    return rd.simulate(genes=2000, replicates=3)


def run(counts, samples, **options):
    return rd.compare(counts, samples, condition="condition", reference="control", **options)


def test_the_sheet_joins_by_name_and_names_what_it_leaves_out(study):
    expected = run(study.counts, study.samples).table["pvalue"]
    result = run(study.counts.with_columns(spare=-1), study.samples.reverse())
    assert result.summary["samples"]["left_out"] == ["spare"]
    np.testing.assert_allclose(result.table["pvalue"], expected, rtol=1e-4)


def test_lanes_only_need_to_agree_on_what_is_used(study):
    lanes = pl.concat([study.samples, study.samples[:1]]).with_row_index("lane")
    assert run(study.counts, lanes).table.equals(run(study.counts, study.samples).table)
    with pytest.raises(rd.InputError, match="disagree in column 'lane'"):
        run(study.counts, lanes, covariates=["lane"])


def test_a_sheet_below_details_of_its_own_width(save):
    sheet = save("Project,Mice\nDate,Monday\n\nsample,diet\nB,fat\nA,lean\n", "sheet.csv")
    assert rd.read_counts(EXPECTED, sheet).samples.rows() == [("B", "fat"), ("A", "lean")]


def test_counts_taken_for_ids_are_pointed_out():
    assert noted(rd.read_counts(EXPECTED.drop("gene_id")), "column 'A' were taken as gene ids")


def test_a_sheet_from_write_table(save):
    for names in ["ABC", "123"]:
        rows = [f'"{name}" "{sample}" "x"\n' for name, sample in zip(names, "ABC", strict=True)]
        sheet = save("".join(['"sample" "group"\n', *rows]), "sheet.txt")
        assert rd.read_counts(EXPECTED, sheet).samples.row(2) == ("C", "x")


def test_technical_replicates_are_summed():
    sheet = {"sample": ["A", "B", "C"], "mouse": ["m2", "m1", "m2"]}
    table = rd.read_counts(EXPECTED, sheet, sum_by="mouse").table
    assert table.columns == ["gene_id", "m2", "m1"]
    assert table.row(0) == ("g1", 1244, 0)


def test_cells_of_the_sheet(study):
    def with_dose(cells):
        sheet = study.samples.with_columns(dose=pl.Series(cells))
        return run(study.counts, sheet, covariates=["dose"]).table

    points = ["0.5", "1.25", "2", "3.5", "1", "7"]
    assert with_dose([cell.replace(".", ",") for cell in points]).equals(with_dose(points))
    with pytest.raises(rd.InputError, match="'dose' of the sample sheet is 'NA' for"):
        with_dose([*points[:5], "NA"])
    assert with_dose(["NA", "EU", "EU"] * 2).equals(with_dose(["US", "EU", "EU"] * 2))
    with pytest.raises(rd.InputError, match="both 'EU' and 'eu'"):
        with_dose(["US", "EU", "eu"] * 2)


def rescaled(study, how):
    counts = study.counts.drop("gene_id").to_numpy().astype(float)
    rng = np.random.default_rng(2)
    counts[:100] = 0
    lengths = rng.lognormal(7.5, 0.7, (len(counts), 1))
    millions = counts.sum(axis=0) / 1e6
    values = {
        "cpm": counts / millions,
        "tpm": counts / lengths / (counts / lengths).sum(axis=0) * 1e6,
        "fpkm": counts / lengths * 1e3 / 30,
        "log": np.log2(counts + 1),
        "size factors": counts / rng.uniform(0.7, 1.4, 6),
        "length-scaled": counts * rng.lognormal(0, 0.1, counts.shape),
        "shared reads": counts + rng.binomial(1, 0.6, counts.shape) / 2,
        "huge": counts * 2.0**33,
    }[how]
    return values.round(4), {"genes": study.counts["gene_id"], "sample_names": "abcdef"}


@pytest.mark.parametrize("how", ["cpm", "tpm", "fpkm", "log", "size factors"])
def test_normalised_values_are_refused(study, how):
    values, names = rescaled(study, how)
    with pytest.raises(rd.InputError, match=r"does not hold raw counts: .* assume_counts=True"):
        rd.read_counts(values, **names)
    assert rd.read_counts(values, assume_counts=True, **names).table.height == len(values)


@pytest.mark.parametrize("name", ["arabidopsis", "marioni", "tcga_kirc_mirna", "airway"])
def test_fpkm_of_shallow_and_deep_libraries_are_refused(shared, name):
    table = rd.read_counts(shared / "data" / name / "counts.tsv.gz").table
    lengths = np.random.default_rng(1).lognormal(7.7, 0.8, table.height)
    counts = pl.selectors.numeric().as_expr()
    with pytest.raises(rd.InputError, match="FPKM and TPM"):
        rd.read_counts(table.with_columns((counts / counts.sum() / lengths * 1e9).round(3)))


@pytest.mark.parametrize("how", ["length-scaled", "shared reads", "huge"])
def test_estimated_and_large_counts_are_accepted(study, how):
    values, names = rescaled(study, how)
    assert (rd.read_counts(values, **names).table.drop("gene_id").to_numpy() == values).all()


@pytest.mark.parametrize(
    ("start", "piece", "times", "limit"),
    [
        (b"", b"x" * 10**6, 100, "bytes in one line"),
        (b"", b"a\t" * 10**6 + b"\n", 1, "columns"),
        (b"gene\tA\ng\t1\n", b"\n" * 10**6, 100, "rows"),
        (
            "\t".join(f"s{column}" for column in range(5001)).encode() + b"\n",
            (b"g" + b"\t0" * 5000 + b"\n") * 1000,
            200,
            "cells",
        ),
    ],
    ids=["line", "columns", "rows", "cells"],
)
def test_packed_input_past_a_limit_is_refused(save, start, piece, times, limit):
    packed = save(gzip.compress(start) + gzip.compress(piece) * times)
    with pytest.raises(rd.InputError, match=rf"over the limit of \d+ {limit}"):
        rd.read_counts(packed)
