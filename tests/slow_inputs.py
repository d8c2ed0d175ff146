"""Search for the sensor inputs that maximise one decision's instruction count on a target."""

import math
from random import Random

from flightsw import packets
from flightsw.binding import EVENTS, ffi, lib
from ground.epoch import DAY_S
from ground.sim.world import World
from sil.bench.remote_executive import RemoteExecutive

NAMES = [field.name for field in packets.SENSORS.fields]
DECISION_NAMES = [field.name for field in packets.DECISION.fields]
TIMES = "time_s", "counter_s", "apoapsis_time_s"
EXTREMES = 0, -1, 1e-300, 1e300, -1e300, math.inf, math.nan


def later(sensors, seconds):
    """Shift all the times, including the counter, so that the clock check accepts the call."""
    return sensors | {name: sensors[name] + seconds for name in TIMES}


def changed(sensors, radius_km, random):
    scale = math.exp(random.gauss(0, 1))
    if random.random() < 0.1:
        return later(sensors, random.choice([-1e4, 1e4, 1e5]) * scale)
    name, value = random.choice(
        [
            ("periapsis_radius_km", radius_km + random.uniform(-40, 130)),
            ("periapsis_radius_km", sensors["periapsis_radius_km"] + random.gauss(0, 4)),
            ("apoapsis_radius_km", radius_km + 130 * 5000 ** random.random()),
            ("apoapsis_radius_km", radius_km + (sensors["apoapsis_radius_km"] - radius_km) * scale),
            (random.choice(["inclination_deg", "aop_deg"]), random.uniform(0, 180)),
            ("apoapsis_time_s", sensors["apoapsis_time_s"] + random.choice([-1e4, 1e5]) * scale),
            ("fix_kind", random.randrange(4)),
            ("record_seconds", random.choice([0, 1000, lib.AB_RECORD_SAMPLES])),
            (
                random.choice([f.name for f in packets.SENSORS.fields if f.code == "d"]),
                random.choice(EXTREMES),
            ),
        ]
    )
    return sensors | {name: value}


def search(setup, trials, seed=0):
    """Hill-climb on three consecutive wake-ups, sometimes in safe mode. Return each decision's
    instruction count, and the number of decisions that reached the work cap.

    Each wake-up's times are relative to the time that the previous decision requested. The third
    starts as an imposed fix a week late, which forces skipped orbits and a new descent
    prediction."""
    random, truth = Random(seed), World(setup.scenario).start(seed, 0)
    first = dict(
        zip(
            NAMES,
            packets.SENSORS_MEMORY.unpack_from(ffi.buffer(ffi.addressof(truth, "sensors"))),
            strict=True,
        )
    )
    briefing = packets.BRIEFING_MEMORY.unpack_from(ffi.buffer(ffi.addressof(truth, "briefing")))
    radius_km = setup.scenario.planet.equatorial_radius_km
    start_s, first = first["time_s"], later(first, -first["time_s"])
    last = later(first, 7 * DAY_S) | {"fix_kind": lib.AB_FIX_KIND_IMPOSED}
    flight, counts, capped = RemoteExecutive(setup), [], 0
    try:
        for trial in range(trials):
            if trial % 100 == 0:
                best, most, safe = [first, first, last], 0, random.random() < 0.3
            wakeups = [
                changed(each, radius_km, random) if random.random() < 0.7 else each for each in best
            ]
            flight.link.request(packets.START, briefing)
            flight.link.request(packets.COMMAND, (lib.AB_COMMAND_SAFE_MODE, safe, 0))
            decision = {"wake_time_s": start_s, "drag_start_s": 0}
            for number, sensors in enumerate(wakeups):
                if number == 2:  # add the cost of correcting the critical data
                    flight.link.request(packets.INJECT, [packets.INJECTIONS.index("state_upset")])
                timed = later(sensors, decision["wake_time_s"])
                values = list((timed | {"record_start_s": decision["drag_start_s"]}).values())
                record = random.randbytes(2 * sensors["record_seconds"])
                answer = flight.link.request(packets.SENSORS, values, record)[3]
                decision = dict(zip(DECISION_NAMES, answer, strict=True))
                counts.append(1e3 * decision["elapsed_us"])
                capped += decision["events"] >> EVENTS.index("work_capped") & 1
            if max(counts[-3:]) >= most:
                best, most = wakeups, max(counts[-3:])
    finally:
        flight.close()
    return counts, capped
