/* Each random draw is a pure function of the case's key, the pass and a channel. So two guidance
 * laws meet the same atmosphere (common random numbers), and any case can be rerun by itself. */
#ifndef AB_RANDOM_H
#define AB_RANDOM_H

#include "flight/common.h"

typedef enum {
    AB_CHANNEL_WHITE,
    AB_CHANNEL_SLOW,
    AB_CHANNEL_WAVE,
    AB_CHANNEL_BURN_SHARE = AB_CHANNEL_WAVE + AB_WAVES,
    AB_CHANNEL_BURN_FIXED,
    AB_CHANNEL_DRAG,
    AB_CHANNEL_DECELERATION,
    AB_CHANNEL_APOAPSIS,
    AB_CHANNEL_PERIAPSIS,
    AB_CHANNEL_INCLINATION,
    AB_CHANNEL_RAAN,
    AB_CHANNEL_AOP,
    AB_CHANNEL_KNOWLEDGE,
    AB_CHANNEL_RANDOMISED,
    AB_CHANNEL_STORM,
    AB_CHANNEL_STORM_START,
    AB_CHANNEL_START, /* the first of one channel per ab_draw */
    AB_CHANNEL_ROUGHNESS = 64,
    AB_CHANNEL_ROW,
    AB_CHANNEL_STRETCH,
    AB_CHANNEL_GRADIENT,
    AB_CHANNEL_WIND,
    AB_CHANNEL_DRAG_SCALE,
    AB_CHANNEL_BIAS,
    AB_CHANNEL_SCALE_FACTOR,
    AB_CHANNEL_THRUSTERS,
    AB_CHANNEL_NOISE,
    AB_CHANNEL_BURN_NOISE,
    AB_CHANNEL_FIX_TIME,
    AB_CHANNEL_BAD_FIX,
    AB_CHANNEL_BAD_BURN,
    AB_CHANNEL_GAUGE_BIAS,
    AB_CHANNEL_GAUGE_NOISE,
    AB_CHANNEL_SHORT_RECORD,
    AB_CHANNEL_THERMOCOUPLE_BIAS,
    AB_CHANNEL_REST_READING,
    AB_CHANNEL_PEAK_READING,
    AB_CHANNEL_STEP,
    AB_CHANNEL_STEP_TIME,
    AB_CHANNEL_PANEL_ANGLE,
    AB_CHANNEL_PANEL_SHARE,
    AB_CHANNEL_PASS_WAVE = 96, /* the first of one channel per wave */
    AB_CHANNEL_STUDENT = 128,  /* the first of one channel per degree of freedom */
    AB_CHANNEL_GRAVITY = 192   /* the first of two channels per order; pass number = degree */
} ab_channel;

/* The output function of SplitMix64 (Steele, Lea and Flood 2014; Stafford's constants). */
static inline uint64_t ab_hash(uint64_t bits) {
    bits += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

static inline uint64_t ab_case_key(uint64_t seed, uint64_t number) {
    return ab_hash(ab_hash(seed) + number);
}

static inline uint64_t ab_bits(uint64_t key, int32_t pass, int32_t channel) {
    return ab_hash(key ^ ab_hash((uint64_t)pass << 8 | (uint64_t)channel));
}

/* Returns a uniform draw in [0, 1). */
static inline double ab_uniform(uint64_t key, int32_t pass, int32_t channel) {
    return (double)(ab_bits(key, pass, channel) >> 11) * 0x1p-53;
}

/* Returns a normal draw, by Box-Muller on the halves of one hash. It never exceeds 6.8 sigma. */
static inline double ab_normal(uint64_t key, int32_t pass, int32_t channel, double sigma) {
    if (sigma == 0)
        return 0;
    const uint64_t bits = ab_bits(key, pass, channel);
    const double radius = sqrt(-2 * log(((double)(bits >> 32) + 0.5) * 0x1p-32));
    return sigma * radius * cos(AB_TURN_RAD * (double)(uint32_t)bits * 0x1p-32);
}

/* Returns nearly normal noise of unit variance: the sum of the bytes of MurmurHash3's finaliser. */
AB_INLINE float ab_quick_noise(uint32_t key, int32_t second) {
    uint32_t bits = key + (uint32_t)second * 0x9e3779b9u;
    bits = (bits ^ bits >> 16) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    bits ^= bits >> 16;
    const uint32_t pairs = (bits & 0xff00ffu) + (bits >> 8 & 0xff00ffu);
    return (float)((int32_t)((pairs & 0xffffu) + (pairs >> 16)) - 510) * (1 / 147.8f);
}

#endif
