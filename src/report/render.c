// The table of a report's forms.
#include "report/render.h"

#include "report/annotations.h"
#include "report/html.h"
#include "report/sarif.h"
#include "report/saved.h"
#include "report/text.h"

#include <assert.h>

typedef void Renderer(Text *text, const Report *report, const RenderStyle *style);

static void render_json(Text *text, const Report *report, const RenderStyle *style)
{
    (void)style;
    json_t *json = report_to_json(report);
    json_print(text, json, true);
    json_decref(json);
}

const char *render_report(Arena *arena, const Report *report, Format format,
                          const RenderStyle *style)
{
    static Renderer *const renderers[FORMAT_COUNT] = {
        [FORMAT_TEXT] = render_text,     [FORMAT_JSON] = render_json, [FORMAT_SARIF] = render_sarif,
        [FORMAT_GITHUB] = render_github, [FORMAT_HTML] = render_html, [FORMAT_LINES] = render_lines,
    };
    assert(format < FORMAT_COUNT && renderers[format]);
    Text text = {arena};
    renderers[format](&text, report, style);
    return text_string(&text);
}
