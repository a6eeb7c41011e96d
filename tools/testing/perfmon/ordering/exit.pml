/* SPDX-License-Identifier: GPL-2.0 */
/*
 * No context is attached to a thread once it has exited.
 *
 * A tracee goes through ptrace_stop() and do_exit(), while its tracer attaches,
 * resumes and closes, and anybody may kill it. As under PREEMPT_RT, it can be
 * switched out at every step, even on its way into the stop, and a frozen
 * tracee may run on as far as its sleep.
 *
 * NO_FREEZE lets a kill wake a frozen tracee. NO_UNPAUSE and NO_SWITCH_IN each
 * let it pass one hook by, as a CPU does that runs a stale copy of the code.
 */

#define STOPS	2
#define CALLS	2

/* JOBCTL_TRACED and JOBCTL_PTRACE_FROZEN, and a pending SIGKILL: under siglock. */
bool traced, frozen, killed;
/* task->pfm_target, and that target's state. */
bool target, paused, loaded;
bool attached, exited;

inline load()
{
	loaded = target && !paused
}

inline switch_in()
{
#ifdef NO_SWITCH_IN
	if
	:: load()
	:: skip
	fi
#else
	load()
#endif
}

inline preemption()
{
	if
	:: loaded = false; atomic { switch_in() }
	:: skip
	fi
}

inline detach()
{
	attached = false;
	target = false;
	paused = false;
	loaded = false
}

inline ptrace_stop()
{
	atomic {
		if
		:: killed
		:: else ->
			/* perfmon_pause() */
			paused = paused || loaded;
			loaded = false;
			traced = true
		fi
	}
	preemption();
	/* schedule() */
	loaded = false;
end_asleep:
	!traced;
	atomic { switch_in() }
	preemption();
	/* perfmon_unpause() */
	atomic {
		if
		:: target && paused -> paused = false; load()
#ifdef NO_UNPAUSE
		:: skip
#else
		:: else
#endif
		fi
	}
}

active proctype tracee()
{
	byte stops;

	do
	:: stops < STOPS -> stops++; ptrace_stop()
	:: break
	od;
	preemption();
	/* perfmon_exit() */
	atomic {
		if
		:: loaded -> detach()
		:: else
		fi
	}
	exited = true
}

inline wake_if_killed()
{
	traced = traced && !killed
}

active proctype tracer()
{
	byte calls;

end_idle:
	do
	:: atomic { calls < CALLS && !attached && traced && !killed -> calls++; frozen = true }
		atomic { paused = true; target = true }
		attached = true;
		atomic { frozen = false; wake_if_killed() }
	:: atomic { traced -> traced = false }
	:: atomic { attached && !exited -> detach() }
	od
}

active proctype killer()
{
	atomic {
		killed = true;
		if
#ifndef NO_FREEZE
		:: frozen
#endif
		:: else -> wake_if_killed()
		fi
	}
}

active proctype parent()
{
end_waiting:
	atomic { exited && attached -> assert(false) }
}
