// Takes the images of a call from their bytes to the reply. Decode threads decode and queue them,
// only so many ahead of the backend; workers write each one's entry; whichever thread writes the
// last entry joins the reply and finishes the call.
#ifndef PIXGAUGE_SERVER_PIPELINE_H
#define PIXGAUGE_SERVER_PIPELINE_H

#include "server/call.h"

// The call's request is resolved. This decodes its other parts, and an only image, on this thread.
void pipeline_start(struct call *call);

// Finishes the call with its request's error, or with nothing if it has been stopped.
void pipeline_refuse(struct call *call);

#endif
