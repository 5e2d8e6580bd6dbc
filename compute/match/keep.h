// Keeps the patterns of stored templates, and of their poses, on the lane's device.
#ifndef PIXGAUGE_MATCH_KEEP_H
#define PIXGAUGE_MATCH_KEEP_H

#include "compute/match/match.h"

// It names no image unless the template, and its mask if it has one, are long-lived.
struct resident_key template_key(const struct match_template *template,
                                 const struct match_options *options, bool luma);

struct resident_key pose_key(struct resident_key template, const struct pose *pose, unsigned level,
                             struct size box);

// Or NULL. It lasts until the visitors leave.
const struct pattern *pattern_find(struct visitors *visitors, const struct resident_key *key);

// Gives the kept pattern, or this one if it cannot be kept, or NULL after an error in the lane.
const struct pattern *pattern_keep(struct visitors *visitors, const struct resident_key *key,
                                   const struct pattern *pattern);

#endif
