// Stored images, as requests see them. With a remote store, only the store's threads may call the
// functions that are not said to be quick.
#ifndef PIXGAUGE_SERVER_IMAGES_H
#define PIXGAUGE_SERVER_IMAGES_H

#include "server/call.h"

// Gives each part that is an id its image or its error. Returns false, with the request's error
// set, if the server is at fault.
bool images_find(struct call *call);

// Ends the request's use of stored images. Quick.
void images_release(struct request *request);

// Turns a decoded part into a stored image with an id, which is not yet in the store. Quick for
// the network. A failure of this or the next goes to the part's error.
void images_prepare(struct store *store, const struct request *request, struct part *part);
void images_put(struct store *store, struct part *part);

// As call_finish, but a call that has failed or been stopped first deletes what it has stored.
// Quick.
void images_finish_storing(struct call *call, struct reply reply, struct timing timing);

// GET or DELETE /v1/images/ID.
struct reply images_answer(struct service *service, const char *id, bool deletes);

#endif
