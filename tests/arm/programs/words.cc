// Ordinary C++ on a thread: containers, the allocator, streams and destructors.
#include <map>
#include <sstream>
#include <string>
#include <thread>

__attribute__((noipa)) static size_t count_words(int round)
{
	std::map<std::string, int> counts;
	for (int i = 0; i < 100; i++) {
		std::ostringstream word;
		word << "a word that is too long to be held in place " << (i * 31 + round) % 47;
		counts[word.str()]++;
	}
	return counts.size();
}

int main()
{
	std::thread([] {
		for (int round = 0; round < 300; round++)
			count_words(round);
	}).join();
}
