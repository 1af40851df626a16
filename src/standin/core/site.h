// Host sites. A site is a library function and the line of the program that calls it; the event
// log numbers them.
#pragma once

#include <stdint.h>

uint32_t standin_site(void); // of the call that the thread is in
// For the launch that the thread is in: the site of the wrapper's caller, if `site` is in a wrapper
// (see call_sites_find_caller). Otherwise `site` itself.
uint32_t site_past_wrappers(uint32_t site, const char *functor);

const char *site_text(uint32_t site);   // "a.cu:12", or null without line tables
const char *site_prefix(uint32_t site); // "a.cu:12: " or "", to open a message
const char *site_function(uint32_t site);
