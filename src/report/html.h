// The report as one HTML page that needs no other file.
#pragma once

#include "report/wording.h"

void render_html(Text *text, const Report *report, const RenderStyle *style);
