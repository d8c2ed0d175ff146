import numpy as np
import pytest

from flightsw.errors import InputError
from ground.physics.record import read_record


def record(tmp_path, header, *columns):
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    (tmp_path / "record.csv").write_text("\n".join([header, *rows]))
    return read_record(tmp_path / "record.csv")


@pytest.mark.parametrize(("count", "passes"), [(400, 12), (100, 51), (3, 1500)])
def test_detrending_keeps_the_variability_and_removes_altitude_and_season(tmp_path, count, passes):
    random, number = np.random.default_rng(0), np.arange(count * passes)
    series, weather = number // passes, random.normal(0, 0.3, len(number))
    altitude = 120 + 0.01 * (number % passes) + random.normal(0, 3, len(number))
    density = np.exp(weather - altitude / 7 + np.sin(number / 200) + series % 5)
    names = [f"dip {n}" for n in series]
    found = record(tmp_path, "series,altitude_km,density_kg_km3", names, altitude, density)
    assert [len(residuals) for residuals in found] == [passes] * count
    assert np.concatenate(found).std() == pytest.approx(0.3, rel=0.03)
    assert np.corrcoef(np.concatenate(found), weather)[0, 1] > np.sqrt(1 - 3 / passes) - 0.03


def test_units_and_a_constant_altitude_do_not_change_the_residuals(tmp_path):
    density = np.exp([0.1, -0.2, 0.2, -0.2, 0.1])  # no mean and no slope
    (plain,) = record(tmp_path, "orbit,density_kg_km3", range(5), density)
    (scaled,) = record(tmp_path, "Density (kg/m³),altitude_km", 1e-9 * density, [120] * 5)
    assert plain == pytest.approx(np.log(density) * np.sqrt(5 / 3))
    assert scaled == pytest.approx(plain)


@pytest.mark.parametrize(
    ("header", "density", "other", "cause"),
    [
        ("orbit", [1, 2, 3], [1, 2, 3], "series of 3 passes"),
        ("orbit", [1, 2, -999, 2, 1], range(5), "line 4.*above 0"),
        ("orbit", [1] * 9 + [1e30] + [1] * 60, range(70), "fill value"),
        ("altitude_km", [1] * 5, [1, 2, "", 4, 5], "line 4.*every row"),
        ("series", [1] * 5, [1, "", "", "", ""], "line 3.*every row"),
        ("alt", [1] * 5, range(5), "did you mean altitude_km"),
    ],
)
def test_a_mistake_is_named(tmp_path, header, density, other, cause):
    with pytest.raises(InputError, match=cause):
        record(tmp_path, f"density_kg_km3,{header}", density, other)


def test_the_maven_records_are_read(shared):
    dips = read_record(shared / "maven_deep_dips.csv")
    (whole,) = read_record(shared / "maven_periapses.csv")
    assert [len(dip) for dip in dips] == [35, 28, 38, 33, 20] and len(whole) == 2154
    assert all(0.1 < residuals.std() < 0.61 for residuals in [*dips, whole])
