#include "record/sudo.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

bool clew_find_sudo_user(struct clew_user *ret)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");
	if (geteuid() || !uid || !gid)
		return false;
	*ret = (struct clew_user){ (uid_t)strtoul(uid, NULL, 10), (gid_t)strtoul(gid, NULL, 10) };
	return ret->uid != 0;
}

bool clew_become_user(struct clew_user user)
{
	const struct passwd *account = getpwuid(user.uid);
	if (account) {
		setenv("HOME", account->pw_dir, true);
		setenv("USER", account->pw_name, true);
		setenv("LOGNAME", account->pw_name, true);
	}
	return (account ? initgroups(account->pw_name, user.gid) : setgroups(1, &user.gid)) == 0 &&
	       setgid(user.gid) == 0 && setuid(user.uid) == 0;
}

struct clew_error *clew_give_to_sudo_user(int fd, const char *path)
{
	struct clew_user user;
	// Some file systems have no owners.
	if (clew_find_sudo_user(&user) && fchown(fd, user.uid, user.gid) && errno != EPERM)
		return clew_error_os(errno, "giving %s to the user who called sudo", path);
	return NULL;
}
