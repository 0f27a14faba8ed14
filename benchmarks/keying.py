"""What a key costs for each node, once its step has been surveyed. No file is read."""

import tempfile
from pathlib import Path

import ligase as lg
from ligase.formats.facts import Encoding, Facts, Scan
from ligase.run.keys import Given, Preparer

NODES = 3000


@lg.step
def fixed(aln: lg.Alignment, lines: int = 5) -> lg.File:
    return lg.sh("head -n {lines} {aln} | wc -c > {out}")


@lg.step
def labelled(aln: lg.Alignment) -> lg.File:
    return lg.sh(r"printf 'ID:%s\n' '{aln.sample}' | cat - {aln} > {out}")


@lg.step
def formatted(aln: lg.Alignment) -> lg.File:
    """Each node has a template of its own, which must be parsed."""
    return lg.sh(f"echo {aln.sample} | cat - {{aln}} > {{out}}")


@lg.step
def python(aln: lg.Alignment) -> lg.File:
    return lg.write(lambda out: out.touch())


class Memory(dict):
    recall = dict.get
    remember = dict.__setitem__


class Keys:
    params = ("fixed", "labelled", "formatted", "python")
    param_names = ("step",)

    def setup(self, step):
        self.folder = tempfile.TemporaryDirectory()
        encoding = Encoding("bam", "bgzf", "Alignment", ".bam")
        self.calls = []
        for number in range(NODES):
            sample, digest = f"s{number}", f"{number:064x}"
            scan = Scan("Alignment", (encoding,), (digest,), "canonical", digest, digest, 1, (), Facts())
            node = lg.handle(globals()[step](lg.Alignment((Path(sample),), sample))).node
            assert node.recipe
            self.calls.append((node, {"aln": Given((scan,), ".bam", sample)}))

    def teardown(self, step):
        self.folder.cleanup()

    def time_3000_nodes(self, step):
        project = Path(self.folder.name)
        preparer = Preparer(project, project / ".ligase", Memory())
        for node, inputs in self.calls:
            preparer.prepare(node, inputs)
