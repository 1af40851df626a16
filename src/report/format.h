// The forms that a report can take.
#pragma once

typedef enum Format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_SARIF,
    FORMAT_GITHUB,
    FORMAT_HTML,
    FORMAT_LINES, // one line a finding, as compilers print them
    FORMAT_COUNT,
} Format;
