// Keeps a C++ compiler busy for a few seconds: make demo CMD="g++ -O2 -c examples/large.cc -o /dev/null"
#include <algorithm>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

template <int Variant> std::string most_common(const std::string &text)
{
	struct Tally {
		std::string word;
		long counts[Variant];
	};
	const std::regex word("[a-z]+");
	std::unordered_map<std::string, Tally> tallies;
	for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match)
		tallies.try_emplace(match->str(), Tally{ match->str(), {} }).first->second.counts[0]++;
	std::vector<Tally> ranked;
	for (const auto &entry : tallies)
		ranked.push_back(entry.second);
	std::stable_sort(ranked.begin(), ranked.end(),
			 [](const Tally &a, const Tally &b) { return a.counts[0] > b.counts[0]; });
	std::ostringstream out;
	for (const Tally &tally : ranked)
		out << tally.word << ' ' << tally.counts[0] << '\n';
	return out.str();
}

std::string report(const std::string &text)
{
	return most_common<1>(text) + most_common<2>(text) + most_common<3>(text);
}
