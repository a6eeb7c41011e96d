// SPDX-License-Identifier: GPL-2.0
// An everyday C++ program: containers, algorithms, virtual calls, exceptions and a thread.

#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace search {

struct Filter {
	virtual ~Filter() = default;
	virtual bool keeps(const std::string &word) const = 0;
};

struct NoSevens : Filter {
	bool keeps(const std::string &word) const override
	{
		if (word.find("777") != std::string::npos)
			throw std::invalid_argument(word);
		return word.back() != '7';
	}
};

template <typename Key, typename Value>
size_t build(const Filter &filter, const std::function<Key(int)> &word_of)
{
	std::map<Key, std::vector<Value>> index;
	std::vector<Key> words;

	for (int i = 0; i < 12000; i++) {
		try {
			if (filter.keeps(word_of(i)))
				index[word_of(i)].push_back(i);
		} catch (const std::invalid_argument &) {
		}
	}
	for (const auto &entry : index)
		words.push_back(entry.first);
	std::stable_sort(words.begin(), words.end(), std::greater<Key>());
	return words.size();
}

}

int main()
{
	std::unique_ptr<search::Filter> filter(new search::NoSevens);
	auto word_of = [](int i) { return "a rather long word " + std::to_string(i * 7919 % 10007); };
	size_t theirs = 0;
	std::thread other([&] { theirs = search::build<std::string, long>(*filter, word_of); });
	size_t ours = search::build<std::string, int>(*filter, word_of);

	other.join();
	return ours != theirs;
}
