#include "sim/lab/jail.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_SIGNAL_BASE 128 /* as a shell reports a signal */

/* Killing the child from here, and waiting, means that all is gone when the prompt returns. */
static _Noreturn void guard(pid_t child, const sigset_t *signals)
{
	int status = 0;
	int received;

	while (sigwait(signals, &received) == 0 && received == SIGCHLD)
		if (waitpid(child, &status, WNOHANG) == child)
			_exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_ERROR);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	_exit(EXIT_SIGNAL_BASE + received);
}

/* A session of its own keeps Ctrl-C from the programs inside, which would each complain. */
static bool close_the_door(void)
{
	return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && setsid() >= 0 &&
	       unshare(CLONE_NEWNS | CLONE_NEWNET) == 0 &&
	       mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
	       mount("proc", "/proc", "proc", 0, NULL) == 0 &&
	       mount("lab", "/run", "tmpfs", 0, "mode=0755") == 0;
}

bool jail_enter(struct error *error)
{
	sigset_t signals;
	sigset_t before;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, &before);

	pid_t child = unshare(CLONE_NEWPID) == 0 ? fork() : -1;

	if (child > 0)
		guard(child, &signals);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (child < 0 || !close_the_door())
		return error_set(error,
		                 "cannot make the lab's namespaces: %s; in a container it needs "
		                 "--privileged",
		                 strerror(errno));
	return true;
}
