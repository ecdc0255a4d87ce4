/*
 * How much a sum of samples varies by chance. In general they are taken to arrive at random, so that the
 * variance is the sum of their squared weights. Our own timer is more exact: it errs only at the two ends
 * of a stretch of time in one function.
 */
#ifndef CLEW_ANALYSIS_NOISE_H
#define CLEW_ANALYSIS_NOISE_H

#include "analysis/samples.h"

struct clew_noise {
	double sample_weight; /**< For sums, a guess. 0 where each sample has its own. */
	bool is_timer;
};

struct clew_noise clew_noise_of(const struct clew_part *part);

/** Adds each sample's weight to its path's, and its variance to the path's count. */
void clew_noise_sum(struct clew_noise noise, const struct clew_part *part, struct clew_range range,
		    struct clew_sums *sums);

/** The variance for each unit of a weight that is not 0, given what clew_noise_sum() added up for it. */
double clew_noise_ratio(struct clew_noise noise, double weight, double variance);

#endif
