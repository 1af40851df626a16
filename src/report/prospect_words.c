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

const char *prospect_shortfall(const Report *report, const ReportFinding *finding,
                               const ReportGain *gain)
{
    const double most_reached = 0.7; // less than this makes the share look wrong beside the gain
    if (!finding->kernel || finding->other_kernels.count || gain->outside_step ||
        !first_device(report)->loops.count ||
        gain->step_saving_us >= most_reached * gain->saving_us)
        return "";
    ARRAY_EACH (kernel, &report->kernels)
        if (text_equal(kernel->symbol, finding->kernel) &&
            !(kernel->phases_us[PHASE_SETUP] + kernel->phases_us[PHASE_AFTER] > 0))
            return " (other work hides the rest)";
    return "";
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
    if (report->other_launches)
        text_add(&text, ", without the kernels that --kernel left out");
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

// `bound` is "at least ", or empty.
static void add_gain(Arena *arena, Strings *gains, const char *of, const char *bound,
                     double before_us, double after_us)
{
    const double least_speedup = 1.005; // less would print as 1.00x
    if (!(after_us > 0 && before_us > 0))
        return;
    const char *before = text_time(arena, before_us), *after = text_time(arena, after_us);
    ARRAY_PUSH(arena, gains,
               before_us < least_speedup * after_us
                   ? arena_format(arena, "%s about the same", of)
                   : arena_format(arena, "%s %s%s faster%s", of, bound,
                                  finding_factor(arena, before_us / after_us),
                                  text_equal(before, after)
                                      ? ""
                                      : arena_format(arena, " (%s -> %s)", before, after)));
}

Strings prospect_gain_sentences(Arena *arena, const Report *report)
{
    Strings sentences = {0};
    ARRAY_EACH (entry, &report->devices) {
        JointGain joint = prospects_joint_gain(arena, report, entry);
        const ReportLoop *loop = prospects_only_loop(entry);
        double steps = loop ? (double)loop->steps : 1;
        const char *bound = report->hidden_warnings && joint.warnings > 1 ? "at least " : "";
        Strings gains = {0};
        add_gain(arena, &gains, entry->loops.count ? step_name(entry) : "the kernels", bound,
                 joint.step_us / steps, joint.repaired_step_us / steps);
        add_gain(arena, &gains, "the whole", bound, entry->program_us, joint.repaired_program_us);
        if (gains.count && joint.warnings)
            ARRAY_PUSH(arena, &sentences,
                       arena_format(arena, "estimated on %s with every warning %srepaired: %s",
                                    entry->device.name, report->hidden_warnings ? "shown " : "",
                                    text_join(arena, &gains, ", ")));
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
