"""Atmosphere tables by latitude, local time and season, made from a formula."""

import itertools
import math

HEADER = "altitude_km,latitude_deg,local_time_h,ls_deg,density_kg_m3"
HEIGHTS = range(80, 201, 20)
LATITUDES, HOURS, SEASONS = range(-90, 91, 30), range(0, 24, 3), range(0, 360, 45)


def log_offset(altitude_km, latitude_deg, local_time_h, ls_deg):
    """A winter pole, an afternoon bulge that grows with height, and a perihelion season."""
    winter = 0.4 * latitude_deg / 90 * math.sin(math.radians(ls_deg))
    bulge = (altitude_km - 70) / 150 * math.cos(math.tau * (local_time_h - 15) / 24)
    season = 0.5 * math.cos(math.radians(ls_deg - 251))
    return winter + bulge * math.cos(math.radians(latitude_deg)) + season


def rows(axes=(LATITUDES, HOURS, SEASONS), offset=log_offset, heights=HEIGHTS):
    return [
        (h, *place, 1e-7 * math.exp((100 - h) / 7 + offset(h, *place)))
        for place in itertools.product(*axes)
        for h in heights
    ]


def write(path, table, header=HEADER):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in table)]) + "\n")
    return path
