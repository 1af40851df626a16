// What the forms of a report share: the style that they are asked for, and common wording.
#pragma once

#include "report/report.h"
#include "support/text.h"

typedef struct RenderStyle {
    bool all; // show notes and every kernel, in the forms that would leave them out
    bool colour;
    const char *said; // an error that the command prints after the report, or null
} RenderStyle;

bool render_shows(const RenderStyle *style, const ReportFinding *finding);
// Whether to print one of the report's problems: not if the error that follows says it too.
bool render_tells(const RenderStyle *style, const char *problem);

// What is said under a finding: "counted", "estimated", "note", "help".
typedef struct RenderDetail {
    const char *label, *text;
} RenderDetail;

typedef ARRAY(RenderDetail) RenderDetails;

RenderDetails render_details(Arena *arena, const ReportFinding *finding);
// "file:line:column: warning: message [rule]", safe for a terminal.
const char *render_line(Arena *arena, const ReportFinding *finding);
// The message, the launch and the details, a line each.
const char *render_paragraph(Arena *arena, const ReportFinding *finding);
// "transpose, grid 128x128, block 32x8"; null for a whole-program finding.
const char *render_launch(Arena *arena, const ReportFinding *finding);
// How near the roof is: "47% of DRAM", "12% of fp32"; null if unknown.
const char *render_roofline(Arena *arena, const Roofline *roofline);
const char *render_percent(Arena *arena, double percent); // "47%", "<1%"
// A column of a finding's line in characters, given it in bytes. Both count from 1.
uint32_t render_column(const ReportFinding *finding, uint32_t byte_column);
// Kernels by falling time in the step, and then by falling time.
const ReportKernel **render_kernel_order(Arena *arena, const Report *report);
