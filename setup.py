"""Builds the kernels, and stamps a distribution with the commit that it was built from."""

import os
import subprocess
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

C = Path("ligase/_fast/c")
KERNELS = {
    "blocks": [],
    "codons": [],
    "columns": [],
    "digests": ["digests"],
    "floats": [],
    "htslib": [],
    "lifting": [],
    "records": ["bam", "batch", "bcf", "fasta", "fastq", "intervals", "lanes", "sam", "survey", "vcf"],
    "rows": [],
}


def stamp(root):
    """Outside a checkout there is no commit to ask for, and an sdist already carries its stamp."""
    if Path(".git").exists():
        command = ["git", "describe", "--tags", "--always", "--long", "--dirty"]
        described = subprocess.run(command, capture_output=True, text=True).stdout.strip()
        Path(root, "ligase/_build.py").write_text(f"DESCRIBE = {described!r}\n")


class StampedBuild(build_py):
    def run(self):
        super().run()
        if not self.editable_mode:
            stamp(self.build_lib)


class StampedSdist(sdist):
    def make_release_tree(self, base_dir, files):
        super().make_release_tree(base_dir, files)
        stamp(base_dir)


extensions = [
    Extension(
        f"ligase._fast.{name}",
        [f"ligase/_fast/{name}.pyx", *(f"{C / source}.c" for source in sources)],
        depends=sorted(str(path) for path in C.iterdir() if path.suffix != ".c"),
        include_dirs=["ligase/_fast"],
        extra_compile_args=os.environ.get("LIGASE_OPTIMISE", "-O3 -g0").split(),
    )
    for name, sources in KERNELS.items()
]

setup(
    ext_modules=cythonize(extensions, build_dir="build", compiler_directives={"language_level": 3}),
    cmdclass={"build_py": StampedBuild, "sdist": StampedSdist},
)
