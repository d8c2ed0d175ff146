"""What each member of the briefing, the sensors and the decision means, and what to do on an event.

The packet page, the XTCE dictionary and a hand-off's interface all take them from here."""

from flightsw.binding import EVENTS
from flightsw.ccsds import Field, Kind

# Longest first, as one suffix may end another.
_UNITS = {
    "_w_cm2": "W/cm^2",
    "_bytes": "B",
    "_mps2": "m/s^2",
    "_mps": "m/s",
    "_deg": "deg",
    "_km": "km",
    "_kg": "kg",
    "_us": "us",
    "_s": "s",
}
_ELEMENTS = {
    "apoapsis_radius_km": "from the planet's centre",
    "periapsis_radius_km": "from the planet's centre",
    "inclination_deg": "to the planet's equator",
    "raan_deg": "right ascension of the ascending node",
    "aop_deg": "argument of periapsis",
}
MEMBERS = {
    "ab_briefing": {
        "mass_kg": "with the propellant; 0.01 to 1e6",
        "propellant_kg": "for trim and exit burns; less than the mass",
        "target_radius_km": "the apoapsis radius to exit at; above the exit's periapsis",
        "tolerance_km": "either side of that; above 0, and up to 1,000",
        "corridor_floor_w_cm2": "the least heat rate worth a pass; above 0",
        "corridor_top_w_cm2": "the most to aim at; from the floor to the allowable",
        "density_scale": "the density first believed, over the on-board atmosphere's",
    },
    "ab_sensors": {
        "time_s": "now, by the spacecraft's clock",
        "apoapsis_time_s": "of the fix; before capture, of the hyperbola's periapsis",
        **{name: f"of the fix: {meaning}" for name, meaning in _ELEMENTS.items()},
        "apoapsis_radius_km": "of the fix; before capture a(1 + e), which is negative",
        "time_sigma_s": "what the fix claims for its time",
        "apoapsis_sigma_km": "for its apoapsis radius",
        "periapsis_sigma_km": "for its periapsis radius",
        "angle_sigma_deg": "for each of its angles",
        "propellant_kg": "left, by the gauge",
        "drag_delta_v_mps": "with no record: the speed that the last pass took, positive",
        "peak_deceleration_mps2": "with no record: its peak, positive",
        "delivered_delta_v_mps": "with no record: the last burn as felt, forward positive",
        "drag_sigma_mps": "with no record: of that drag; 0 if unknown",
        "peak_sigma_mps2": "with no record: of that peak; 0 if unknown",
        "highest_second_mps2": "with no record: the most in one second; 0 if unknown",
        "record_start_s": "when the record's first second began",
        "counter_s": "now, by a free-running counter that is never set; 0 if there is none, and "
        "after it has restarted, until a call is `decided`",
        "fix_kind": "`current` is of the coming apoapsis; `late` is of the last, before its burn; "
        "`imposed` is current, and taken unchecked",
        "burn_alarm": "1 if woken by a burn that was outside its tolerance",
        "burn_counts": "the accelerometer's, in 10 s over the last burn; forward positive",
        "record_seconds": "the length of the record of the last pass, up to 4,096; 0 for none",
    },
    "ab_decision": {
        "delta_v_mps": "the burn to make, along the velocity: positive raises periapsis; 0 is none",
        "proposed_delta_v_mps": "the first choice, before the guard",
        "burn_time_s": "when to burn",
        "burn_tolerance_mps": "wake at once if the burn is measured to be further off",
        "drag_start_s": "be in the drag attitude by then, and start the record",
        "periapsis_time_s": "as predicted",
        "drag_end_s": "end the record, and leave the drag attitude",
        "wake_time_s": "when to decide next; before the pass, if a climb is made in parts",
        "predicted_heat_rate_w_cm2": "the coming pass's peak, after the burn",
        "heat_limit_w_cm2": "the guard's ceiling on that",
        "predicted_apoapsis_km": "the radius after that pass",
        "loss_chance": "in that pass",
        "density_scale": "expected there, over the on-board atmosphere's",
        "density_sigma": "of its logarithm",
        "roughness": "the part of that which is new on each pass",
        "scale_height_km": "as estimated",
        **{
            f"believed_{name}": f"before the burn: {meaning}" for name, meaning in _ELEMENTS.items()
        },
        "timing_sigma_s": "of the time of periapsis",
        "apoapsis_sigma_km": "of the believed radius",
        "periapsis_sigma_km": "of the believed radius",
        "felt_burn_mps": "the last burn",
        "felt_drag_mps": "the last pass; 0 if the accelerometer failed",
        "felt_drag_sigma_mps": "of that",
        "felt_peak_mps2": "its peak; 0 if it was lost in the noise",
        "felt_peak_sigma_mps2": "of that",
        "felt_highest_mps2": "its highest second",
        "mode": "of the mission",
        "source": "who chose the burn",
        "reason": "why it is not the policy's first choice",
        "events": "bits from 0: " + ", ".join(EVENTS),
        "status": "`decided` for a new schedule; with any other, this is the schedule already in "
        "force, whose burn is not to be made twice",
    },
}
# The arguments of each ground command, and what it does.
COMMANDS = {
    "set_corridor": (("floor_w_cm2", "top_w_cm2"), "A new corridor, within the allowable."),
    "set_target": (
        ("radius_km", "tolerance_km"),
        "A new target, below the apoapsis. Aborts an exit.",
    ),
    "inhibit_burns": (("on",), "1 holds every burn but safe mode's, and 0 allows them."),
    "safe_mode": (
        ("on",),
        "1 climbs to the safe orbit and stays there. 0 walks in again; it also ends a stop for "
        "want of progress, and vouches for the clock.",
    ),
    "trust_policy": ((), "Lets the policy fly again after a handover."),
    "skip_burn": (
        (),
        "The next call is late, as after a reset. It makes no burn but one that safety needs.",
    ),
}
# What the flight code has done by itself, and what is left for the spacecraft or the ground.
RESPONSES = {
    "no_fix": ("A fix is overdue. It flies on.", "Send one."),
    "accelerometer_stuck": (
        "The reading repeated, or was malformed, and was set aside.",
        "Reset or swap the sensor, or safe mode follows.",
    ),
    "missed_burn": ("It allows for no burn having been made.", "Check the thrusters."),
    "density_surge": ("It widened its margin.", "Nothing; look for a storm."),
    "surrogate_disagrees": (
        "It followed the burns by theory alone.",
        "If it lasts, load a new model.",
    ),
    "handover": ("The corridor law flies from now on.", "Load a model, or send `trust_policy`."),
    "fix_rejected": (
        "The fix disagreed with the filter, and was set aside.",
        "Check it, and send another.",
    ),
    "fix_believed": (
        "Several fixes agreed, and replaced the filter's orbit.",
        "Look for the cause.",
    ),
    "bad_burn": ("It allows for the burn that was felt.", "Check the thrusters and the attitude."),
    "accelerometer_dead": (
        "It felt nothing, and flew on the prediction.",
        "Reset or swap the sensor, or safe mode follows.",
    ),
    "work_capped": (
        "The integrator's work ran out. It climbs to the safe orbit, unless it is exiting.",
        "Make the burn. If it recurs, send a fix or a higher `work_cap`.",
    ),
    "memory_mended": (
        "A damaged copy was restored from the other. The burn is as it would have been.",
        "Count it.",
    ),
    "memory_lost": (
        "Both copies of the state or of the configuration were damaged. It is in safe mode.",
        "Make the burn. Restore a checkpoint or reload the tables, and send a fix; "
        "then `safe_mode` 0. If `drag_end_s` is 0 it knows no orbit: "
        "use the spacecraft's own safing.",
    ),
    "model_damaged": (
        "The model failed its checksum, or is for another configuration. The corridor law flew.",
        "Load it again, or pass the built-in one.",
    ),
    "record_short": (
        "The accelerometer's record did not cover the pass, and was set aside.",
        "Check the recorder. If it recurs, safe mode follows.",
    ),
    "burn_unverified": (
        "No sensor confirmed the burn. It allows for one that was reversed or tripled.",
        "Check the accelerometer, and send a fix.",
    ),
    "clock_error": (
        "The clock disagreed with the counter, the schedule or the drag pulse. After a step it "
        "flies one orbit in safe mode.",
        "If the reason `clock` lasts, check the clock and send a fix; then `safe_mode` 0.",
    ),
    "propellant_leak": (
        "The gauge fell by more than the burns explain. It stops while the reserve is left.",
        "Isolate the leak.",
    ),
}


def unit_of(name: str) -> str:
    return next((unit for suffix, unit in _UNITS.items() if name.endswith(suffix)), "")


def meaning_of(field: Field, kind: Kind) -> str:
    return field.meaning or MEMBERS.get(kind.carries, {}).get(field.name, "")
