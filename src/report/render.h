// A report in each of its forms. A form is one file and one row in render.c.
#pragma once

#include "report/format.h"
#include "report/report.h"
#include "support/text.h"

typedef struct RenderStyle {
    bool all; // show notes and every kernel, in the forms that would leave them out
    bool colour;
    const char *said; // a problem that the reader is told of anyway, or null
} RenderStyle;

typedef void Renderer(Text *text, const Report *report, const RenderStyle *style);

const char *render_report(Arena *arena, const Report *report, Format format,
                          const RenderStyle *style);

Renderer render_text;
Renderer render_lines;
Renderer render_github;
Renderer render_sarif;
Renderer render_html;

bool render_shows(const RenderStyle *style, const ReportFinding *finding);

// What is said under a finding: "counted", "estimated", "note", "help".
typedef struct RenderDetail {
    const char *label, *text;
} RenderDetail;

typedef ARRAY(RenderDetail) RenderDetails;

RenderDetails render_details(Arena *arena, const ReportFinding *finding);
// "file:line:column: warning: message [rule]", safe for a terminal.
const char *render_line(Arena *arena, const ReportFinding *finding);
// The message and those details, a line each.
const char *render_paragraph(Arena *arena, const ReportFinding *finding);
// "transpose, grid 128x128, block 32x8"; null for a whole-program finding.
const char *render_launch(Arena *arena, const ReportFinding *finding);
// How near the roof is: "47% of DRAM", "12% of fp32"; null if unknown.
const char *render_roofline(Arena *arena, const Roofline *roofline);
const char *render_percent(Arena *arena, double percent); // "47%", "<1%"
// The characters before a byte column of a finding's line, plus one.
uint32_t render_column(const ReportFinding *finding, uint32_t byte_column);
// Kernels by falling time.
const ReportKernel **render_kernel_order(Arena *arena, const Report *report);
