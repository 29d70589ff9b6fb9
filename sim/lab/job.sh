# shellcheck shell=bash
# Jobs: commands that run in the background, in the lab's folder, on a host of either kind or in
# the lab itself. Job NAME leaves NAME.pid, NAME.out, NAME.err and, once it ends, NAME.status.

# job_script NAME COMMAND: prints one line of POSIX shell that runs the job.
job_script() {
	echo "$2 </dev/null >$1.out 2>$1.err & echo \$! >$1.pid; wait \$!; echo \$? >$1.status"
}

# job_start HOST JOB COMMAND: the job's name is HOST.JOB.
job_start() {
	host_run "$1" "$(job_script "$1.$2" "$3")"
}

job_has_ended() {
	[[ -s $1.status ]]
}

job_await() {
	await "$1 to end" job_has_ended "$1"
}

job_fail() {
	cat "$1.err" >&2
	fail "$1 ended with status $(<"$1.status")"
}

# job_check NAME: waits for the job, and ends the lab if it failed.
job_check() {
	job_await "$1"
	[[ $(<"$1.status") == 0 ]] || job_fail "$1"
}

# job_check_ended NAME...: checks those that have ended, and waits for none.
job_check_ended() {
	local job

	for job; do
		! job_has_ended "$job" || job_check "$job"
	done
}

# job_wrote NAME PATTERN: whether it has yet. The lab ends if it never will.
job_wrote() {
	grep -qsE "$2" "$1.out" && return
	! job_has_ended "$1" || job_fail "$1"
	return 1
}
