#include "api/times.h"

#include <math.h>
#include <string.h>

#include "api/number.h"

static char *print_thousandths(char *text, unsigned count) {
    char fraction[] = {'.', (char)('0' + count / 100), (char)('0' + count / 10 % 10),
                       (char)('0' + count % 10)};
    return mempcpy(text, fraction, sizeof fraction);
}

char *print_time(char *text, struct timespec moment) {
    // gmtime_r takes a lock of the whole process, and a thread mostly asks for the same second.
    static _Thread_local time_t second;
    static _Thread_local char printed[TIME_BYTES];
    if (moment.tv_sec != second) {
        second = moment.tv_sec;
        strftime(printed, sizeof printed, "%FT%T", gmtime_r(&second, &(struct tm){0}));
    }
    text = print_thousandths(stpcpy(text, printed), (unsigned)(moment.tv_nsec / 1000000));
    *text = 'Z';
    return text + 1;
}

char *print_milliseconds(char *text, double seconds) {
    uint64_t microseconds = (uint64_t)llround(fmax(seconds, 0) * 1e6);
    return print_thousandths(print_unsigned(text, microseconds / 1000), microseconds % 1000);
}
