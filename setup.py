import runpy
from pathlib import Path

from setuptools import find_namespace_packages, setup

FOLDERS = ["native*", "flightsw*", "ground*", "sil*"]

# An installed copy has no repository to ask for its commit, which each hand-off names.
provenance = runpy.run_path(str(Path("sil/handoff/provenance.py").resolve()))
provenance["STAMP"].write_text(provenance["commit"]() + "\n", "utf-8")

setup(
    cffi_modules=["native/build.py:builder"],
    py_modules=["aerobrake"],
    packages=[*find_namespace_packages(include=FOLDERS), "aerobrake-stubs"],
    package_dir={"aerobrake-stubs": "sil/api/stubs"},
)
