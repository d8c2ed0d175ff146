/* A flat plate in free-molecular flow. */
#ifndef AB_PLATE_H
#define AB_PLATE_H

typedef struct {
    double drag, lift; /* the coefficients C_D and C_L */
    double heating;    /* proportional to the heat rate */
} ab_plate;

/* `speed_ratio` is airspeed / sqrt(2 R T). At an angle of 90 degrees the plate is face-on. */
ab_plate ab_plate_at(double speed_ratio, double angle_deg);

/* Returns a vehicle's drag and lift over its face-on drag, and its panels' heating over their
 * face-on heating. `face_on` is the plate at 90 degrees. Past 0 or 90 degrees it is mirrored. */
ab_plate ab_turned_loads(const ab_plate *face_on, double speed_ratio, double panel_share,
                         double angle_deg);

#endif
