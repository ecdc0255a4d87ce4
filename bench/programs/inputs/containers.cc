#include <algorithm>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

template <class Key> std::string summarise(std::vector<Key> keys)
{
	std::map<Key, std::variant<int, std::string, std::vector<Key>>> ordered;
	std::unordered_map<Key, std::function<int()>> hashed;
	std::stable_sort(keys.begin(), keys.end());
	std::ostringstream out;
	for (const Key &key : keys) {
		ordered[key] = keys;
		hashed[key] = [&] { return int(ordered.size()); };
		out << key << hashed[key]();
	}
	return out.str();
}

template std::string summarise(std::vector<int>);
template std::string summarise(std::vector<double>);
template std::string summarise(std::vector<std::string>);
