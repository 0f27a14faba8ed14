"""Loading lists and graphs: the header, the column, the namespace and the sources."""

import json

import pytest

import ligase as lg
from ligase.formats import table
from ligase.kinds import scans
from tests.check.files import notes, project, taking, text  # noqa: F401

NAMESPACE = "identifier_namespace"
ENSG = "ENSG00000141510"


def listed(*lines, **options):
    return lg.entity_set(text("list.txt", "".join(f"{line}\n" for line in lines)), **options)


def graph(content, **options):
    return lg.knowledge_graph(text("graph.json", json.dumps(content)), **options)


@pytest.mark.parametrize(
    ("identifier", "namespace"),
    [
        (ENSG, "Ensembl gene"),
        (f"{ENSG}.18", "Ensembl gene (versioned)"),
        ("ENSMUST00000029303", "Ensembl transcript"),
        ("ENSP00000269305.4", "Ensembl protein (versioned)"),
        ("7157", "Entrez gene"),
        ("P04637", "UniProt accession"),
        ("A0A024R161", "UniProt accession"),
        ("NM_000546", "RefSeq"),
        ("NM_000546.6", "RefSeq (versioned)"),
        ("HGNC:11998", "HGNC ID"),
        ("CHEMBL4096", "ChEMBL"),
    ],
)
def test_a_marker_gives_the_namespace_and_blanks_do_not_count(identifier, namespace):
    assert lg.inspect(listed("id", "NA", identifier, identifier))[NAMESPACE].value == namespace


@pytest.mark.parametrize(
    ("identifiers", "reason"),
    [
        ([ENSG] * 500 + ["TP53"], f"it mixes namespaces: {ENSG} (Ensembl gene) and TP53 (no marker)"),
        (["TP53", "7157"], "it mixes namespaces: TP53 (no marker) and 7157 (Entrez gene)"),
        ([ENSG, f"{ENSG}.2"], "it mixes namespaces"),
        ([], "it names nothing"),
        ([ENSG, "1007_s_at"], "'1007_s_at' is in no namespace"),
        (["DHFR-TS", "PPPK-DHPS"], "carry no marker"),
        (["P2RY12", "TP53"], "TP53 and the like carry no marker"),
        (["TP53", "2-Sep"], "Export the column again"),
    ],
    ids=["one stray", "mixed", "versions", "empty", "unrecognised", "symbols", "like an accession", "date"],
)
def test_no_namespace_is_guessed_and_the_reason_is_given(identifiers, reason):
    value, why = lg.inspect(listed("id", *identifiers))[NAMESPACE]
    assert (value, reason in why) == (None, True)


def test_numbers_under_another_databases_heading_are_not_entrez():
    assert lg.inspect(listed("HGNC ID", "25944"))[NAMESPACE].value is None


@pytest.mark.parametrize("declared", ["our panel", "HGNC symbol"])
def test_a_declared_namespace_is_accepted_unchecked(declared):
    genes = listed(ENSG, identifier_namespace=declared)
    assert lg.inspect(genes)[NAMESPACE] == (declared, "declared")
    assert ["looks like Ensembl gene" in note for note in notes(taking(lg.AnyOrder)(genes))] == [True] * (
        declared != "our panel"
    )


@pytest.mark.parametrize(
    "lines",
    [
        ["TP53", "BRCA1"],
        ["KRAS", "EGFR"],
        ["Nfkbia", "Trp53"],
        ["Gapdh"],
        ["TP53", ENSG, ENSG],
        ["TP53", "7157", "672"],
        ["1-Mar", "TP53"],
        ["gene1", "gene2"],
        ["gene:YLR", "gene:YGR"],
        ["ID1", "ID2"],
        ["KRAS\tNA", "EGFR\t2.5"],
        ["KRAS\t#DIV/0!", "EGFR\t2.5"],
        ["TP53\ttumor protein", "MYC\tbHLH transcription factor"],
    ],
    ids=str,
)
def test_a_list_with_no_header_keeps_its_first_gene(lines):
    assert listed(*lines).identifiers() == [line.split("\t")[0] for line in lines]


@pytest.mark.parametrize("heading", ["gene", "SYMBOL", "Gene name", "x", "V1", "GeneID", "Upregulated", "my hits"])
def test_a_heading_is_not_a_gene(heading):
    genes = listed(heading, "TP53", "KRAS")
    assert (genes.column, genes.identifiers()) == (heading, ["TP53", "KRAS"])


def test_the_user_can_settle_the_header():
    assert (
        listed("UP", "TP53", header=True).identifiers() == listed("UP", "TP53", column="UP").identifiers() == ["TP53"]
    )
    assert listed("gene", "TP53", header=False).identifiers() == ["gene", "TP53"]


@pytest.mark.parametrize(
    "lines",
    [
        ['"","x"', '"1","TP53"', '"2","KRAS"'],
        [",gene", "0,TP53", "1,KRAS"],
        ["id,symbol", "1,TP53", "2,KRAS"],
        ["1\tTP53", "2\tKRAS"],
        ["logFC\tFDR", "TP53\t1.5\t0.1", "KRAS\t2\t0.2"],
        ["chr\tstart\tgene", "chr1\t5\tTP53", "chr1\t9\tKRAS"],
        ["Details\tStatistics", "Symbol\tlogFC", "TP53\t1.5", "KRAS\t2"],
    ],
    ids=["R's vector", "pandas", "numbered", "ranks", "R's row names", "places", "two rows of headings"],
)
def test_the_one_column_of_identifiers_is_found(lines):
    assert listed(*lines).identifiers() == ["TP53", "KRAS"]


def test_two_columns_of_identifiers_need_a_choice():
    lines = "ensembl_id,padj,symbol", f"{ENSG},0.1,TP53"
    with pytest.raises(lg.InputError, match=rf"which column.*'ensembl_id' \({ENSG}\), 'symbol' \(TP53\).*column="):
        listed(*lines)
    assert listed(*lines, column="SYMBOL").column == listed(*lines, identifier_namespace="HGNC symbol").column
    assert listed(*lines, column="symbol").path.read_text() == f"ensembl_id\tpadj\tsymbol\n{ENSG}\t0.1\tTP53\n"


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([], {}, "it is empty"),
        (["TP53, KRAS, EGFR"], {}, "one row of 3 cells"),
        (["gene,score", "TP53,1"], {"column": "genes"}, "Did you mean `gene`"),
        (["gene,gene", "TP53,KRAS"], {"column": "gene"}, "2 columns headed 'gene'"),
        (["gene"], {"column": 0}, "column= takes a heading"),
        (["gene"], {"subject": " "}, "subject= takes a name"),
    ],
)
def test_what_cannot_be_a_list_is_refused_with_the_cause(lines, options, message):
    with pytest.raises(lg.LigaseError, match=message):
        listed(*lines, **options)


def test_what_a_spreadsheet_ate_is_named_and_left_as_it_is():
    rows = "TP53,25081,2024-01-01", "1-Mar,1.01E+08,2024-01-02", "12-Sep,42615,2024-01-03"
    genes = listed("gene,entrez,date", *rows, column="gene")
    dates, numbers = notes(taking(lg.AnyOrder)(genes))
    assert ("1-Mar, 12-Sep (2 in all)" in dates, "Re-export" in dates, "1.01E+08 (1 in all)" in numbers) == (True,) * 3
    assert genes.identifiers() == ["TP53", "1-Mar", "12-Sep"]


@pytest.mark.parametrize("date", ["2-Sep", "Sep-02", "02. Mrz", "2024-09-02", "9/2/2024", "2-Sep-24"])
def test_a_date_is_known_in_each_form_that_spreadsheets_write(date):
    assert [note.code for note in listed("gene", "TP53", date).notes] == ["spreadsheet-damage"]


def test_a_run_tells_of_damage_once():
    (note,) = lg.Pipeline(taking(lg.AnyOrder)(listed("gene", "TP53", "2-Sep"))).run().notes
    assert "2-Sep (1 in all)" in note


def test_damage_is_noted_in_whichever_column_is_chosen():
    lines = "gene,partner", "A,TP53", "B,2-Sep"
    assert (len(listed(*lines).notes), len(listed(*lines, column="partner").notes)) == (0, 1)


def test_a_dates_serial_number_and_the_symbols_themselves_are_left_alone():
    assert listed("gene", "42615", "SEPT2", "MARCH1", "DEC1", "2310009E13").notes == ()


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        (["p,entrez", "1.0,7157.0", "2.0,", "3.0,100287102.0"], {}),
        (["p,ours", "1.0,7157.0", "2.0,NA", "3.0,100287102"], {"column": "ours"}),
        (["p,entrez", '1.0,"7,157"', "2.0,", '3.0,"100,287,102"'], {}),
    ],
)
def test_whole_numbers_are_identifiers_however_pandas_or_a_spreadsheet_wrote_them(lines, options):
    genes = listed(*lines, **options)
    assert genes.identifiers() == ["7157", "100287102"]
    assert [row["p"] for row in genes.rows()] == ["1.0", "2.0", "3.0"]


def test_a_name_that_ends_as_a_float_does_is_left_alone():
    assert listed("id", "7157.0", "AC0123.0").identifiers() == ["7157.0", "AC0123.0"]


@pytest.mark.parametrize(
    ("lines", "declared", "doubt"),
    [
        (["7157", "672", "Total"], "Entrez gene", "Total"),
        (["TP53"], "Entrez gene", "TP53"),
        ([ENSG, f"{ENSG}.4"], "Ensembl gene", f"{ENSG}.4"),
        (["YAL001C", "tP(UGG)A"], "Ensembl gene", None),
        (["hgnc_id", "11998"], "HGNC ID", None),
        (["TP53", "7SK"], "HGNC symbol", None),
    ],
)
def test_an_identifier_that_cannot_be_of_the_declared_namespace_is_noted(lines, declared, doubt):
    said = notes(taking(lg.AnyOrder)(listed(*lines, identifier_namespace=declared)))
    assert [str(doubt) in note and "declaration stands" in note for note in said] == [True] * bool(doubt)


def test_blank_and_repeated_identifiers_are_noted():
    blank, repeated = notes(taking(lg.AnyOrder)(listed("gene\tp", "A\t1", "NA\t2", "\t3", "NA\t4", "A\t5", "B\t6")))
    assert ("has 3 rows with no identifier" in blank, "repeats A (1 in all)" in repeated) == (True, True)


def test_a_set_and_a_ranking_have_the_same_dimensions():
    path, stated = text("a.tsv", f"{ENSG}\n"), {"organism": "human", "subject": "asthma", "release": "Ensembl 110"}
    one, other = (lg.inspect(load(path, **stated)).dimensions for load in (lg.entity_set, lg.ranked_list))
    assert one == other
    assert [*one] == ["column", "organism", NAMESPACE, "subject", "release"]


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.tsv", f"id\tscore\n{ENSG}\t1\n", "EntitySet"),
        ("a.txt", "TP53\n", "EntitySet"),
        ("a.txt", "It ran for an hour\nand then it stopped\n", "File"),
        ("a.csv", 'a,b\n"c,d\n1,2\n3,4\n', "Table"),
        ("a.json", '{"nodes": [], "edges": []}', "KnowledgeGraph"),
        ("a.json", "[1]", "Json"),
    ],
)
def test_inspect_reads_a_table_as_a_set_where_it_can(name, content, kind):
    assert lg.inspect(text(name, content)).kind == kind


def test_inspect_asks_which_column_and_takes_the_answer():
    path = text("a.csv", f"symbol,ensembl\nTP53,{ENSG}\n")
    assert "which column" in lg.inspect(path)["column"].basis
    assert lg.inspect(path, column="ensembl")[NAMESPACE].value == "Ensembl gene"


REAL = {
    "de-results/fgsea/GDS289.tsv": ("Symbol", 1000, None),
    "de-results/pydeseq2/multi_factor/r_test_res.csv": ("", 10, None),
    "de-results/pydeseq2/multi_factor/r_test_res_outliers.csv": ("", 10, None),
    "de-results/pydeseq2/single_factor/r_test_res.csv": ("", 10, None),
    "de-results/pydeseq2/wide/r_test_res.csv": ("", 50, None),
    "gene-lists/fgsea/naive.vs.th1.rnk": ("ID", 12000, "Entrez gene"),
    "gene-lists/gffutils/Saccharomyces_cerevisiae.R64-1-1.83.5000_gene_ids.txt": ("id", 5000, None),
    "gene-lists/gffutils/gencode.vM8.5000_gene_ids.txt": ("id", 5000, "Ensembl gene (versioned)"),
    "gene-lists/gffutils/gencode.vM8.5000_transcript_ids.txt": ("id", 5000, "Ensembl transcript (versioned)"),
    "gene-lists/gseapy/gsea_data.gsea_data.rnk": ("id", 694, None),
}
REAL_WITH_A_CHOICE = {
    "de-results/compbiocore/deseq2_results.csv": ("ensembl_id", 300, "Ensembl gene"),
    "de-results/tools-iuc/edgeR_Mut-WT_anno.tsv": ("EntrezID", 6, "Entrez gene"),
    "id-mapping/scout/ensembl_genes_38_reduced.txt": ("Gene stable ID", 266, "Ensembl gene"),
    "id-mapping/scout/ensembl_transcripts_37_reduced.txt": ("Transcript stable ID", 2546, "Ensembl transcript"),
    "id-mapping/scout/hgnc_reduced_set.txt": ("hgnc_id", 266, "HGNC ID"),
    "id-mapping/scout/mim2gene_reduced.txt": ("Entrez Gene ID (NCBI)", 260, "Entrez gene"),
}


@pytest.mark.parametrize("name", REAL | REAL_WITH_A_CHOICE)
def test_real_tables_load_or_ask_which_column(data, name):
    path, expected = data / "formats/tables" / name, (REAL | REAL_WITH_A_CHOICE)[name]
    if name in REAL_WITH_A_CHOICE:
        with pytest.raises(lg.InputError, match="which column"):
            lg.entity_set(path)
    genes = lg.entity_set(path, column=None if name in REAL else expected[0])
    assert (genes.column, len([*genes.rows()]), lg.inspect(genes)[NAMESPACE].value) == expected


def test_a_graphs_sources_are_gathered_from_its_nodes_its_edges_and_its_top():
    content = {"sources": ["top"], "nodes": [{"sources": ["A", "a"]}], "links": [{"sources": ["edge"]}]}
    assert lg.inspect(graph(content))["source_set"].value == "A, a, edge, top"
    assert lg.inspect(graph(content, source_set=["mine"]))["source_set"] == ("mine", "declared")


def test_a_graph_that_names_no_source_has_an_unknown_set_and_an_empty_one_cannot_be_declared():
    content = {"sources": [], "nodes": [{"id": "a"}], "edges": []}
    assert lg.inspect(graph(content))["source_set"] == (None, "it names no source")
    with pytest.raises(lg.UsageError, match="source_set= takes a name, or a list of at least one"):
        graph(content, source_set=[])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[]", "not a JSON object"),
        ('{"nodes": []}', "no list of `edges`"),
        ('{"nodes": [], "edges": [{}, {"sources": "x"}]}', r"edges\[1\]: `sources` is not a list"),
        ('{"nodes": [], "edges": [], "edges": []}', "the key 'edges' twice"),
        ('{"nodes": [', "line 1 column 12"),
        ("[" * 100_000, "not a graph in JSON"),
    ],
    ids=range(6),
)
def test_what_is_not_a_graph_is_refused_with_the_place(content, message):
    with pytest.raises(lg.InputError, match=rf"graph\.json.*{message}"):
        lg.knowledge_graph(text("graph.json", content))


@pytest.mark.parametrize("load", [lg.knowledge_graph, lg.entity_set, lg.molecule_set, lg.table, table.contents])
def test_a_file_past_its_limit_is_refused_by_its_size_and_is_not_hashed(load):
    size, hashed = 1 if load is lg.knowledge_graph else 4, scans.counts["hashed"]
    with open("large", "wb") as file:
        file.truncate((size << 30) + 1)
    with pytest.raises(lg.InputError, match=f"^large is over the limit of {size} GiB"):
        load("large")
    assert scans.counts["hashed"] == hashed
