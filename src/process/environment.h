// Old names, until their callers have changed to settings.h and status.h.
#pragma once

#include "process/settings.h"
#include "process/status.h"

#define environment_export settings_export
#define environment_import settings_import
#define environment_join status_create
#define environment_collect status_collect
#define environment_program status_program_name
