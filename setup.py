from setuptools import find_namespace_packages, setup

FOLDERS = ["native*", "flightsw*", "ground*", "sil*"]

setup(
    cffi_modules=["native/build.py:builder"],
    py_modules=["aerobrake"],
    packages=[*find_namespace_packages(include=FOLDERS), "aerobrake-stubs"],
    package_dir={"aerobrake-stubs": "sil/api/stubs"},
)
