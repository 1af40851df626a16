// Writes a report as HTML. The page carries the JSON report as data, and the script in
// assets/report/ builds the view from that with the DOM's text nodes alone, so no text of the
// user's is ever markup. A content security policy lets the page load nothing.
#include "report/html.h"

#include "report/hot_lines.h"
#include "report/occupancy_chart.h"
#include "report/prospect_words.h"
#include "report/prospects.h"
#include "report/saved.h"
#include "report/text.h"
#include "rules/registry.h"
#include "support/embedded.h"

#include <string.h>

// The corners of a step curve, [amount, percent] each.
static json_t *curve_of(Plateaus plateaus)
{
    json_t *corners = json_array();
    ARRAY_EACH (plateau, &plateaus) {
        double percent = plateau->occupancy.percent;
        json_array_append_new(corners, json_pack("[If]", (json_int_t)plateau->from, percent));
        json_array_append_new(corners, json_pack("[If]", (json_int_t)plateau->to, percent));
    }
    return corners;
}

// A loaded report may lack the limits, or have ones that no device has.
static bool can_chart(const Device *device, const ReportKernel *kernel)
{
    const uint32_t divisors[] = {device->schedulers_per_sm, device->register_unit,
                                 device->shared_unit, device->max_warps_per_sm};
    for (size_t i = 0; i < COUNT_OF(divisors); i++)
        if (!divisors[i])
            return false;
    return kernel->registers && kernel->block.x;
}

static void add_to_kernel(Arena *arena, json_t *json, const Device *device,
                          const ReportKernel *kernel)
{
    json_object_set_new(json, "roof", json_from_text(render_roofline(arena, kernel->roofline)));
    json_object_set_new(json, "step_us", json_real(prospects_step_us(kernel)));
    if (!can_chart(device, kernel))
        return;
    OccupancyRequest request = {(uint32_t)dim3_volume(kernel->block), kernel->registers,
                                kernel->shared_bytes, kernel->barriers};
    json_t *curves = json_array();
    for (ChartAxis axis = 0; axis < CHART_AXIS_COUNT; axis++)
        json_array_append_new(curves,
                              curve_of(occupancy_chart_sweep(arena, device, request, axis)));
    json_object_set_new(json, "curves", curves);
}

static void add_to_finding(Arena *arena, json_t *json, json_t *pages, const ReportFinding *finding)
{
    json_t *details = json_array();
    RenderDetails said = render_details(arena, finding);
    ARRAY_EACH (detail, &said)
        json_array_append_new(details,
                              json_pack("[so]", detail->label, json_from_text(detail->text)));
    json_object_update_new(json,
                           json_pack("{so so s[II]}", "details", details, "launch",
                                     json_from_text(render_launch(arena, finding)), "mark",
                                     (json_int_t)render_column(finding, finding->at.column),
                                     (json_int_t)render_column(finding, finding->end_column)));
    const Rule *rule = rules_find(finding->rule, &(Error){0});
    if (rule)
        json_object_set_new(pages, finding->rule, json_from_text(rule_page(rule)));
}

static json_t *prospects_of(Arena *arena, const Report *report)
{
    json_t *gains = json_array(), *hottest = json_array();
    Strings sentences = prospect_gain_sentences(arena, report);
    ARRAY_EACH (sentence, &sentences)
        json_array_append_new(gains, json_from_text(*sentence));
    HotLines lines = hot_lines_of(arena, report, false);
    ARRAY_EACH (line, &lines)
        json_array_append_new(
            hottest, json_pack("{so sI so* so}", "file", json_from_text(line->at.file), "line",
                               (json_int_t)line->at.line, "share", json_real(line->share), "source",
                               json_from_text(line->source)));
    return json_pack("{so ss so so}", "step", json_from_text(prospect_step_sentence(arena, report)),
                     "outside", prospect_outside_heading(report), "gains", gains, "hottest",
                     hottest);
}

// The report, and the wording that the other forms work out as they print.
static json_t *page_data(Arena *arena, const Report *report)
{
    json_t *json = report_to_json(report);
    json_t *pages = json_object(), *bounds = json_object();
    json_t *caveats = json_array(), *estimated = json_array();
    for (size_t i = 0; i < report->kernels.count; i++)
        add_to_kernel(arena, json_array_get(json_object_get(json, "kernels"), i),
                      &report->devices.items[0].device, &report->kernels.items[i]);
    for (size_t i = 0; i < report->findings.count; i++)
        add_to_finding(arena, json_array_get(json_object_get(json, "findings"), i), pages,
                       &report->findings.items[i]);
    for (Bound bound = 0; bound < BOUND_COUNT; bound++)
        json_object_set_new(bounds, bound_names[bound], json_string(bound_words[bound]));
    for (size_t i = 0; i < NAMED_COUNTER_COUNT; i++)
        if (cost_counter_is_estimated[i])
            json_array_append_new(estimated, json_string(cost_counter_names[i]));
    Strings said = report_caveats(arena, report);
    ARRAY_EACH (caveat, &said)
        json_array_append_new(caveats, json_from_text(*caveat));
    json_object_update_new(json, json_pack("{so so so so so}", "pages", pages, "bounds", bounds,
                                           "estimated_counters", estimated, "caveats", caveats,
                                           "tally", json_from_text(report_tally(arena, report))));
    json_object_set_new(json, "prospects", prospects_of(arena, report));
    return json;
}

// "<" occurs only inside JSON's strings, where this escape keeps it from closing the element.
static void add_data(Text *text, const Report *report)
{
    Text data = {text->arena};
    json_t *json = page_data(text->arena, report);
    json_print(&data, json, false);
    json_decref(json);
    Strings parts = text_split(text->arena, data.bytes, '<');
    text_add(text, text_join(text->arena, &parts, "\\u003c"));
}

static void add_plain_text(Text *text, const Report *report)
{
    Text plain = {text->arena};
    render_text(&plain, report, &(RenderStyle){.all = true});
    for (const char *at = text_string(&plain); *at; at++)
        if (strchr("<>&", *at))
            text_add(text, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else
            text_add_bytes(text, at, 1);
}

// In page.html, {{data}} stands for the report, {{text}} for its text form, which shows where
// scripts are off, and any other {{name}} for the asset of that name.
void render_html(Text *text, const Report *report, const RenderStyle *style)
{
    (void)style;
    const char *rest = embedded_text("assets/report/page.html");
    for (const char *gap; (gap = strstr(rest, "{{")); rest = strstr(gap, "}}") + 2) {
        text_add_bytes(text, rest, (size_t)(gap - rest));
        const char *name = arena_copy(text->arena, gap + 2, strcspn(gap + 2, "}"));
        if (text_equal(name, "data"))
            add_data(text, report);
        else if (text_equal(name, "text"))
            add_plain_text(text, report);
        else
            text_add(text, embedded_text(arena_format(text->arena, "assets/report/%s", name)));
    }
    text_add(text, rest);
}
