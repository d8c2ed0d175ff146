"""The integrator's errors against ABTS and against the Cartesian model in scipy's DOP853."""

import numpy as np

import ground
from ground.physics.planet import epoch_s
from tests.conftest import SHARED
from tests.native.cartesian import Model
from tests.native.comparisons import AT_VENUS, KNOWN, allowed_km, fly, level, open_loop_error_km
from tests.native.turned import EXACT_DRIVE, ORBITS, SCRIPTS, Scripted, errors


def abts():
    theirs = np.genfromtxt(SHARED / "abts_orbits.csv", delimiter=",", names=True)
    ours = ground.propagate("reference", [row.tolist()[:5] for row in theirs])
    apoapsis_m = (
        1e3 * abs(ours["next_apoapsis_radius_km"] - theirs["next_apoapsis_radius_km"]).max()
    )
    rate, load = (
        abs(ours[n] / theirs[n] - 1).max() for n in ("peak_heat_rate_w_cm2", "heat_load_j_cm2")
    )
    print(
        f"ABTS, {len(theirs)} orbits, worst: apoapsis {apoapsis_m:.2f} m (goal 5), "
        f"peak heat rate {rate:.3%}, heat load {load:.3%} (goal 0.1%)"
    )


def single_orbits(name, count, scenario, apoapsis_km=(3700, 50_000), air_km=(3465, 3520)):
    """Most have periapsis in the air; the rest run from impact to vacuum."""
    (low_km, high_km), draw = apoapsis_km, np.random.default_rng(2027).uniform
    model, shares, heat, impacts, disputed = Model(scenario), [], [], 0, 0
    for case in range(count):
        periapsis_km = draw(*air_km) if case % 4 else draw(air_km[0] - 115, air_km[1] + 100)
        orbit = (
            low_km * (high_km / low_km) ** draw(),
            periapsis_km,
            draw(0, 179),
            draw(0, 360),
            draw(0, 360),
        )
        exact, flown = model.fly(orbit, epoch_s(scenario)), fly(scenario, orbit)
        if bool(flown["status"]) != (exact.status == "impact"):
            disputed += 1
        elif flown["status"]:
            impacts += 1
        else:
            shares.append(abs(flown["next"][0] - exact.next[0]) / allowed_km(orbit, exact))
            heat.append(abs(flown["peak_heat_rate_w_cm2"] / exact.heat_rate - 1))
    print(
        f"{name}, {count} orbits ({impacts} impacts, {disputed} with another status): error "
        f"over the 2 m or 2e-5 of the drop allowed: median {np.median(shares):.2f}, "
        f"worst {max(shares):.2f} (goal 1); peak heat rate at worst {max(heat):.3%}"
    )


def steered_passes():
    """Each script at a face-on peak of 1 W/cm², whatever share of the drag was planned."""
    for orbit in ORBITS:
        flown = Scripted(orbit, 1.0, EXACT_DRIVE)
        found = [errors(flown, script, planned) for script in SCRIPTS for planned in (0.35, 0.7, 1)]
        worst = {key: max(abs(each[key]) for each in found) for key in found[0]}
        print(
            f"steered, {orbit}, {len(found)} passes, worst: drag {worst['drag']:.2%} (goal 0.5%), "
            f"temperature {worst['temperature_k']:.2f} K (goal 1), drop {worst['drop']:.2%}, "
            f"its effect on the time {worst['time']:.2%}, periapsis "
            f"{1e3 * worst['periapsis_km']:.0f} m, apsides {worst['aop_deg']:.3f}°"
        )


def main():
    steered_passes()
    if SHARED.is_dir():
        abts()
    single_orbits("reference", 300, level("reference"))
    single_orbits("odyssey", 60, level("odyssey"))
    single_orbits("long orbits of Mars", 40, level("odyssey"), (50_000, 100_000))
    single_orbits("Venus", 60, level("odyssey", *AT_VENUS), (6500, 100_000), (6170, 6215))
    for name, seed in [("reference", 2027), ("reference", 2028), ("odyssey", 2027)]:
        error_km, passes = open_loop_error_km(name, seed, *KNOWN * (name == "odyssey"))
        print(f"{name}, seed {seed}, {passes} passes open loop: {error_km:+.3f} km (goal 1)")


if __name__ == "__main__":
    main()
