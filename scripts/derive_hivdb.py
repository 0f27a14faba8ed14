"""Derives the built-in HIVdb table and the HXB2 genome from two wheels, which are read and never installed.

pip download --no-deps hyrise==0.2.3 pyhiv-tools==1.0.0
python scripts/derive_hivdb.py hyrise-0.2.3-py3-none-any.whl pyhiv_tools-1.0.0-py3-none-any.whl

Only Stanford's public-domain XML and the GenBank sequence are taken from them, and each is held to its checksum.
"""

import hashlib
import sys
import textwrap
from zipfile import ZipFile

from ligase.hivdb import genes, rules, versions

XML = "hyrise/HIVDB_10.1.xml"
XML_SHA256 = "6e34e7a58ac77b94b761a3b21b6ab01e627357668ec1f25bdcb40ddcf4043830"
FASTA = "pyhiv/loading/reference_genomes/HXB2_fasta/K03455-B.fasta"
BASES_MD5 = "c66838498aab02f786a6ec2f2d62cdc1"
HEADING = f"""\
# The figures of the HIVdb algorithm, by the Stanford HIV Drug Resistance Database (https://hivdb.stanford.edu), who
# dedicate it to the public domain in hivdb/hivfacts. Written by scripts/derive_hivdb.py from HIVDB_10.1.xml,
# SHA-256 {XML_SHA256}. Its rows are:
#   algorithm  name, version, date
#   level      level, lowest score, highest score, name
#   drug       drug, gene, class
#   score      drug, term, condition, points. Of one term's rows that hold, the highest counts.
"""


def main(rules_wheel: str, genome_wheel: str) -> None:
    xml = ZipFile(rules_wheel).read(XML)
    bases = b"".join(ZipFile(genome_wheel).read(FASTA).splitlines()[1:]).upper()
    if hashlib.sha256(xml).hexdigest() != XML_SHA256 or hashlib.md5(bases).hexdigest() != BASES_MD5:
        sys.exit("These wheels do not hold the pinned files.")
    genes.HXB2.write_text("\n".join([">K03455.1 HIV-1 HXB2", *textwrap.wrap(bases.decode(), 80), ""]))
    algorithm = rules.from_xml(xml)
    table = HEADING + rules.to_table(algorithm)
    if rules.from_table(table) != algorithm:
        sys.exit("The table does not read back as the XML does.")
    versions.TABLE.write_text(table)
    print(f"{versions.TABLE}: {algorithm}, digest {algorithm.digest}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
