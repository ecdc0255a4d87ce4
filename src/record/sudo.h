/* Under sudo, the program and the recording belong to the user who called it. */
#ifndef CLEW_RECORD_SUDO_H
#define CLEW_RECORD_SUDO_H

#include <sys/types.h>

#include "support/error.h"

struct clew_user {
	uid_t uid;
	gid_t gid;
};

/** Returns false unless this process is root through another user's sudo. */
bool clew_find_sudo_user(struct clew_user *ret);

/** Takes on that user's ids, groups and home for good. On failure, errno says why. */
bool clew_become_user(struct clew_user user);

/** Does nothing without such a user. @p path is for the error. */
CLEW_MUST_USE struct clew_error *clew_give_to_sudo_user(int fd, const char *path);

#endif
