// SPDX-License-Identifier: GPL-2.0
/*
 * The source of root/work/subject, the arm64 program in the recordings here.
 * Those know it by its build ID, so the tests use that file and never compile
 * this one. It was made with:
 *
 *   aarch64-linux-gnu-gcc -O0 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer \
 *	-fno-asynchronous-unwind-tables -nostdlib -static -Wl,--build-id -Wl,-n
 */
#define SYS_EXIT	93
#define SYS_SLEEP	101
#define SYS_EVENT	607
#define MARK		1
#define BEGIN		2
#define END		3

#define spin(n) asm volatile("mov x9, %0; 1: subs x9, x9, #1; b.ne 1b" : : "r"((n) / 2L) : "x9")
#define event(type, name) call(SYS_EVENT, 0, type, (long)(name), sizeof(name) - 1)

static void call(long number, long a, long b, long c, long d)
{
	asm volatile("mov x8, %0; mov x0, %1; mov x1, %2; mov x2, %3; mov x3, %4; svc #0"
		     : : "r"(number), "r"(a), "r"(b), "r"(c), "r"(d)
		     : "x8", "x0", "x1", "x2", "x3", "memory");
}

static void sixty(void)
{
	spin(6000000);
}

static void thirty(void)
{
	spin(3000000);
}

static void ten(void)
{
	spin(1000000);
}

static void forty(void)
{
	thirty();
	ten();
}

static void stacks(void)
{
	sixty();
	forty();
}

static void regions(void)
{
	event(BEGIN, "outer");
	for (int i = 0; i < 3; i++) {
		event(BEGIN, "inner");
		ten();
		event(END, "inner");
	}
	event(MARK, "half way");
	thirty();
	event(END, "outer");
}

static void markers(void)
{
	long millisecond[2] = { 0, 1000000 };

	for (int i = 0; i < 3; i++)
		call(SYS_SLEEP, (long)millisecond, 0, 0, 0);
}

/* A loop of three instructions, one of them a load. */
static void loads(void)
{
	asm volatile("mov x9, #0xa000; 1: ldr x10, [sp]; subs x9, x9, #1; b.ne 1b"
		     : : : "x9", "x10");
}

static void leaf(void)
{
}

static void calls(void)
{
	for (int i = 0; i < 100; i++)
		leaf();
}

void run(char **stack)
{
	switch (stack[2][0]) {
	case 's':
		stacks();
		break;
	case 'r':
		regions();
		break;
	case 'm':
		markers();
		break;
	case 'l':
		loads();
		break;
	default:
		calls();
	}
	call(SYS_EXIT, 0, 0, 0, 0);
}

asm(".globl _start; .type _start, %function; _start: mov x0, sp; bl run; .size _start, 8");
