// SPDX-License-Identifier: GPL-2.0
/*
 * Draws call stacks as a flame graph: one SVG file that needs nothing else.
 * Names appear only as the text of elements, never in attributes or the script.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "flame.h"
#include "util.h"

/* In pixels. The script has the same numbers, from SCRIPT_CONSTANTS. */
#define WIDTH		1200
#define MARGIN		16
#define SPAN		(WIDTH - 2 * MARGIN)
#define ROW		20
#define PADDING		4
#define CHARACTER	7.3
#define NARROWEST	0.1
#define HEADING		66
#define FOOTING		40
#define TITLE_LENGTH	120
#define SCRIPT_CONSTANTS "const MARGIN = %d, SPAN = %d, PADDING = %d, CHARACTER = %g;\n"

static const char style[] =
	"text { font: 12px 'DejaVu Sans Mono', Menlo, Consolas, monospace; fill: #1c1c1c }\n"
	".title { font-size: 15px; font-weight: bold }\n"
	".note { fill: #5c5c5c }\n"
	".gap { fill: #b3261e }\n"
	".call, #search { cursor: pointer }\n"
	"#search { text-decoration: underline }\n"
	".call rect { stroke: #fff; stroke-width: .5 }\n"
	".call:hover rect { stroke: #1c1c1c; stroke-width: 1 }\n"
	".found rect { fill: #d9a0f0 }\n";

static const char script[] =
	"const calls = [...document.querySelectorAll('.call')].map(g => {\n"
	"  const [title, rect, text] = g.children;\n"
	"  return { g, rect, text, name: title.textContent.split('\\n')[0],\n"
	"           x: +rect.getAttribute('x'), y: +rect.getAttribute('y'),\n"
	"           width: +rect.getAttribute('width') };\n"
	"});\n"
	"function zoom(to) {\n"
	"  for (const c of calls) {\n"
	"    const left = Math.max(c.x, to.x), right = Math.min(c.x + c.width, to.x + to.width);\n"
	"    const x = MARGIN + (left - to.x) * SPAN / to.width;\n"
	"    const width = (right - left) * SPAN / to.width;\n"
	"    const room = Math.floor((width - 2 * PADDING) / CHARACTER), name = [...c.name];\n"
	"    c.g.style.display = right - left > .01 ? '' : 'none';\n"
	"    c.g.style.opacity = c.y > to.y ? .5 : 1;\n"
	"    c.rect.setAttribute('x', x);\n"
	"    c.rect.setAttribute('width', Math.max(width, 0));\n"
	"    c.text.setAttribute('x', x + PADDING);\n"
	"    c.text.textContent = name.length <= room ? c.name :\n"
	"      room < 3 ? '' : name.slice(0, room - 1).join('') + '\\u2026';\n"
	"  }\n"
	"}\n"
	"for (const c of calls)\n"
	"  c.g.onclick = () => zoom(c);\n"
	"const search = document.getElementById('search');\n"
	"search.onclick = () => {\n"
	"  const wanted = prompt('Highlight names that contain:');\n"
	"  let covered = 0, end = 0;\n"
	"  for (const c of calls) {\n"
	"    if (!c.g.classList.toggle('found', !!wanted && c.name.includes(wanted)))\n"
	"      continue;\n"
	"    covered += Math.max(c.x + c.width - Math.max(c.x, end), 0);\n"
	"    end = Math.max(c.x + c.width, end);\n"
	"  }\n"
	"  const share = (100 * covered / SPAN).toFixed(1);\n"
	"  search.textContent = wanted ? `Search (${share}%)` : 'Search';\n"
	"};\n";

/* A call's colour lies between two, at a point that its name picks. */
static const struct palette {
	const char *legend;
	int from[3];
	int to[3];
} palettes[] = {
	[CALL_COMMAND] = { "command", { 196, 208, 190 }, { 196, 208, 190 } },
	[CALL_USER] = { "user code", { 243, 132, 84 }, { 253, 212, 106 } },
	[CALL_INLINED] = { "inlined", { 250, 196, 168 }, { 254, 232, 184 } },
	[CALL_KERNEL] = { "kernel", { 120, 174, 228 }, { 170, 218, 236 } },
	[CALL_UNNAMED] = { "no symbol", { 218, 218, 218 }, { 218, 218, 218 } },
	[CALL_WAIT] = { "off CPU", { 150, 210, 170 }, { 150, 210, 170 } },
	[CALL_CUT] = { "cut", { 240, 110, 120 }, { 240, 110, 120 } },
	[CALL_TRACEPOINT] = { "tracepoint", { 204, 178, 232 }, { 204, 178, 232 } },
};

/* In a comparison, it lies the further from the first, the more the call's share has changed. */
static const struct palette grown = { "larger share", { 238, 238, 238 }, { 240, 96, 86 } };
static const struct palette shrunk = { "smaller share", { 238, 238, 238 }, { 96, 150, 240 } };

struct picture {
	FILE *out;
	__u64 events;
	bool timed;
	/* What it is compared with, or NULL; and the greatest change of a share, in percent. */
	const struct call *before;
	double greatest_change;
	/* A bit for each kind of call that has been drawn. */
	unsigned int kinds;
	/* The top of the lowest row. */
	int base;
};

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

/* Prints printable text as XML, shortened to @room characters. */
static void print_text(FILE *out, const char *text, long room)
{
	long length = 0, shown = 0;

	for (const char *c = text; *c; c++)
		length += starts_character(*c);
	if (length > room && room < 3)
		return;
	for (const char *c = text; *c; c++) {
		shown += starts_character(*c);
		if (length > room && shown == room) {
			fputs("&#x2026;", out);
			return;
		}
		if (strchr("<>&", *c))
			fprintf(out, "&#%d;", *c);
		else
			fputc(*c, out);
	}
}

static void print_line(FILE *out, const char *class, int y, const char *text, long room)
{
	fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, MARGIN, y);
	print_text(out, text, room);
	fputs("</text>\n", out);
}

static unsigned char mix_of(const char *name)
{
	unsigned char mix = 128;

	while (*name)
		mix = mix * 31 + *name++ * 17;
	return mix;
}

static void print_box(FILE *out, double x, int y, double width, const struct palette *palette,
		      unsigned char mix)
{
	fprintf(out, "<rect x=\"%.3f\" y=\"%d\" width=\"%.3f\" height=\"%d\" rx=\"2\" fill=\"#",
		x, y, width, ROW - 1);
	for (int i = 0; i < 3; i++)
		fprintf(out, "%02x",
			palette->from[i] + (palette->to[i] - palette->from[i]) * mix / 255);
	fputs("\"/>", out);
}

static void print_label(FILE *out, double x, int y, const char *name, long room)
{
	fprintf(out, "<text x=\"%.1f\" y=\"%d\">", x + PADDING, y + ROW - 6);
	print_text(out, name, room);
	fputs("</text>", out);
}

static double width_of(const struct picture *picture, const struct call *call)
{
	return picture->events ? (double)SPAN * call->events / picture->events : 0;
}

static int rows_of(const struct picture *picture, const struct call *call)
{
	int above = 0;

	if (width_of(picture, call) < NARROWEST)
		return 0;
	for (size_t i = 0; i < call->node.nr_children; i++) {
		int rows = rows_of(picture, call_child(call, i));

		above = MAX(above, rows);
	}
	return above + 1;
}

static const struct call *same_child(const struct call *earlier, const struct call *child)
{
	return node_find(earlier ? &earlier->node : NULL, child->node.name, child->node.kind);
}

/* @earlier is the same call in the other recording, or NULL if that lacks it. */
static double change_of(const struct picture *picture, const struct call *call,
			const struct call *earlier)
{
	return 100 * width_of(picture, call) / SPAN -
	       (earlier ? 100.0 * earlier->events / (picture->before->events ?: 1) : 0);
}

static void find_greatest_change(struct picture *picture, const struct call *call,
				 const struct call *earlier)
{
	picture->greatest_change = fmax(picture->greatest_change,
					fabs(change_of(picture, call, earlier)));
	for (size_t i = 0; i < call->node.nr_children; i++)
		find_greatest_change(picture, call_child(call, i),
				     same_child(earlier, call_child(call, i)));
}

/* The events in calls that only the @earlier recording has, and which so cannot be drawn. */
static __u64 events_gone(const struct call *earlier, const struct call *call)
{
	__u64 gone = call ? 0 : earlier->events;

	for (size_t i = 0; call && i < earlier->node.nr_children; i++) {
		const struct call *child = call_child(earlier, i);

		gone += events_gone(child, same_child(call, child));
	}
	return gone;
}

static void print_call(struct picture *picture, const struct call *call,
		       const struct call *earlier, double x)
{
	int y = picture->base - call->node.depth * ROW;
	double width = width_of(picture, call), change;
	FILE *out = picture->out;
	char *name;

	if (width < NARROWEST)
		return;
	name = call_name(call);
	picture->kinds |= 1 << call->node.kind;
	fputs("<g class=\"call\"><title>", out);
	print_text(out, name, LONG_MAX);
	if (picture->timed)
		fprintf(out, "\n%.3f ms", (double)call->events / NSEC_PER_MSEC);
	else
		fprintf(out, "\n%s samples", grouped(call->samples));
	fprintf(out, ", %.2f%%", 100 * width / SPAN);
	if (picture->before) {
		change = change_of(picture, call, earlier);
		fprintf(out, ", %+.2f</title>", change);
		print_box(out, x, y, width, change < 0 ? &shrunk : &grown,
			  255 * fabs(change) / fmax(picture->greatest_change, 1));
	} else {
		fputs("</title>", out);
		print_box(out, x, y, width, &palettes[call->node.kind], mix_of(name));
	}
	print_label(out, x, y, name, (width - 2 * PADDING) / CHARACTER);
	fputs("</g>\n", out);
	free(name);
	for (size_t i = 0; i < call->node.nr_children; i++) {
		const struct call *child = call_child(call, i);

		print_call(picture, child, same_child(earlier, child), x);
		x += width_of(picture, child);
	}
}

/* The picture may be passed on without the warnings. A stripped file is plain from its grey. */
static bool is_shown(const struct note *note)
{
	return note->kind != NOTE_STRIPPED;
}

static size_t warning_rows(const struct input *input)
{
	size_t rows = input->nr_gaps;

	for (size_t i = 0; i < input->nr_notes; i++)
		rows += is_shown(&input->notes[i]);
	return rows;
}

static void print_warnings(const struct input *input)
{
	int y = HEADING;

	for (size_t i = 0; i < input->nr_gaps; i++, y += ROW)
		print_line(input->out, "gap", y, input->gaps[i], SPAN / CHARACTER);
	for (size_t i = 0; i < input->nr_notes; i++) {
		char *text, *line;

		if (!is_shown(&input->notes[i]))
			continue;
		text = note_text(&input->notes[i]);
		line = text_printable_n(text, strcspn(text, "\n"));
		print_line(input->out, "gap", y, line, SPAN / CHARACTER);
		y += ROW;
		free(line);
		free(text);
	}
}

static void print_heading(const struct input *input, const struct stacks *stacks,
			  const struct stacks *before)
{
	char *title = input_title(input), *losses = input_losses(input);
	char *summary = stacks_summary(stacks), *note;

	if (before)
		note = xasprintf("%s; %s; %.2f%% of the baseline was in calls that are gone",
				 summary, losses,
				 100.0 * events_gone(&before->root, &stacks->root) /
				 (before->root.events ?: 1));
	else
		note = xasprintf("%s; %s", summary, losses);
	print_line(input->out, "title", 28, title, TITLE_LENGTH);
	print_line(input->out, "note", 48, note, SPAN / CHARACTER);
	print_warnings(input);
	free(note);
	free(summary);
	free(losses);
	free(title);
}

/* Returns where the next goes. */
static double print_key(FILE *out, double x, int y, const struct palette *palette,
			unsigned char mix)
{
	print_box(out, x, y, ROW - 1, palette, mix);
	print_label(out, x + ROW, y, palette->legend, LONG_MAX);
	return x + 2 * ROW + strlen(palette->legend) * CHARACTER;
}

static void print_legend(const struct picture *picture, int y)
{
	FILE *out = picture->out;
	double x = MARGIN;

	if (picture->before)
		print_key(out, print_key(out, x, y, &grown, 255), y, &shrunk, 255);
	for (size_t kind = 0; !picture->before && kind < ARRAY_SIZE(palettes); kind++)
		if (picture->kinds >> kind & 1)
			x = print_key(out, x, y, &palettes[kind], mix_of(""));
	fprintf(out, "\n<text class=\"note\" x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n",
		WIDTH - MARGIN, y + ROW - 6,
		"Callers are below, and width is share. Click to zoom. <tspan id=\"search\">Search</tspan>");
}

void flame_print(const struct input *input, const struct stacks *stacks,
		 const struct stacks *before)
{
	struct picture picture = {
		.out = input->out,
		.events = stacks->root.events,
		.timed = stacks_are_timed(stacks),
		.before = before ? &before->root : NULL,
	};
	FILE *out = input->out;
	int height;

	if (before)
		find_greatest_change(&picture, &stacks->root, picture.before);
	picture.base = HEADING + (warning_rows(input) + rows_of(&picture, &stacks->root) - 1) * ROW;
	height = picture.base + ROW + FOOTING;

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	fprintf(out, "<svg xmlns=\"%s\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">\n",
		"http://www.w3.org/2000/svg", WIDTH, height, WIDTH, height);
	fprintf(out, "<style>\n%s</style>\n", style);
	fputs("<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n", out);
	print_heading(input, stacks, before);
	print_call(&picture, &stacks->root, picture.before, MARGIN);
	print_legend(&picture, picture.base + ROW + (FOOTING - ROW) / 2);
	fprintf(out, "<script><![CDATA[\n" SCRIPT_CONSTANTS "%s]]></script>\n</svg>\n",
		MARGIN, SPAN, PADDING, CHARACTER, script);
	input_print_losses(input, stderr);
}

void view_flame_graph(struct input *input, const struct view_options *options)
{
	struct stacks stacks = { .brief = names_are_brief(options) };

	stacks_collect(&stacks, input, options);
	flame_print(input, &stacks, NULL);
	node_free_children(&stacks.root.node);
}
