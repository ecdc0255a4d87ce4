#include "formats/perf_script_syntax.h"

#include "formats/numbers.h"
#include "io/lines.h"

enum {
	MOST_WORDS = 64,
	ADDRESS_DIGITS = 16,
	/* With the blanks before it, perf pads a field to at least this. Only that tells numbers apart. */
	PERIOD_WIDTH = 11,
	ID_WIDTH = 6,
	BARE_CPU_WIDTH = 4,
	ADDRESS_WIDTH = ADDRESS_DIGITS + 1,
};

struct words {
	struct clew_string items[MOST_WORDS];
	size_t count;
	const char *start, *end;
};

static const char *end_of(struct clew_string text)
{
	return text.text + text.length;
}

static struct clew_string between(const char *start, const char *end)
{
	return (struct clew_string){ start, (size_t)(end - start) };
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_hex_digit(char c)
{
	return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f');
}

static bool all_are(struct clew_string word, bool (*test)(char))
{
	size_t i = 0;
	while (i < word.length && test(word.text[i]))
		i++;
	return i && i == word.length;
}

static struct clew_string next_word(const char *at, const char *end)
{
	while (at < end && clew_is_blank(*at))
		at++;
	const char *start = at;
	while (at < end && !clew_is_blank(*at))
		at++;
	return between(start, at);
}

static size_t width(const struct words *words, size_t i)
{
	return (size_t)(end_of(words->items[i]) - (i ? end_of(words->items[i - 1]) : words->start));
}

static bool ends_in_colon(struct clew_string word)
{
	return word.length > 1 && word.text[word.length - 1] == ':';
}

static bool parse_time(struct clew_string word, double *seconds)
{
	return ends_in_colon(word) && is_digit(*word.text) && memchr(word.text, '.', word.length) &&
	       clew_parse_decimal(word.text, word.length - 1, seconds);
}

static bool is_cpu(struct clew_string word)
{
	return word.length > 2 && *word.text == '[' && word.text[word.length - 1] == ']' &&
	       is_digit(word.text[word.length - 2]);
}

static bool parse_id(struct clew_string word, uint32_t *id)
{
	double number = 0;
	if (clew_string_is(word, "-1") ||
	    (all_are(word, is_digit) && clew_parse_decimal(word.text, word.length, &number) &&
	     number <= UINT32_MAX)) {
		*id = (uint32_t)number;
		return true;
	}
	return false;
}

/** A number alone is a tid, and stands for the pid too. */
static bool parse_ids(struct clew_string word, struct clew_script_header *header)
{
	const char *slash = memchr(word.text, '/', word.length);
	uint32_t pid, tid;
	if (!parse_id(slash ? between(word.text, slash) : word, &pid) ||
	    !parse_id(slash ? between(slash + 1, end_of(word)) : word, &tid))
		return false;
	header->pid = pid;
	header->tid = tid;
	return true;
}

/** The letters of the field "misc", such as K for the kernel. */
static bool is_mode_letter(char c)
{
	return c && strchr("KUHGgMESp", c);
}

/** The field "tod" is two words: "2027-01-02 12:58:05.104255". */
static bool ends_in_date(const struct words *words, size_t end)
{
	if (end < 2)
		return false;
	struct clew_string date = words->items[end - 2], time = words->items[end - 1];
	return date.length == strlen("YYYY-MM-DD") && date.text[strlen("YYYY")] == '-' &&
	       time.length > strlen("hh:mm:ss") && time.text[strlen("hh")] == ':';
}

/** With --Latency, the CPU has no brackets. */
static bool ends_in_bare_cpu(const struct words *words, size_t end)
{
	return end > 2 && width(words, end - 1) == BARE_CPU_WIDTH &&
	       all_are(words->items[end - 1], is_digit) && width(words, end - 2) >= ID_WIDTH &&
	       parse_ids(words->items[end - 2], &(struct clew_script_header){ 0 });
}

/** Reads the words before @p end from the right, so that the name may hold spaces and digits. */
static void parse_thread(const struct words *words, size_t end, struct clew_script_header *header)
{
	if (ends_in_date(words, end))
		end -= 2;
	if (end > 1 && all_are(words->items[end - 1], is_mode_letter) &&
	    (is_cpu(words->items[end - 2]) || parse_ids(words->items[end - 2], header)))
		end--;
	end -= end && (is_cpu(words->items[end - 1]) || ends_in_bare_cpu(words, end));
	header->has_id = end && parse_ids(words->items[end - 1], header);
	end -= header->has_id;
	if (end)
		header->comm = between(words->items[0].text, end_of(words->items[end - 1]));
}

static size_t find_address(const struct words *words, size_t from)
{
	for (size_t i = from; i < words->count; i++) {
		bool is_padded = width(words, i) >= ADDRESS_WIDTH;
		if ((is_padded || (i == from && i && words->end[-1] == ')')) &&
		    all_are(words->items[i], is_hex_digit))
			return i;
	}
	return words->count;
}

/** A thread's name may end in a colon too, so an event after a number is preferred. */
static size_t find_event(const struct words *words, size_t end)
{
	size_t found = end;
	for (size_t i = 0; i < end; i++) {
		if (!ends_in_colon(words->items[i]))
			continue;
		found = i;
		if (i && (is_digit(end_of(words->items[i - 1])[-1]) || is_cpu(words->items[i - 1])))
			break;
	}
	return found;
}

static bool parse_period(struct clew_string word, struct clew_script_header *header)
{
	return all_are(word, is_digit) && clew_parse_decimal(word.text, word.length, &header->period);
}

/** Returns the index of the first word after the event. */
static size_t parse_timed(const struct words *words, size_t time, struct clew_script_header *header)
{
	parse_thread(words, time, header);
	header->has_time = header->is_certain = true;
	size_t next = time + 1;
	bool event_follows = next + 1 < words->count && ends_in_colon(words->items[next + 1]);
	next += next < words->count && (event_follows || width(words, next) < ADDRESS_WIDTH) &&
		parse_period(words->items[next], header);
	if (next < words->count && ends_in_colon(words->items[next]))
		header->event = words->items[next++];
	return next;
}

static size_t parse_untimed(const struct words *words, struct clew_script_header *header)
{
	size_t address = find_address(words, 0), event = find_event(words, address), end = event;
	if (event < address)
		header->event = words->items[event];
	if (end && (width(words, end - 1) >= PERIOD_WIDTH ||
		    (end > 1 && event < address && is_cpu(words->items[end - 2]))))
		end -= parse_period(words->items[end - 1], header);
	parse_thread(words, end, header);
	header->is_certain = address < words->count || (header->has_id && event + 1 == words->count);
	return event + (event < address);
}

struct clew_script_header clew_parse_script_header(struct clew_string line)
{
	struct words words;
	words.count = 0;
	words.start = line.text;
	words.end = end_of(line);
	for (struct clew_string word = next_word(line.text, words.end);
	     word.length && words.count < MOST_WORDS; word = next_word(end_of(word), words.end))
		words.items[words.count++] = word;

	struct clew_script_header header = { 0 };
	static const char mark[] = "PERF_RECORD_";
	for (size_t i = 0; i < words.count; i++)
		header.is_other_record |= words.items[i].length >= strlen(mark) &&
					  memcmp(words.items[i].text, mark, strlen(mark)) == 0;
	size_t time = 0;
	while (time < words.count && !parse_time(words.items[time], &header.seconds))
		time++;
	size_t rest =
		time < words.count ? parse_timed(&words, time, &header) : parse_untimed(&words, &header);
	size_t address = find_address(&words, rest);
	// With the field "addr", the address of the data comes first.
	if (address + 1 < words.count && find_address(&words, address + 1) == address + 1 &&
	    width(&words, address + 1) >= ADDRESS_WIDTH)
		address++;
	if (address < words.count)
		header.frame = between(words.items[address].text, words.end);
	return header;
}

struct clew_string clew_script_without_details(struct clew_string line)
{
	static const char *const marks[] = { " ABI", " ilen", " insn" };
	if (line.length > 1 && *line.text == '|' && is_digit(line.text[1]))
		return between(line.text, line.text);
	for (const char *colon = line.text; (colon = memchr(colon, ':', (size_t)(end_of(line) - colon)));
	     colon++) {
		bool is_scope = colon + 1 < end_of(line) && colon[1] == ':';
		for (size_t i = 0; i < CLEW_COUNT(marks) && !is_scope; i++) {
			size_t length = strlen(marks[i]);
			if ((size_t)(colon - line.text) >= length &&
			    memcmp(colon - length, marks[i], length) == 0)
				return clew_trim_end(between(line.text, colon - length));
		}
	}
	return line;
}

static struct clew_string without_offset(struct clew_string text)
{
	size_t length = text.length, mark = strlen("+0x");
	while (length && is_hex_digit(text.text[length - 1]))
		length--;
	bool has_offset = length >= mark && memcmp(text.text + length - mark, "+0x", mark) == 0;
	return (struct clew_string){ text.text, has_offset ? length - mark : text.length };
}

/** Moves a last part in parentheses out of @p text, unless it is a function's parameter list. */
static struct clew_string take_dso(struct clew_string *text)
{
	const char *end = end_of(*text), *open = end;
	if (!text->length || end[-1] != ')')
		return between(end, end);
	int depth = 0;
	do {
		open--;
		depth += (*open == ')') - (*open == '(');
	} while (depth && open > text->text);
	if (depth || (open > text->text && open[-1] != ' '))
		return between(end, end);
	struct clew_string dso = between(open + 1, end - 1);
	if (open[1] != '/' && open[1] != '[' && memchr(dso.text, ' ', dso.length))
		return between(end, end);
	*text = clew_trim_end(between(text->text, open));
	return without_offset(dso);
}

bool clew_parse_script_frame(struct clew_string line, struct clew_script_frame *ret)
{
	struct clew_string address = next_word(line.text, end_of(line));
	if (!all_are(address, is_hex_digit) || address.length > ADDRESS_DIGITS)
		return false;
	struct clew_string rest = clew_trim(between(end_of(address), end_of(line)));
	ret->dso = take_dso(&rest);
	ret->symbol = without_offset(rest);
	ret->is_inlined = clew_string_is(ret->dso, "inlined");
	ret->in_kernel =
		clew_string_is(ret->dso, "[kernel.kallsyms]") ||
		(address.length == ADDRESS_DIGITS && memcmp(address.text, "ffff", strlen("ffff")) == 0);
	if (ret->is_inlined || clew_string_is(ret->dso, "[unknown]"))
		ret->dso.length = 0;
	if (clew_string_is(ret->symbol, "[unknown]"))
		ret->symbol.length = 0;
	return true;
}
