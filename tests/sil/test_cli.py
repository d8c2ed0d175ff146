from sil import __version__


def test_the_version_is_printed(aerobrake):
    done = aerobrake("--version")
    assert (done.returncode, done.stdout) == (0, f"aerobrake {__version__}\n")


def test_a_path_that_the_system_refuses_is_named(aerobrake, tmp_path):
    (tmp_path / "file").touch()
    done = aerobrake("train", "corridor", "--out", "file/model", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (2, "aerobrake: file/model: Not a directory\n")


def test_a_refused_training_leaves_no_folder(aerobrake, tmp_path):
    missing = "atmosphere.file=air.csv"
    done = aerobrake("train", "corridor", "--set", missing, "--out", "model", cwd=tmp_path)
    assert done.returncode == 2
    assert list(tmp_path.iterdir()) == []
