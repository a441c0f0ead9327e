/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests the parsers of typed values, and the YAML loader's refusal of keys that are not names. */
#include <stdlib.h>
#include <unistd.h>

#include "config/options.h"
#include "tests/unit/support/rig.h"
#include "util/parse.h"
#include "yaml/document.h"

static struct pv_error error;

static void numbers(void **state)
{
	static const char *const wrong[] = {
		"", "0", "101", "-1", "+1", " 1", "1 ", "1.0", "0x10", "1e1", "18446744073709551617"
	};
	uint64_t number;

	(void)state;
	assert_int_equal(pv_parse_number("1", 1, 100, &number, &error), 0);
	assert_int_equal(pv_parse_number("0100", 1, 100, &number, &error), 0);
	assert_int_equal(number, 100);
	for (size_t i = 0; i < PV_COUNT(wrong); i++)
		assert_int_equal(pv_parse_number(wrong[i], 1, 100, &number, &error), -EINVAL);
}

static void durations(void **state)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} right[] = {
		{ "1ms", PV_NS_PER_MS },	{ "1500 us", 1500 * PV_NS_PER_US },
		{ "0.3s", 300 * PV_NS_PER_MS }, { "2M", 120 * PV_NS_PER_S },
		{ "1.5h", 5400 * PV_NS_PER_S }, { "1d", 86400 * PV_NS_PER_S },
	};
	static const char *const wrong[] = { "",     "5",    "s",    "-1s",    "999us",
					     "1.1d", "nans", "1sec", "1e9999s" };
	uint64_t ns;

	(void)state;
	for (size_t i = 0; i < PV_COUNT(right); i++) {
		assert_int_equal(pv_parse_duration(right[i].text, PV_NS_PER_MS, 86400 * PV_NS_PER_S,
						   &ns, &error),
				 0);
		assert_int_equal(ns, right[i].ns);
	}
	for (size_t i = 0; i < PV_COUNT(wrong); i++)
		assert_int_equal(
			pv_parse_duration(wrong[i], PV_NS_PER_MS, 86400 * PV_NS_PER_S, &ns, &error),
			-EINVAL);
	assert_non_null(strstr(error.message, "from 1ms to 1d"));
}

static void shares_and_bit_rates(void **state)
{
	static const struct {
		const char *text;
		double value;
	} shares[] = { { "0", 0 }, { "0.3", 0.3 }, { "10%", 0.1 },
		       { "1", 1 }, { "100 %", 1 }, { "1e-05", 1e-5 } },
	  rates[] = { { "64000", 64e3 }, { "64k", 64e3 },     { "2.5G", 2.5e9 },
		      { "1e9", 1e9 },	 { "10 Gbps", 1e10 }, { "100Mbit/s", 1e8 } };
	static const char *const wrong[] = {
		"", "%", "-1", "nan", "101%", "1%%", "1e", "1MB/s", "G"
	};
	double value;

	(void)state;
	for (size_t i = 0; i < PV_COUNT(shares); i++) {
		assert_int_equal(pv_parse_share(shares[i].text, &value, &error), 0);
		assert_true(value == shares[i].value);
		assert_int_equal(pv_parse_bit_rate(rates[i].text, &value, &error), 0);
		assert_true(value == rates[i].value);
	}
	for (size_t i = 0; i < PV_COUNT(wrong); i++) {
		assert_int_equal(pv_parse_share(wrong[i], &value, &error), -EINVAL);
		assert_int_equal(pv_parse_bit_rate(wrong[i], &value, &error), -EINVAL);
	}
	assert_int_equal(pv_parse_share("10", &value, &error), -EINVAL);
	assert_int_equal(pv_parse_bit_rate("0", &value, &error), -EINVAL);
}

static void times(void **state)
{
	static const char *const wrong[] = {
		"",	      "2030-02-30", "31.01.2030", "2030-01-31T12:00", "2030-01-31T12:00:00",
		"1969-12-30", "2200-01-01"
	};
	char text[PV_TIME_TEXT_SIZE];
	uint64_t ns;

	(void)state;
	assert_int_equal(pv_parse_time("1970-01-02", &ns, &error), 0);
	assert_int_equal(ns, 86400 * PV_NS_PER_S);
	assert_int_equal(pv_parse_time("2030-01-31T12:34:56Z", &ns, &error), 0);
	assert_string_equal(pv_format_time(text, ns), "2030-01-31T12:34:56Z");
	assert_int_equal(pv_parse_time("2030-02-01 00:04:56+11:30", &ns, &error), 0);
	assert_string_equal(pv_format_time(text, ns), "2030-01-31T12:34:56Z");
	for (size_t i = 0; i < PV_COUNT(wrong); i++)
		assert_int_equal(pv_parse_time(wrong[i], &ns, &error), -EINVAL);
}

static void macs(void **state)
{
	static const char *const wrong[] = { "", "02:00:5e:10:00", "02:00:5e:10:00:01:02",
					     "02:00:5e:10:00:0g", "2:0:5e:10:0:1" };
	struct pv_mac mac;

	(void)state;
	assert_int_equal(pv_parse_mac("02-00-5E-10-00-aB", &mac, &error), 0);
	assert_memory_equal(&mac, "\x02\x00\x5e\x10\x00\xab", 6);
	for (size_t i = 0; i < PV_COUNT(wrong); i++)
		assert_int_equal(pv_parse_mac(wrong[i], &mac, &error), -EINVAL);
}

static void prefixes(void **state)
{
	static const char *const wrong[] = { "",	  "/8",	    "10.0.0.0/",    "10.0.0.0/33",
					     "10.0.0/24", "::/129", "10.0.0.0/8/8", "10.1.0.1/16" };
	struct pv_prefix prefix;

	(void)state;
	assert_int_equal(pv_parse_prefix("2001:DB8::/32", &prefix, &error), 0);
	assert_true(prefix.ipv6 && prefix.len == 32 && prefix.address[3] == 0xb8);
	assert_int_equal(pv_parse_prefix("192.0.2.1", &prefix, &error), 0);
	assert_true(!prefix.ipv6 && prefix.len == 32 && prefix.address[3] == 1);
	for (size_t i = 0; i < PV_COUNT(wrong); i++)
		assert_int_equal(pv_parse_prefix(wrong[i], &prefix, &error), -EINVAL);
	assert_non_null(strstr(error.message, "did you mean 10.1.0.0/16?"));
}

static void tags(void **state)
{
	static const char *const wrong[] = { "",
					     "0x",
					     "80010000/16",
					     "0x8001/16",
					     "0x80010000",
					     "0x800100000",
					     "0x80010000/",
					     "0x80010000/33",
					     "0x80010000/8" };
	struct pv_tag_prefix prefix;

	(void)state;
	assert_int_equal(pv_parse_tags("0X800a0000/16", &prefix, &error), 0);
	assert_true(prefix.tag == 0x800a0000 && prefix.len == 16);
	assert_int_equal(pv_parse_tags("0x00000000/0", &prefix, &error), 0);
	for (size_t i = 0; i < PV_COUNT(wrong); i++)
		assert_int_equal(pv_parse_tags(wrong[i], &prefix, &error), -EINVAL);
	assert_non_null(strstr(error.message, "did you mean 0x80000000/8?"));
}

static void names(void **state)
{
	char name[PV_NAME_SIZE], text[PV_NAME_SIZE + 1] = { 0 };

	(void)state;
	memset(text, 'a', PV_NAME_SIZE - 1);
	assert_int_equal(pv_parse_name(text, name, &error), 0);
	text[PV_NAME_SIZE - 1] = 'a';
	assert_int_equal(pv_parse_name(text, name, &error), -EINVAL);
	assert_int_equal(pv_parse_name("", name, &error), -EINVAL);
	/* What is quoted back cannot break the line or steer the terminal. */
	assert_int_equal(pv_parse_name("a\n\033[2J", name, &error), -EINVAL);
	assert_non_null(strstr(error.message, "'a??[2J'"));
}

static void keys_that_are_no_names(void **state)
{
	static const char *const texts[] = { "a: 1\n{b: 2}: 3\n", "a: 1\n? [b]\n: 2\n", "\n{{",
					     "a: 1\n*b : 2\n" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(texts); i++) {
		char file[] = "/tmp/pathval-test-XXXXXX";
		const int fd = mkstemp(file);
		struct pv_doc doc;

		assert_int_equal(write(fd, texts[i], strlen(texts[i])), strlen(texts[i]));
		close(fd);
		pv_doc_open(&doc, PV_NO_FILES, file, &error);
		unlink(file);
		assert_int_equal(pv_doc_close(&doc), -EINVAL);
		assert_string_equal(error.message + strlen(file),
				    ":2: expected the name of a setting here");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers),
		cmocka_unit_test(durations),
		cmocka_unit_test(shares_and_bit_rates),
		cmocka_unit_test(times),
		cmocka_unit_test(macs),
		cmocka_unit_test(prefixes),
		cmocka_unit_test(names),
		cmocka_unit_test(tags),
		cmocka_unit_test(keys_that_are_no_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
