/* Steering the solar panels during a drag pass: one step a second, in single precision.
 *
 * The decision at apoapsis makes an `ab_pass_plan`. Each step reads that plan and one sample, and
 * commands the panels' angle to the flow: 90 degrees is face-on, and 0 is feathered. */
#ifndef AB_STEERING_H
#define AB_STEERING_H

#include <stdint.h>

#define AB_FACE_ON_DEG 90
#define AB_ANGLE_STEP_S 8    /* interval of the panel's angle in the record of a pass */
#define AB_RECORD_ANGLES 513 /* the most angles in one record */
#define AB_DRIVE_CHECK_DEG 2 /* how far the drive is turned, and turned back, before a decision */
#define AB_OVERTRAVEL_DEG 1  /* how far past 0 or 90 degrees a good reading of the angle may be */
#define AB_SETTLING_STEPS 5  /* good samples needed after a doubtful one, or after a reset */
#define AB_LONGEST_GAP_S 3   /* the longest interval between samples that is bridged */

/* Bits of `ab_panel_sample.valid`. */
#define AB_VALID_COUNT 1
#define AB_VALID_ANGLE 2
#define AB_VALID_TEMPERATURE 4

/* The newest readings. The count is the accelerometer's for the second that ends at `time_s`. */
typedef struct {
    double time_s; /* by the spacecraft's clock */
    float angle_deg, panel_k;
    int32_t count;
    int32_t valid; /* an AB_VALID_ bit for each reading that the hardware vouches for */
} ab_panel_sample;

/* Why the step commanded what it did. From AB_STEP_OUTSIDE on, it feathers the panels. */
typedef enum {
    AB_STEP_STEERING,
    AB_STEP_HOLDING,  /* the plan holds one angle, or the drag window has not begun */
    AB_STEP_REPEATED, /* the sample has the last one's time, so the last command stands */
    AB_STEP_OUTSIDE,  /* the time is after the drag window, or is not a number */
    AB_STEP_NO_PLAN,  /* there is no plan, or both copies of it are damaged */
    AB_STEP_GAP,      /* samples were missed or came out of order, or the processor was reset */
    AB_STEP_INVALID,  /* a reading is flagged, saturated or out of range */
    AB_STEP_DISAGREE, /* the count never changes, or the panel is hotter than it explains */
    AB_STEP_STUCK,    /* the drive does not follow its commands */
    AB_STEP_SETTLING  /* fewer than AB_SETTLING_STEPS good samples have come since one of those */
} ab_step;

typedef struct {
    float angle_deg;
    float heat_rate_w_cm2; /* estimated, for a face-on surface */
    int32_t status;        /* an ab_step */
} ab_panel_command;

/* All that a step needs to know. Times other than the first are measured from periapsis. */
typedef struct {
    double periapsis_time_s; /* by the spacecraft's clock; 0 if there is no plan */
    float first_s, last_s;   /* the drag window */
    float width_s, timing_sigma_s;
    float start_deg, rate_deg_s;         /* with a rate of 0, the starting angle is held */
    float panel_share, most_panel_share; /* of the face-on drag: assumed, and at most */
    float w_cm2_per_count, mps_per_count, bias_counts, noise_counts; /* noise is 1 sigma */
    float margin;      /* factor on the measured heat rate, for waves in density */
    float step_margin; /* a further factor for the temperature, for a step in density */
    float worst_w_cm2; /* the face-on peak that the panels must stand; the body stands no more */
    float hold_w_cm2, hold_k; /* the most heating, and the highest temperature, of the panel */
    /* The thermal node: dT/dt = k_per_j_cm2 q - radiance (T^4 - rest_k^4). */
    float k_per_j_cm2, radiance, rest_k;
    float rise_factor;           /* on the modelled temperature rise, for its uncertainty */
    float thermocouple_k;        /* 1 sigma; 0 if there is no thermocouple */
    float face_on_mps, stop_mps; /* predicted face-on drag; the drag to stop at, or 0 for none */
} ab_pass_plan;

/* The state of one pass. It is in no checkpoint: all zeros is a valid state at any time. */
typedef struct {
    double periapsis_time_s; /* of the plan that it belongs to */
    float last_s, command_deg;
    float bias_counts, bias_seconds;
    float heat_rate_w_cm2, model_k; /* face-on and filtered; the thermal node's temperature */
    float drag_mps, face_on_mps;    /* so far: as flown, and as if face-on */
    int32_t last_count;
    int32_t same_counts, repeats, lagging, settling; /* counts of consecutive samples */
} ab_steering_state;

/* Returns the sine of an angle from 0 to 90 degrees: the panel's heating / its face-on heating. */
float ab_exposure(float angle_deg);

/* Returns the drag at that angle / the face-on drag. */
float ab_drag_share(float panel_share, float angle_deg);

void ab_steer(const ab_pass_plan *plan, ab_steering_state *state, const ab_panel_sample *sample,
              ab_panel_command *command);

#endif
