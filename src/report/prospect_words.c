// Words a report's prospects. With one loop, times are those of one step; otherwise they are sums.
#include "report/prospect_words.h"

#include "report/prospects.h"
#include "support/bits.h"
#include "support/text.h"

// An analysis that failed early has none.
static const ReportDevice *first_device(const Report *report)
{
    static const ReportDevice none;
    return report->devices.count ? report->devices.items : &none;
}

static const char *step_name(const ReportDevice *entry)
{
    if (!entry->loops.count)
        return "the kernels' time";
    return prospects_only_loop(entry) ? "the step" : "the steps";
}

// No repair takes all the time away, so no share is rounded up to that.
static const char *share_words(Arena *arena, double share)
{
    double percent = 100 * share;
    if (percent > 99)
        return "over 99%";
    return percent >= 1 ? arena_format(arena, "%.0f%%", percent) : "under 1%";
}

const char *prospect_share(Arena *arena, const ReportDevice *entry, const ReportGain *gain)
{
    if (entry && entry->phases_us[PHASE_STEP] > 0 && !gain->outside_step)
        return arena_format(arena, ", %s of %s", share_words(arena, gain->step_share),
                            step_name(entry));
    if (!(gain->program_share > 0))
        return "";
    return arena_format(
        arena, ", %s of the program's GPU time%s", share_words(arena, gain->program_share),
        gain->outside_step && entry && entry->loops.count ? ", outside the step" : "");
}

const char *prospect_outside_heading(const Report *report)
{
    return first_device(report)->loops.count ? "outside the step, in set-up or after the loop:"
                                             : "outside the kernels:";
}

static void add_loop(Text *text, const ReportLoop *loop)
{
    Arena *arena = text->arena;
    if (loop->at.file)
        text_addf(text, " at %s", report_place(arena, loop->at));
    text_addf(text, " takes %s", text_time(arena, loop->total_us / (double)MAX(loop->steps, 1)));
}

static void add_repeats(Text *text, const ReportLoop *loop)
{
    Arena *arena = text->arena;
    text_addf(text, " and runs %s",
              loop->steps == 1 ? "once" : text_plural(arena, loop->steps, "time", "times"));
    if (loop->processes > 1)
        text_addf(text, " in %s processes", text_count(arena, loop->processes));
}

const char *prospect_step_sentence(Arena *arena, const Report *report)
{
    const ReportDevice *entry = first_device(report);
    const ReportLoop *longest = NULL;
    const double *phases_us = entry->phases_us;
    ARRAY_EACH (loop, &entry->loops)
        longest = longest && longest->total_us >= loop->total_us ? longest : loop;
    if (!longest || !(phases_us[PHASE_STEP] > 0))
        return NULL;
    Text text = {arena};
    if (report->devices.count > 1)
        text_addf(&text, "on %s, ", entry->device.name);
    if (prospects_only_loop(entry))
        text_add(&text, "the step");
    else
        text_addf(&text, "the steps of %s take %s; the main one",
                  text_plural(arena, entry->loops.count, "loop", "loops"),
                  text_time(arena, phases_us[PHASE_STEP]));
    add_loop(&text, longest);
    add_repeats(&text, longest);
    const double mostly = 0.9;
    double in_kernels = prospects_step_kernels_us(report) / phases_us[PHASE_STEP];
    if (in_kernels < mostly)
        text_addf(&text, "; kernels are %s of %s", share_words(arena, in_kernels),
                  prospects_only_loop(entry) ? "it" : "the steps");
    if (phases_us[PHASE_SETUP] > 0)
        text_addf(&text, "; set-up takes %s", text_time(arena, phases_us[PHASE_SETUP]));
    if (phases_us[PHASE_AFTER] > 0)
        text_addf(&text, "%s %s",
                  phases_us[PHASE_SETUP] > 0 ? ", and what follows" : "; what follows takes",
                  text_time(arena, phases_us[PHASE_AFTER]));
    return text_string(&text);
}

static void add_gain(Arena *arena, Strings *gains, const char *of, double before_us,
                     double after_us)
{
    const double least_speedup = 1.005; // less would print as 1.00x
    if (!(after_us > 0 && before_us > 0))
        return;
    const char *before = text_time(arena, before_us), *after = text_time(arena, after_us);
    ARRAY_PUSH(arena, gains,
               before_us < least_speedup * after_us
                   ? arena_format(arena, "%s about the same", of)
                   : arena_format(arena, "%s %s faster%s", of,
                                  finding_factor(arena, before_us / after_us),
                                  text_equal(before, after)
                                      ? ""
                                      : arena_format(arena, " (%s -> %s)", before, after)));
}

// With no program, there are only the kernels.
static void add_kernels_gain(Arena *arena, Strings *gains, const Report *report, const char *device)
{
    double before_us = 0, after_us = 0;
    ARRAY_EACH (kernel, &report->kernels) {
        const ReportTiming *timing = report_timing_on(kernel, device);
        if (timing && timing->repaired_us > 0) {
            before_us +=
                timing == &kernel->timing ? report_kernel_us(kernel) : timing->estimated_us;
            after_us += timing->repaired_us;
        }
    }
    add_gain(arena, gains, "the kernels", before_us, after_us);
}

static bool warns_on(const Report *report, const char *device)
{
    ARRAY_EACH (finding, &report->findings) {
        const ReportGain *gain = report_gain_on(finding, device);
        if (gain && gain->level == LEVEL_WARNING)
            return true;
    }
    return false;
}

Strings prospect_gain_sentences(Arena *arena, const Report *report)
{
    Strings sentences = {0};
    const char *hidden = report->hidden_warnings > 1
                             ? arena_format(arena, ", the %s hidden ones too",
                                            text_count(arena, report->hidden_warnings))
                         : report->hidden_warnings ? ", the hidden one too"
                                                   : "";
    ARRAY_EACH (entry, &report->devices) {
        Strings gains = {0};
        const ReportLoop *loop = prospects_only_loop(entry);
        double steps = loop ? (double)loop->steps : 1;
        if (entry->repaired_program_us > 0) {
            add_gain(arena, &gains, entry->loops.count ? step_name(entry) : "the kernels",
                     entry->phases_us[PHASE_STEP] / steps, entry->repaired_step_us / steps);
            add_gain(arena, &gains, "the whole", entry->program_us, entry->repaired_program_us);
        } else {
            add_kernels_gain(arena, &gains, report, entry->device.name);
        }
        if (gains.count && warns_on(report, entry->device.name))
            ARRAY_PUSH(arena, &sentences,
                       arena_format(arena, "estimated on %s with every warning repaired%s: %s",
                                    entry->device.name, hidden, text_join(arena, &gains, ", ")));
    }
    return sentences;
}

Strings prospect_summary(Arena *arena, const Report *report)
{
    Strings gains = prospect_gain_sentences(arena, report), summary = {0};
    const char *step = gains.count ? prospect_step_sentence(arena, report) : NULL;
    if (step)
        ARRAY_PUSH(arena, &summary, step);
    ARRAY_EACH (gain, &gains)
        ARRAY_PUSH(arena, &summary, *gain);
    return summary;
}
