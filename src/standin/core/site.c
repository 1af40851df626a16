// Finds the site of a call. Sites and their texts are made once each, since every launch asks.
#include "standin/core/site.h"

#include "standin/core/state.h"
#include "support/file.h"

#include <assert.h>

typedef struct SiteWords {
    const char *text, *prefix;
} SiteWords;

// Leaves out the suffix of a per-thread or versioned form, such as `_ptsz` or `_v2`. A name may
// also begin with two underscores.
static const char *plain_name(const char *function)
{
    return arena_copy(&core.arena, function, 2 + strcspn(function + 2, "_"));
}

static ARRAY(const CallSite *) lines; // by site

// `wrapper` is null unless the call was made there, for `line`.
static uint32_t site_number(const char *function, const CallSite *line, const CallSite *wrapper)
{
    static Map numbers;
    const void *key[] = {line, function, wrapper};
    void **slot = map_slot(&core.arena, &numbers, key, sizeof key);
    if (!*slot) {
        HostSite site = {plain_name(function), line->file, line->line,
                         wrapper ? wrapper->file : NULL, wrapper ? wrapper->line : 0};
        uint32_t number = events_site(&core.arena, &core.log, site);
        while (lines.count <= number)
            ARRAY_PUSH(&core.arena, &lines, line);
        *slot = ARENA_NEW(&core.arena, uint32_t);
        *(uint32_t *)*slot = number;
    }
    return *(uint32_t *)*slot;
}

uint32_t standin_site(void)
{
    assert(caller.depth && core.call_sites);
    return site_number(caller.function, call_sites_find(core.call_sites, caller.return_address),
                       NULL);
}

uint32_t site_past_wrappers(uint32_t site, const char *functor)
{
    const CallSite *wrapper = lines.items[site];
    const CallSite *line = call_sites_find_caller(core.call_sites, wrapper, functor);
    return line ? site_number(site_function(site), line, wrapper) : site;
}

static SiteWords words_of(uint32_t site)
{
    static ARRAY(SiteWords) known;
    while (known.count <= site) {
        const HostSite *next = &core.log.sites.items[known.count];
        SiteWords *words = ARRAY_PUSH(&core.arena, &known, (SiteWords){NULL, ""});
        if (next->file) {
            words->text = arena_format(&core.arena, "%s:%u", path_name(next->file), next->line);
            words->prefix = arena_format(&core.arena, "%s: ", words->text);
        }
    }
    return known.items[site];
}

const char *site_text(uint32_t site)
{
    return words_of(site).text;
}

const char *site_prefix(uint32_t site)
{
    return words_of(site).prefix;
}

const char *site_function(uint32_t site)
{
    return core.log.sites.items[site].call;
}
