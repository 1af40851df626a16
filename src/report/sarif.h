// The report as SARIF 2.1.0, for code-scanning services.
#pragma once

#include "report/wording.h"

void render_sarif(Text *text, const Report *report, const RenderStyle *style);
