// SPDX-License-Identifier: GPL-2.0
/* Processes that are awkward to attach to, or to see the end of. See modes[]. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "../loop.h"

#define STACK_SIZE	(128 * 1024)

static void start_thread(void *(*fn)(void *arg), void *arg)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	pthread_attr_setdetachstate(&small, PTHREAD_CREATE_DETACHED);
	while (pthread_create(&thread, &small, fn, arg))
		sched_yield();
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void be_ready(void)
{
	usleep(20000);
	close(creat("ready", 0666));
}

/* Wakes every 20 ms, as a server's main thread would, until there is a file "end". */
static void tick(void)
{
	long last, gap = 0;

	be_ready();
	for (last = now_ms(); access("end", F_OK); last = now_ms()) {
		usleep(20000);
		gap = now_ms() - last > gap ? now_ms() - last : gap;
	}
	printf("longest gap %ld\n", gap);
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void *busy(void *unused)
{
	for (;;)
		loop(1000000);
	return NULL;
}

/* The parent of a vfork() takes no ptrace stop until its child has gone. */
static void *stuck(void *seconds)
{
	printf("waiter %d\n", gettid());
	fflush(stdout);
	if (!vfork()) {
		sleep((long)seconds);
		_exit(0);
	}
	loop(30000000);
	return idle(NULL);
}

static void run_stuck(long seconds)
{
	start_thread(stuck, (void *)seconds);
	start_thread(idle, NULL);
	tick();
}

static void run_busy(long count)
{
	while (count--)
		start_thread(busy, NULL);
	tick();
}

static void run_idle(long count)
{
	while (count--)
		start_thread(idle, NULL);
	be_ready();
	idle(NULL);
}

/* Each thread starts the next and exits. After the file "go", each chain does 300 laps of work. */
static void *relay(void *laps)
{
	if (access("go", F_OK)) {
		loop(10000);
		start_thread(relay, laps);
	} else if (laps) {
		loop(100000);
		start_thread(relay, laps - 1);
	}
	return NULL;
}

static void run_relay(long chains)
{
	while (chains--)
		start_thread(relay, (void *)300);
	be_ready();
	pthread_exit(NULL);
}

static int wakeup;

static void *wait_in_epoll(void *timeout)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0), ret;

	epoll_ctl(epoll, EPOLL_CTL_ADD, wakeup, &event);
	ret = epoll_wait(epoll, &event, 1, (long)timeout);
	printf("epoll_wait(%ld): %s\n", (long)timeout, ret < 0 ? strerrorname_np(errno) : "woken");
	return NULL;
}

static void run_waits(long timeout)
{
	sigset_t set;
	int ret;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	wakeup = eventfd(0, 0);
	start_thread(wait_in_epoll, (void *)-1);
	start_thread(wait_in_epoll, (void *)timeout);
	be_ready();
	ret = sigwaitinfo(&set, NULL);
	printf("sigwaitinfo: %s\n", ret < 0 ? strerrorname_np(errno) : "woken");
	eventfd_write(wakeup, 1);
	pthread_exit(NULL);
}

static void *work_and_exec(void *instructions)
{
	loop((long)instructions);
	execlp("work", "work", "loop", "1000000", NULL);
	err(1, "work");
}

static void run_exec(long instructions)
{
	loop(instructions);
	start_thread(work_and_exec, (void *)(2 * instructions));
	idle(NULL);
}

static void *exec_soon(void *laps)
{
	char number[32];

	snprintf(number, sizeof(number), "%ld", (long)laps - 1);
	usleep(1000 + (long)laps % 16 * 200);
	execlp("target", "target", "execs", number, NULL);
	err(1, "target");
}

/* Again and again, one of many threads execs. */
static void run_execs(long laps)
{
	close(creat("ready", 0666));
	if (!access("end", F_OK))
		return;
	for (int i = 0; i < 30; i++)
		start_thread(idle, NULL);
	start_thread(exec_soon, (void *)laps);
	idle(NULL);
}

static long work;

static __attribute_noinline__ void dispatch(void)
{
	loop(work);
}

static __attribute_noinline__ void *request(void *unused)
{
	loop(3 * work);
	return NULL;
}

/* Three quarters of the work is in threads that each do a little of it. */
static void run_short(long instructions)
{
	pthread_t thread;

	work = instructions;
	for (int i = 0; i < 500; i++) {
		dispatch();
		pthread_create(&thread, NULL, request, NULL);
		pthread_join(thread, NULL);
	}
}

static void run_reads(long count)
{
	static char sink[1 << 20];
	int zero = open("/dev/zero", O_RDONLY);

	while (count--)
		if (read(zero, sink, sizeof(sink)) < 0)
			err(1, "/dev/zero");
}

static const struct {
	const char *name;
	void (*run)(long number);
} modes[] = {
	{ "stuck", run_stuck },		/* SECONDS */
	{ "busy", run_busy },		/* THREADS */
	{ "idle", run_idle },		/* THREADS */
	{ "relay", run_relay },		/* CHAINS */
	{ "waits", run_waits },		/* TIMEOUT of a second epoll_wait() */
	{ "exec", run_exec },		/* INSTRUCTIONS of the main thread; half the other's */
	{ "execs", run_execs },		/* a large NUMBER */
	{ "short", run_short },		/* INSTRUCTIONS before each thread; a third of its own */
	{ "reads", run_reads },		/* MEBIBYTES */
	{}
};

int main(int argc, char **argv)
{
	for (int i = 0; modes[i].name; i++) {
		if (argc == 3 && !strcmp(argv[1], modes[i].name)) {
			modes[i].run(atol(argv[2]));
			return 0;
		}
	}
	errx(2, "unknown mode");
}
