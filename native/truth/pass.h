/* A pass through air that has structure, second by second. */
#ifndef AB_PASS_H
#define AB_PASS_H

#include "flight/flight.h"
#include "truth/climate.h"

#define AB_PASS_WAVES 8

/* How one pass's air differs from the planet's smooth air. Heights and times count from those of
 * the lowest point, and distances are times at the airspeed there. */
typedef struct {
    double stretch;         /* of the scale height */
    double gradient_per_km; /* of ln(density), along the track */
    double wind_km_s;       /* from behind */
    double wave_amplitude;  /* of each, as a share of the density */
    double wavelength_km[AB_PASS_WAVES], wave_phase_rad[AB_PASS_WAVES];
    ab_latitude_profile latitudes; /* factors on the density, at each point's own latitude */
    const float *profile;          /* added to ln(density), at even steps of altitude; or NULL */
    int32_t profile_rows;
    double profile_step_km;
} ab_structure;

typedef struct {
    double start_s;    /* a whole second since J2000 */
    double drag_ratio; /* their drag over the smooth pass's */
    int32_t count;
    float drag_mps2[AB_RECORD_SAMPLES], heat_rate_w_cm2[AB_RECORD_SAMPLES]; /* at mid-second */
} ab_samples;

/* ab_propagate through the smooth air, then the true air sampled along that path. The pass gets
 * the samples' peaks and totals, and its orbit their drag. In the peak heat rate and deceleration,
 * waves count by their running mean over AB_SMOOTHING_S. */
void ab_sample_pass(const ab_planet *planet, const ab_drag *drag, const ab_structure *structure,
                    const ab_orbit *orbit, double time_s, ab_pass *pass, ab_samples *samples);

#endif
