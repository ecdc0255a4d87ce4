#include "analysis/amounts.h"
#include "analysis/trust.h"
#include "cli/report.h"

enum {
	SHARE_WIDTH = 8,
	MOST_PER_TOPIC = 10,
};

static void print_records(struct clew_printer *printer, const struct clew_trust *trust)
{
	static const char *const keys[] = { "topic", "what", "module", "percent", "remedy", NULL };
	static const char *const topics[] = { "coverage", "lost", "throttled", "broken", "unnamed", "note" };
	clew_records_start(printer, "rows", keys);
	CLEW_EACH(finding, &trust->findings) {
		clew_field_text(printer, topics[finding->topic]);
		clew_field_text(printer, finding->what);
		clew_field_text(printer, finding->module);
		clew_field_number(printer, finding->percent);
		clew_field_text(printer, finding->remedy);
	}
}

static void add_known_number(struct clew_json *json, const char *key, double number)
{
	clew_json_text(json, key);
	if (isnan(number))
		clew_json_null(json);
	else
		clew_json_number(json, number);
}

static void add_json_members(struct clew_json *json, const struct clew_trust *trust,
			     const struct clew_provenance *provenance)
{
	bool is_charged = provenance->charged_cpu_ms > 0;
	add_known_number(json, "whole_percent", trust->whole_percent);
	add_known_number(json, "named_percent", trust->named_percent);
	add_known_number(json, "sampled_cpu_ms", is_charged ? trust->sampled_cpu_ms : NAN);
	add_known_number(json, "charged_cpu_ms", is_charged ? provenance->charged_cpu_ms : NAN);
	clew_json_member_number(json, "lost_samples", (double)provenance->lost_samples);
	clew_json_member_number(json, "throttles", (double)provenance->throttles);
}

static void print_finding(struct clew_printer *printer, const struct clew_finding *finding)
{
	CLEW_AUTO(free) char *what = clew_finding_describe(finding);
	clew_print(printer, CLEW_INK_PLAIN, "%*s  ", SHARE_WIDTH,
		   clew_percentage(finding->percent, false).text);
	clew_print_paragraph(printer, CLEW_INK_PLAIN, what);
	if (*finding->remedy) {
		clew_print(printer, CLEW_INK_GREEN, "%*s  Remedy: ", SHARE_WIDTH, "");
		clew_print_paragraph(printer, CLEW_INK_PLAIN, finding->remedy);
	}
}

static void print_text(struct clew_printer *printer, const struct clew_trust *trust, size_t limit)
{
	size_t in_topic = 0;
	CLEW_EACH(finding, &trust->findings) {
		if (finding == trust->findings.items || finding[-1].topic != finding->topic) {
			clew_print_paragraph(printer, CLEW_INK_BOLD, clew_topic_title(finding->topic));
			in_topic = 0;
		}
		if (in_topic < limit)
			print_finding(printer, finding);
		else if (in_topic == limit)
			clew_print_paragraph(printer, CLEW_INK_FAINT,
					     "Smaller ones are hidden; --limit 0 shows them.");
		in_topic++;
	}
	if (!trust->findings.count)
		clew_print_paragraph(printer, CLEW_INK_PLAIN, CLEW_NO_FINDINGS);
}

void clew_report_trust(struct clew_report *report)
{
	struct clew_printer *printer = &report->printer;
	const struct clew_source *source = report->result->source;
	CLEW_AUTO(trust) struct clew_trust trust;
	clew_trust_assess(source, 0, &trust);
	clew_report_heading(report);
	if (printer->json)
		add_json_members(printer->json, &trust, &source->parts.items[0].profile->provenance);
	if (printer->style == CLEW_STYLE_TEXT)
		print_text(printer, &trust, report->options->limit ? report->options->limit : MOST_PER_TOPIC);
	else
		print_records(printer, &trust);
}
