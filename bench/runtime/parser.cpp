// An everyday recursive-descent JSON parser: it owns what it has built, and throws on bad input.
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace
{
struct Value {
	double number = 0;
	std::string text;
	std::vector<std::unique_ptr<Value>> items;
	std::map<std::string, std::unique_ptr<Value>> members;
};

struct ParseError : std::runtime_error {
	size_t position;
	ParseError(const char *what, size_t position) : std::runtime_error(what), position(position)
	{
	}
};

struct Parser {
	std::string_view input;
	size_t position = 0;

	char peek()
	{
		while (position < input.size() && input[position] == ' ')
			position++;
		if (position == input.size())
			throw ParseError("the input ends too soon", position);
		return input[position];
	}

	bool accept(char wanted)
	{
		bool matches = peek() == wanted;
		position += matches;
		return matches;
	}

	void expect(char wanted)
	{
		if (!accept(wanted))
			throw ParseError("unexpected character", position);
	}

	std::string string()
	{
		expect('"');
		size_t end = input.find('"', position);
		if (end == input.npos)
			throw ParseError("a string has no end", position);
		std::string text(input.substr(position, end - position));
		position = end + 1;
		return text;
	}

	double number()
	{
		size_t used;
		double result = std::stoi(std::string(input.substr(position, 8)), &used);
		position += used;
		return result;
	}

	void array(Value &into)
	{
		do
			into.items.push_back(value());
		while (accept(','));
		expect(']');
	}

	void object(Value &into)
	{
		do {
			std::string key = string();
			expect(':');
			into.members[key] = value();
		} while (accept(','));
		expect('}');
	}

	std::unique_ptr<Value> value()
	{
		auto result = std::make_unique<Value>();
		if (accept('['))
			array(*result);
		else if (accept('{'))
			object(*result);
		else if (peek() == '"')
			result->text = string();
		else
			result->number = number();
		return result;
	}
};
} // namespace

bool rejects(long which)
{
	static const char *const inputs[] = {
		R"({"user": {"name": "ada", "roles": ["admin", {"scope": nope}]}})",
		R"([1, 2, [3, [4, [5, )",
		R"({"id": 7 "next": 8})",
		R"({"items": [{"sku": "a-1", "count": 2}, {"sku": "b-2)",
		R"(<html>)",
		R"([{"a": {"b": {"c": [1, 2}}}])",
		R"({"matrix": [[1, 2], [3, four]]})",
	};
	try {
		Parser{ inputs[which % std::size(inputs)] }.value();
	} catch (const std::exception &) {
		return true;
	}
	return false;
}
