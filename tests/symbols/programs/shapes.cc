#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

volatile int sink;

namespace
{
struct Hidden {
	__attribute__((always_inline)) void touch(int value)
	{
		sink = value * 3;
	}
};
} // namespace

namespace shapes
{
__attribute__((noinline)) int tally(std::vector<std::string> &words)
{
	std::sort(words.begin(), words.end(), [](auto &a, auto &b) { return a.size() < b.size(); });
	std::map<std::string, int> counts;
	for (auto &word : words)
		Hidden().touch(++counts[word]);
	if (counts.empty())
		throw std::runtime_error("no words");
	return counts.begin()->second;
}
} // namespace shapes

int main(int argc, char **argv)
{
	std::vector<std::string> words(argv, argv + argc);
	return shapes::tally(words) - 1;
}
