import gzip
import random
import struct

import pysam
import pytest

from ligase.dimensions.renaming import Renaming
from ligase.errors import InputError
from ligase.formats import lines, rename

HEADER = """\
##fileformat=VCFv4.2
##contig=<ID=1>
##INFO=<ID=AF,Number=.,Type=Float,Description="">
##INFO=<ID=DB,Number=0,Type=Flag,Description="">
##INFO=<ID=S,Number=1,Type=String,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">
##FORMAT=<ID=GP,Number=.,Type=Float,Description="">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb
"""


def as_bcf(source, path, mode="wb", edit=bool):
    with pysam.VariantFile(str(source)) as calls, pysam.VariantFile(str(path), mode, header=calls.header) as sink:
        for record in calls:
            edit(record)
            sink.write(record)
    return path


def records_of(path):
    data = gzip.decompress(path.read_bytes())
    return data[9 + int.from_bytes(data[5:9], "little") :]


def test_a_renamed_bcf_keeps_every_bit_of_its_floats(write, tmp_path):
    dice = random.Random(0)

    def floats(most):
        drawn = (repr(struct.unpack("f", dice.randbytes(4))[0]) for _ in range(dice.randint(1, most)))
        return ",".join(dice.choice([each, repr(dice.random()), "0.5", ".", "-inf", "-0"]) for each in drawn)

    rows = (
        f"1\t{at}\t.\tA\tC\t{floats(1)}\t.\tS=x=1.5,2;DB;AF={floats(20)}\tGT:GP:DP\t0/1:{floats(3)}:300\t.:{floats(3)}\n"
        for at in range(1, 500)
    )
    bcf = as_bcf(write((HEADER + "".join(rows)).encode()), tmp_path / "a.bcf")
    rename.variants(bcf, tmp_path / "renamed.vcf.gz", Renaming({"1": "chr1"}))
    assert records_of(as_bcf(tmp_path / "renamed.vcf.gz", tmp_path / "b.bcf")) == records_of(bcf)


@pytest.mark.parametrize("mode", ["wb", "wb0"])
def test_a_float_gains_only_the_digits_that_it_needs(write, tmp_path, mode):
    row = "1\t5\t.\tA\tC\t1234567\t.\tAF=0.1,0.12345678,1e-08\tGT:GP\t0/1:29.999998\t0/1:.,30"
    assert list(lines.read(as_bcf(write(f"{HEADER}{row}\n".encode()), tmp_path / "a.bcf", mode)))[-1] == row


@pytest.mark.parametrize(("value", "cause"), [("x;y=2", "holds ';'"), ("x\ny", "line break")])
def test_text_that_would_be_taken_for_another_field_is_refused(write, tmp_path, value, cause):
    source = write(f"{HEADER}1\t5\t.\tA\tC\t.\t.\tS=x;AF=0.1\tGT\t0\t1\n".encode())
    bcf = as_bcf(source, tmp_path / "a.bcf", edit=lambda record: record.info.update({"S": value}))
    with pytest.raises(InputError, match=f"in record 1, .*{cause}"):
        list(lines.read(bcf))
