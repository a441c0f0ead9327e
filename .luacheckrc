-- SPDX-License-Identifier: BSD-3-Clause
-- Only what every Lua has: Wireshark comes with 5.2 or 5.4, depending on its release.
std = "min"
max_line_length = 100
read_globals = {
    "ByteArray", "Dissector", "DissectorTable", "NSTime", "Pref", "Proto", "ProtoExpert",
    "ProtoField", "base", "expert", "ftypes",
}
