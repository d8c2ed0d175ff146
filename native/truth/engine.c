/* Burns as the engines deliver them, and the propellant tank. */
#include "truth/parts.h"

enum { KEPLER_ITERATIONS = 8 };

/* Orbit insertion: a burn at the hyperbola's periapsis, then a two-body coast to apoapsis. */
void ab_capture(const ab_world *world, ab_case *truth, double commanded_mps) {
    ab_orbit *orbit = &truth->orbit;
    const double mu = world->planet->mu_km3_s2, radius_km = orbit->periapsis_radius_km;
    const double delivered_mps =
        commanded_mps *
        (1 + ab_normal(truth->key, 0, AB_CHANNEL_BURN_SHARE, world->errors.capture_share));
    const double speed =
        hypot(world->excess_speed_km_s, sqrt(2 * mu / radius_km)) + delivered_mps / 1e3;
    const double inverse_axis = 2 / radius_km - speed * speed / mu;
    truth->score.capture_delta_v_mps = fabs(delivered_mps);
    if (inverse_axis <= 0 || inverse_axis >= 1 / radius_km) {
        truth->score.outcome = inverse_axis <= 0 ? AB_OUTCOME_TOO_HIGH : AB_OUTCOME_TOO_LOW;
        return;
    }
    orbit->apoapsis_radius_km = 2 / inverse_axis - radius_km;
    truth->time_s += ab_period_s(world->planet, orbit) / 2;
}

/* Applies a burn `late_s` after apoapsis, in the direction that the velocity had at apoapsis. Sets
 * `truth->orbit` to the new ellipse, and `truth->time_s` to the time of its apoapsis. Below, the x
 * axis points to the old apoapsis, and anomalies are measured from apoapsis. */
static void burn_off_apoapsis(const ab_planet *planet, ab_case *truth, double late_s,
                              double delta_v_mps) {
    ab_orbit *orbit = &truth->orbit;
    const double mu = planet->mu_km3_s2;
    const double a = (orbit->apoapsis_radius_km + orbit->periapsis_radius_km) / 2;
    const double e = orbit->apoapsis_radius_km / a - 1, b = a * sqrt(1 - e * e);
    const double motion = sqrt(mu / a) / a, mean = remainder(motion * late_s, AB_TURN_RAD);
    double anomaly = mean / (1 + e), step = 1;
    for (int iteration = 0; iteration < KEPLER_ITERATIONS && fabs(step) > 1e-9; iteration++)
        anomaly -= step = (anomaly + e * sin(anomaly) - mean) / (1 + e * cos(anomaly));
    const double x = a * (cos(anomaly) + e), y = b * sin(anomaly), r = a * (1 + e * cos(anomaly));
    const double rate = motion * a / r;
    const double vx = -a * sin(anomaly) * rate, vy = b * cos(anomaly) * rate + delta_v_mps / 1e3;

    const double new_a = 1 / (2 / r - (vx * vx + vy * vy) / mu), h = x * vy - y * vx;
    if (!(new_a > 0 && h > 0)) { /* escape or impact: the burn's timing no longer matters */
        *orbit = ab_burn(planet, orbit, delta_v_mps);
        return;
    }
    const double e_cos = r / new_a - 1, e_sin = -(x * vx + y * vy) / sqrt(mu * new_a);
    const double new_e = hypot(e_cos, e_sin), new_mean = atan2(e_sin, e_cos) + e_sin;
    orbit->apoapsis_radius_km = new_a * (1 + new_e);
    orbit->periapsis_radius_km = new_a * (1 - new_e);
    orbit->aop_deg += atan2(y / r + vx * h / mu, x / r - vy * h / mu) / AB_RAD_PER_DEG;
    truth->time_s += mean / motion - new_mean * new_a * sqrt(new_a / mu);
}

/* Returns the factor on a burn: 1 normally, 0 if a fault skips it, 3 or -1 if one corrupts it. */
static double fault_factor(ab_case *truth) {
    ab_faults *faults = &truth->faults;
    if (faults->miss_next_burn) {
        faults->miss_next_burn = 0;
        return 0;
    }
    if (!faults->bad_burn)
        return 1;
    faults->bad_burn = 0;
    return ab_uniform(truth->key, truth->score.passes, AB_CHANNEL_BAD_BURN) < 0.5 ? 3 : -1;
}

/* Executes the burn and returns the delivered delta-v, which the propellant left may limit. */
double ab_fire(const ab_world *world, ab_case *truth, const ab_decision *decision) {
    const double commanded_mps =
        decision->delta_v_mps == 0 ? 0 : decision->delta_v_mps * fault_factor(truth);
    if (commanded_mps == 0) {
        if (truth->outside && decision->delta_v_mps != 0)
            truth->outside->burn(0); /* its accelerometer reads a missed burn too */
        return 0;
    }
    const int32_t pass = truth->score.passes + 1;
    const double isp_s = world->vehicle.isp_s;
    const double asked_mps =
        commanded_mps * (1 + ab_normal(ab_burn_key(truth), pass, AB_CHANNEL_BURN_SHARE,
                                       world->errors.burn_share)) +
        ab_normal(ab_burn_key(truth), pass, AB_CHANNEL_BURN_FIXED, world->errors.burn_mps);
    const double most_mps = ab_delta_v_mps(truth->mass_kg, truth->propellant_kg, isp_s);
    const double delivered_mps = ab_clamp(asked_mps, -most_mps, most_mps);
    const double used_kg =
        fmin(ab_propellant_kg(truth->mass_kg, asked_mps, isp_s), truth->propellant_kg);
    truth->mass_kg -= used_kg;
    truth->propellant_kg -= used_kg;
    truth->score.propellant_kg += used_kg;
    if (truth->outside)
        truth->outside->burn(delivered_mps);
    else if (ab_keeps_own_schedule(world))
        burn_off_apoapsis(world->planet, truth, decision->burn_time_s - truth->time_s,
                          delivered_mps);
    else
        truth->orbit = ab_burn(world->planet, &truth->orbit, delivered_mps);
    return delivered_mps;
}

void ab_leak(ab_case *truth, double seconds) {
    const double lost_kg = fmin(truth->faults.leak_kg_s * seconds, truth->propellant_kg);
    truth->mass_kg -= lost_kg;
    truth->propellant_kg -= lost_kg;
}

/* Reads the propellant gauge. Its error variance is half constant bias and half white noise. */
double ab_gauge_kg(const ab_world *world, const ab_case *truth) {
    const double sigma_kg = world->errors.gauge_share * world->briefing.propellant_kg / sqrt(2);
    return truth->propellant_kg + ab_normal(truth->key, 0, AB_CHANNEL_GAUGE_BIAS, sigma_kg) +
           ab_normal(ab_burn_key(truth), truth->score.passes, AB_CHANNEL_GAUGE_NOISE, sigma_kg);
}
