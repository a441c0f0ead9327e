-- SPDX-License-Identifier: BSD-3-Clause
-- Wireshark's dissector for pathval. docs/how-to/wireshark.md tells how to install it and lists the
-- fields, whose names must not change. It has no keys, and verifies nothing.

local pathval = Proto("pathval", "Path Validation")

local VERSION = 1
local UDP_PORT, IP_PROTOCOL, ETHERTYPE = 7253, 253, 0x88b5
local MAX_HOPS, MAX_WORKERS, MAX_PIECES, MAX_MESSAGE = 32, 64, 128, 40000
local MAX_NESTING = 8 -- of pathval within pathval; Lua's own stack ends not far beyond

local DATA, CONTROL, CONFIRMATION, ERROR, PROBE = 0, 1, 2, 3, 4
local REQUEST, REFUSAL = 1, 3
local SESSION, DESTINATIONS_AUDIT = 0, 2

---------------------------------------------------------------------------------------------------
-- Protocols and fields

-- The options that a path can set, by their index in the protocol's list. A charter also encodes
-- an option's word by its index.
local MODE = { [0] = { "mode", words = { "soft", "hard" } } }
local OV_BYTES = { [1] = { "ov_bytes" } }
local GROUP_SIZE = { [0] = { "group_size", words = { 16, 8, 4, 2, 1 } } }
local GROUP_BITS = { [0] = { "group_bits", words = { 2048, 500, 600, 768, 1024, 3072 } } }
local BINDING = { "binding", words = { "paper", "full" } }
local SAS_OPTIONS = { [0] = { "modulus_bits", words = { 2048, 3072 } }, [2] = BINDING }

-- The forms that a proof of Atomos can take: the size of the key, and the lengths of the parts.
local PUBLISHED = {
    size = "atomos.group_bits",
    parts = { "atomos.r", "atomos.sigma", "atomos.u" },
    { bits = 500, 8, 35, 63 },
    { bits = 600, 8, 37, 75 },
    { bits = 768, 8, 38, 96 },
    { bits = 1024, 8, 41, 128 },
    { bits = 2048, 8, 49, 256 },
    { bits = 3072, 8, 53, 384 },
}
local SAS = {
    size = "atomos.modulus_bits",
    parts = { "atomos.s", "atomos.t", "atomos.b" },
    { bits = 2048, 256, 32, 4 },
    { bits = 3072, 384, 32, 4 },
}

-- The protocols by their number. The family selects the function in HEADERS that reads the header.
local PROTOCOLS = {
    { "epic-l0", family = "epic", level = 0 },
    { "epic-l1", family = "epic", level = 1 },
    { "epic-l2", family = "epic", level = 2 },
    { "epic-l3", family = "epic", level = 3, confirms = true, options = MODE },
    { "epic-l4", family = "epic", level = 4, confirms = true, options = MODE },
    { "opt", family = "opt", front = { "opt.pvf" }, tag = "opt.opv", last = "opt.opv_d",
        confirms = true },
    { "opt-ext", family = "opt", front = { "opt.pvf", "opt.pvf_d" }, tag = "opt.opv",
        last = "opt.opv_d", confirms = true, options = { [1] = BINDING }, has_binding = true },
    { "opt-origin", family = "opt", front = {}, tag = "opt.ov", last = "opt.ov_d",
        options = OV_BYTES },
    { "opt-trace", family = "opt", front = { "opt.pvf" }, confirms = true },
    { "opt-retro", family = "opt", front = { "opt.pvf" }, last = "opt.ov_d" },
    { "icing", family = "icing" },
    { "symphony", family = "symphony", options = GROUP_SIZE },
    { "symphony-pr", family = "symphony", regroups = true, options = GROUP_SIZE },
    { "atomos", family = "atomos", forms = PUBLISHED, options = GROUP_BITS },
    { "atomos-sas", family = "atomos", forms = SAS, options = SAS_OPTIONS, has_binding = true },
}

local PROTOCOL_NAMES = { [0] = "none" }
for number, protocol in ipairs(PROTOCOLS) do
    PROTOCOL_NAMES[number] = protocol[1]
end

-- Returns the protocol with a number, or a stand-in for one that this file does not describe.
local function protocol_with(number)
    return PROTOCOLS[number] or { ("protocol %d"):format(number), family = "unknown" }
end

local KINDS = { [0] = "data", "control", "confirmation", "error", "probe" }
local ERROR_CAUSES = { "hop_expired", "bad_proof", "unknown_link", "too_big", "unknown_session" }
local PROBE_TYPES = {
    "question", "answer", "request", "grant", "report", "size question", "size answer",
    [10] = "measurement",
}
local HEALTHS = { [0] = "unknown", "up", "down", "degraded" }
local STEPS = { "request", "answer", "refusal", "measurement question", "measurement answer" }
local PURPOSES = { [0] = "session", "source's audit", "destination's audit" }
local REFUSAL_CAUSES = { [0] = "refuses", "next node is silent", "epoch is too old to audit" }

-- Each field has its name after "pathval.", its type and its label. A number's length follows from
-- its type. A stamp stands for three fields: the time, and below it ".raw" and ".worker".
local FIELDS = {
    { "version", "uint8", "Version" },
    { "protocol", "uint8", "Protocol", names = PROTOCOL_NAMES },
    { "kind", "uint8", "Kind", names = KINDS },
    { "flags", "uint8", "Flags", hex = true, mask = 0xf0 },
    { "epoch_bits", "uint8", "Low bits of the epoch", mask = 0x0f },
    { "hop", "uint8", "Hop that validates next" },
    { "hops", "uint8", "Number of hops" },
    { "payload_len", "uint16", "Payload length" },
    { "header_len", "uint16", "Header length" },
    { "unknown_header", "bytes", "Header of an unknown protocol" },
    { "stamp", "stamp", "Stamp" },
    { "session_id", "bytes", "SessionID", length = 16 },
    { "data_hash", "bytes", "DataHash", length = 16 },
    { "data_hash_tail", "bytes", "Rest of the payload's hash", length = 16 },
    { "next", "bytes", "Fields of the hop that validates next" },
    { "payload", "bytes", "Payload" },
    { "trailer", "bytes", "Bytes after the payload" },

    { "epic.v_sd", "bytes", "V_SD", length = 16 },
    { "epic.src_node", "uint32", "SRC node" },
    { "epic.src_host", "uint32", "SRC host", hex = true },
    { "epic.dest_node", "uint32", "DEST node" },
    { "epic.dest_host", "uint32", "DEST host", hex = true },
    { "epic.ts_path", "time", "TS_path" },
    { "epic.expiry", "uint16", "Expiry" },
    { "epic.valid_before", "time", "Valid before" },
    { "epic.ingress", "uint16", "Ingress" },
    { "epic.egress", "uint16", "Egress" },
    { "epic.s", "bytes", "S_i", length = 2 },
    { "epic.v", "bytes", "V_i", length = 3 },

    { "opt.ov_len", "uint8", "Length of the OVs" },
    { "opt.pvf", "bytes", "PVF", length = 16 },
    { "opt.pvf_d", "bytes", "PVF^D", length = 16 },
    { "opt.receiver", "uint32", "Receiver" },
    { "opt.egress", "uint16", "Egress" },
    { "opt.opv", "bytes", "OPV_i", length = 16 },
    { "opt.opv_d", "bytes", "OPV_D", length = 16 },
    { "opt.ov", "bytes", "OV_i" },
    { "opt.ov_d", "bytes", "OV_D", length = 16 },

    { "icing.expire", "uint16", "Expire" },
    { "icing.proofs", "bytes", "Proofs", length = 12 },
    { "icing.hardener", "bytes", "Hardener", length = 4 },
    { "icing.v_0", "bytes", "Proofs of V_0", length = 12 },
    { "icing.id", "bytes", "ID", length = 20 },
    { "icing.tag", "uint32", "Tag", hex = true },
    { "icing.block", "uint16", "Block", hex = true },
    { "icing.egress", "uint16", "Egress" },
    { "icing.error.index", "uint8", "Node that made the error" },
    { "icing.error.cause", "uint8", "Cause", names = ERROR_CAUSES },
    { "icing.error.hash", "bytes", "H of the original", length = 31 },

    { "symphony.group_tag", "uint32", "GroupTag", hex = true },
    { "symphony.group_size", "uint8", "GroupSize" },
    { "symphony.order_tag", "uint8", "OrderTag" },
    { "symphony.former", "uint8", "Former" },
    { "symphony.sigma", "bytes", "Sigma" },
    { "symphony.v", "bytes", "Share of V_i" },
    { "symphony.original_stamp", "stamp", "Original stamp" },
    { "symphony.epsilon", "bytes", "Epsilon", length = 16 },

    { "atomos.group_bits", "uint16", "Bits of the group" },
    { "atomos.r", "uint64", "r, the sum of the ids" },
    { "atomos.sigma", "bytes", "Sigma" },
    { "atomos.u", "bytes", "u" },
    { "atomos.modulus_bits", "uint16", "Bits of the moduli" },
    { "atomos.s", "bytes", "s" },
    { "atomos.t", "bytes", "t" },
    { "atomos.b", "uint32", "b", hex = true },

    { "receipt", "none", "Receipt" },
    { "receipt.stamp", "stamp", "Stamp of the packet" },
    { "receipt.flags", "uint8", "Flags", hex = true },
    { "receipt.failed", "bool", "End-to-end proof failed", mask = 0x01 },
    { "receipt.proof", "bytes", "Proof" },

    { "probe.type", "uint8", "Type of probe", names = PROBE_TYPES },
    { "probe.value", "uint64", "Value" },
    { "probe.time", "time", "Time of the question" },
    { "probe.fallback", "uint32", "Node that caused a fallback" },
    { "probe.length", "uint16", "Length with padding" },
    { "probe.serial", "uint32", "Questions before this one" },
    { "probe.source_sent", "uint32", "Packets that the source has sent" },
    { "probe.destination_delivered", "uint32", "Packets that the destination has validated" },
    { "probe.destination_sent", "uint32", "Packets that the destination has sent" },
    { "probe.rtt_us", "uint32", "Round-trip time in microseconds" },
    { "probe.interval_ms", "uint32", "Milliseconds until the next question" },
    { "probe.mtu", "uint16", "MTU of the path" },
    { "probe.health", "uint8", "State of the path", names = HEALTHS },
    { "probe.padding", "bytes", "Padding" },
    { "probe.tag", "bytes", "Tag", length = 16 },
    { "probe.sealed", "bytes", "Sealed request" },

    { "control.message_id", "uint64", "Message", hex = true },
    { "control.sender", "uint32", "Sender" },
    { "control.message_len", "uint16", "Message length" },
    { "control.piece", "uint8", "Piece" },
    { "control.pieces", "uint8", "Number of pieces" },
    { "control.payload_hash", "bytes", "Hash of the payload", length = 16 },
    { "control.mac", "bytes", "MAC", length = 16 },
    { "control.piece_in", "frame", "Piece in frame" },
    { "control.reassembled_in", "frame", "Reassembled in frame" },
    { "hello.received", "uint64", "Stamp of the question's arrival", hex = true },
    { "hello.cookie", "uint64", "Cookie", hex = true },
    { "drain.router", "uint32", "Router" },
    { "drain.time_ns", "uint64", "Time in nanoseconds" },
    { "drain.draining", "uint8", "Is draining" },
    { "drain.signature", "bytes", "Signature", length = 64 },

    { "message", "none", "Message" },
    { "message.step", "uint8", "Step", names = STEPS },
    { "charter", "none", "Charter" },
    { "charter.time", "time", "Time" },
    { "charter.epoch", "uint64", "Epoch" },
    { "charter.purpose", "uint8", "Purpose", names = PURPOSES },
    { "charter.flags", "uint8", "Flags", hex = true },
    { "charter.backup", "bool", "Backup", mask = 0x01 },
    { "charter.version", "uint8", "Version of set-up" },
    { "charter.protocol", "uint8", "Protocol", names = PROTOCOL_NAMES },
    { "charter.hops", "uint8", "Number of hops" },
    { "charter.digest", "bytes", "Digest", length = 32 },
    { "charter.name", "string", "Name of the path" },
    { "charter.node", "uint32", "Node" },
    { "charter.block", "uint16", "Block of tags", hex = true },
    { "charter.options", "uint8", "Number of options" },
    { "charter.option", "string", "Option" },
    { "charter.option.place", "uint8", "Place" },
    { "charter.option.value", "uint32", "Value" },
    { "charter.signature", "bytes", "Signature", length = 64 },
    { "entry", "none", "Entry" },
    { "entry.node", "uint32", "Node" },
    { "entry.forward", "bytes", "Public part of the forward grant" },
    { "entry.reverse", "bytes", "Public part of the reverse grant" },
    { "entry.sealed", "bytes", "Sealed parts" },
    { "entry.signature", "bytes", "Signature", length = 64 },
    { "refusal", "none", "Refusal" },
    { "refusal.node", "uint32", "Node" },
    { "refusal.cause", "uint8", "Cause", names = REFUSAL_CAUSES },
    { "refusal.reason", "string", "Reason" },
    { "refusal.signature", "bytes", "Signature", length = 64 },
}

-- Each expert info has its name after "pathval.expert.", its group, its severity and its summary.
local EXPERTS = {
    { "truncated", "MALFORMED", "ERROR", "Shorter than its fields say" },
    { "invalid", "MALFORMED", "ERROR", "A value that the format does not allow" },
    { "unknown", "UNDECODED", "WARN", "A number that this dissector does not know" },
    { "not_captured", "UNDECODED", "NOTE", "The capture has only the start of the packet" },
    { "undecoded", "UNDECODED", "NOTE", "The inner packet was not dissected to its end" },
    { "guessed", "ASSUMPTION", "WARN", "The size of the proof is a guess" },
    { "failure", "RESPONSE_CODE", "WARN", "A node reports a failure" },
}

local TYPES = {
    uint8 = { ftypes.UINT8, length = 1 },
    uint16 = { ftypes.UINT16, length = 2 },
    uint32 = { ftypes.UINT32, length = 4 },
    uint64 = { ftypes.UINT64, length = 8 },
    bool = { ftypes.BOOLEAN, display = 8 },
    time = { ftypes.ABSOLUTE_TIME, display = base.UTC },
    stamp = { ftypes.ABSOLUTE_TIME, display = base.UTC },
    bytes = { ftypes.BYTES, display = base.NONE },
    string = { ftypes.STRING, display = base.NONE },
    frame = { ftypes.FRAMENUM, display = base.NONE },
    none = { ftypes.NONE, display = base.NONE },
}

local fields, specs, experts = {}, {}, {}

-- Registers an entry of FIELDS with Wireshark.
local function define(spec)
    local name, form, label = spec[1], TYPES[spec[2]], spec[3]
    local display = form.display or (spec.hex and base.HEX or base.DEC)

    spec.length = spec.length or form.length
    spec.is_small_number = form.length ~= nil and form.length <= 4
    specs[name] = spec
    fields[name] = ProtoField.new(label, "pathval." .. name, form[1], spec.names, display,
        spec.mask)
    if spec[2] == "stamp" then
        define({ name .. ".raw", "uint64", "As sent", hex = true })
        define({ name .. ".worker", "uint8", "Worker", mask = MAX_WORKERS - 1 })
    end
end

for _, spec in ipairs(FIELDS) do
    define(spec)
end
for _, spec in ipairs(EXPERTS) do
    experts[spec[1]] = ProtoExpert.new("pathval.expert." .. spec[1], spec[4],
        expert.group[spec[2]], expert.severity[spec[3]])
end
pathval.fields, pathval.experts = fields, experts

---------------------------------------------------------------------------------------------------
-- Reading

-- A reader walks a buffer up to its limit, and adds what it passes to its tree. Where it cannot go
-- on, it leaves expert info and throws STOP. So the code that uses it needs no bounds checks.
local Reader = {}
Reader.__index = Reader

local STOP = {}

local function new_reader(tvb, tree)
    return setmetatable({
        tvb = tvb, tree = tree, at = 0, limit = tvb:reported_len(), captured = tvb:len(),
    }, Reader)
end

-- Adds the named expert info to the tree.
function Reader:note(name, text)
    self.tree:add_proto_expert_info(experts[name], text)
end

-- Adds the named expert info, and gives up on the packet.
function Reader:stop(name, text)
    self:note(name, text)
    self.stopped = name
    error(STOP)
end

-- Marks the packet as invalid unless good is true. Reading goes on either way.
function Reader:expect(good, text)
    if not good then
        self:note("invalid", text)
    end
end

function Reader:left()
    return self.limit - self.at
end

-- Returns the range of the next bytes, as far as they are captured, without advancing.
function Reader:ahead(length)
    return self.tvb(self.at, math.min(length, self:left(), self.captured - self.at))
end

-- Stops unless that many bytes are left before the limit.
function Reader:need(length, what)
    if length > self:left() then
        self:stop("truncated",
            ("%s needs %d bytes, and %d are left"):format(what, length, self:left()))
    end
end

-- Advances over that many bytes and returns their range, but adds nothing to the tree.
function Reader:pass(length, what)
    self:need(length, what)
    if self.at + length > self.captured then
        self:stop("not_captured", "The capture ends in: " .. what)
    end
    self.at = self.at + length
    return self.tvb(self.at - length, length)
end

-- Reads the named field and adds it to the tree. Returns its value (its range, unless it is a
-- number of up to 32 bits), its item and its range. An empty field gets no item.
function Reader:take(name, length)
    local spec = specs[name]
    local range = self:pass(length or spec.length, spec[3])
    local item = range:len() > 0 and self.tree:add(fields[name], range) or nil

    return spec.is_small_number and range:uint() or range, item, range
end

-- Reads an enumerated field, and notes an unknown value. Returns the value and its name.
function Reader:take_named(name)
    local spec, value = specs[name], self:take(name)

    if not spec.names[value] then
        self:note("unknown", ("%s: %d is unknown"):format(spec[3], value))
    end
    return value, spec.names[value] or ("unknown (%d)"):format(value)
end

-- Reads a field that follows a two-byte length.
function Reader:take_counted(name)
    return self:take(name, self:pass(2, specs[name][3]):uint())
end

-- Reads a field that follows a two-byte length, and returns it as printable text.
function Reader:take_text(name)
    local length = self:take_counted(name):len()

    return length > 0 and self.tvb:raw(self.at - length, length):gsub("[^ -~]", "?") or ""
end

-- Reads a stamp. Its low bits are the worker's number, except in a control packet.
function Reader:take_stamp(name, of_control)
    local range = self:pass(8, specs[name][3])
    local fraction = range(4, 4):uint()
    local worker = of_control and 0 or fraction % MAX_WORKERS
    local nanoseconds = math.floor((fraction - worker) / 2 ^ 32 * 1e9)
    local item = self.tree:add(fields[name], range, NSTime.new(range(0, 4):uint(), nanoseconds))

    item:add(fields[name .. ".raw"], range)
    if not of_control then
        item:add(fields[name .. ".worker"], range(7, 1))
    end
end

-- Adds a value that follows from the packet, but is not in it.
local function derive(tree, name, value)
    tree:add(fields[name], value):set_generated()
end

-- Calls read() with the item as the tree, and sets the item's length to the bytes that were read.
function Reader:under(item, read, ...)
    local outer, start = self.tree, self.at

    self.tree = item
    local result = read(self, ...)
    self.tree = outer
    item:set_len(self.at - start)
    return result
end

-- Calls read() under a new item for the named field.
function Reader:group(name, read, ...)
    return self:under(self.tree:add(fields[name], self:ahead(self:left())), read, ...)
end

-- Calls read() under an item for one hop, which is marked if that hop validates next.
function Reader:hop(packet, index, label, length, read)
    local range = self:ahead(length)
    local item

    label = label:format(index)
    if index == packet.hop and range:len() > 0 then
        item = self.tree:add(fields.next, range):set_text(label .. " (validates next)")
    else
        item = self.tree:add(range, label)
    end
    self:under(item, read)
end

-- Calls read() with the limit set after the next length bytes, and notes any that it leaves.
function Reader:within(length, what, read, ...)
    self:need(length, what)
    local outer = self.limit

    self.limit = self.at + length
    local result = read(self, ...)
    if self:left() > 0 then
        self:note("invalid", ("%s has %d bytes too many"):format(what, self:left()))
        self:pass(self:left(), what)
    end
    self.limit = outer
    return result
end

-- Calls read(), and returns false if it stopped early. Any error but STOP is a bug.
function Reader:try(read, ...)
    local done, thrown = pcall(read, self, ...)

    if not done and thrown ~= STOP then
        error(thrown, 0)
    end
    return done
end

---------------------------------------------------------------------------------------------------
-- What each family has between the common header and the payload

local HEADERS = {}

-- Whatever the protocol, the payload is the end of the packet, and so the header is the rest.
function HEADERS.unknown(r, packet)
    r:need(packet.payload_len, "The payload")
    r:take("unknown_header", r:left() - packet.payload_len)
end

function HEADERS.epic(r, packet, protocol)
    if protocol.level >= 1 then
        r:take_stamp("stamp")
    end
    if protocol.level >= 2 then
        r:take("epic.v_sd")
    end
    for _, name in ipairs({ "src_node", "src_host", "dest_node", "dest_host" }) do
        r:take("epic." .. name)
    end
    local ts_path = r:pass(4, "TS_path")

    r.tree:add(fields["epic.ts_path"], ts_path, NSTime.new(ts_path:uint(), 0))
    for i = 1, packet.hops do
        r:hop(packet, i, "Hop %d", protocol.level == 0 and 9 or 11, function()
            local expiry, item = r:take("epic.expiry")

            derive(item, "epic.valid_before", NSTime.new(ts_path:uint() + 2 * expiry, 0))
            r:take("epic.ingress")
            r:take("epic.egress")
            if protocol.level >= 1 then
                r:take("epic.s")
            end
            r:take("epic.v")
        end)
    end
end

function HEADERS.opt(r, packet, protocol)
    local tag_length = protocol.tag and 16 or 0

    r:take_stamp("stamp")
    r:take("data_hash")
    r:take("session_id")
    for _, name in ipairs(protocol.front) do
        r:take(name)
    end
    if packet.full_binding then
        r:take("data_hash_tail")
        r:take("opt.receiver")
    end
    if protocol.tag == "opt.ov" then
        tag_length = r:take("opt.ov_len")
        if tag_length < 2 or tag_length > 16 then
            r:stop("invalid", "An OV must have 2 to 16 bytes")
        end
    end
    for i = 1, packet.hops - 1 do
        r:hop(packet, i, "Hop %d", 2 + tag_length, function()
            r:take("opt.egress")
            if protocol.tag then
                r:take(protocol.tag, tag_length)
            end
        end)
    end
    if protocol.last then
        r:hop(packet, packet.hops, "Hop %d", 16, function()
            r:take(protocol.last)
        end)
    end
end

function HEADERS.icing(r, packet)
    r:take_stamp("stamp")
    for i = 1, packet.hops do
        r:hop(packet, i, "Verifier %d", 18, function()
            r:take("icing.expire")
            r:take("icing.proofs")
            r:take("icing.hardener")
        end)
    end
    if packet.kind == ERROR then
        r:hop(packet, 0, "Verifier %d", 12, function()
            r:take("icing.v_0")
        end)
    end
    for i = 0, packet.hops do
        r:hop(packet, i, "Node %d", 24, function()
            r:take("icing.id")
            local _, item, tag = r:take("icing.tag")

            if i > 0 then -- the sender's tag is the path's number, and has no parts
                item:add(fields["icing.block"], tag(0, 2))
                item:add(fields["icing.egress"], tag(2, 2))
            end
        end)
    end
end

-- The length of a share of 16 bytes, by GroupSize.
local SHARES = { [1] = 16, [2] = 8, [4] = 4, [8] = 2, [16] = 1 }

function HEADERS.symphony(r, packet, protocol)
    r:take("session_id")
    local tag = r:take("symphony.group_tag")
    local size = r:take("symphony.group_size")
    local order = r:take("symphony.order_tag")
    local share = SHARES[size] or r:stop("invalid", "GroupSize must be 1, 2, 4, 8 or 16")
    local sigma_length = protocol.regroups and 16 or share

    r:expect(order < size, "OrderTag must be below GroupSize")
    packet.info = ("%s, group 0x%08x (%d of %d)"):format(packet.info, tag, order + 1, size)
    if protocol.regroups then
        r:expect(r:take("symphony.former") < packet.hop, "The former must be an earlier node")
    end
    if protocol.regroups or order == 0 then
        r:take_stamp("stamp")
    end
    r:take("data_hash", 2 * sigma_length)
    r:take("symphony.sigma", sigma_length)
    for i = 1, packet.hops do
        r:hop(packet, i, "Hop %d", share, function()
            r:take("symphony.v", share)
        end)
    end
    if protocol.regroups then
        r:take_stamp("symphony.original_stamp")
        r:take("symphony.epsilon")
    end
end

-- Returns whether the inner IP packet starts skip bytes ahead, or nil if that cannot be told.
local function starts_inner(r, packet, skip)
    if packet.kind ~= DATA or r.at + skip + 6 > r.captured then
        return nil
    end
    local start = r.tvb(r.at + skip, 6)
    local version = start:bitfield(0, 4)

    return version == 4 and start(2, 2):uint() == packet.payload_len
        or version == 6 and start(4, 2):uint() + 40 == packet.payload_len
end

-- Returns the form of an Atomos proof, which no field states. The inner packet shows where the
-- proof ends, and so does the payload's length if the packet is whole and has no trailer.
local function form_of_proof(r, packet, forms)
    local room, best, sure = r:left() - packet.payload_len, forms[1], false

    for _, form in ipairs(forms) do
        local length = form[1] + form[2] + form[3]
        local inner = starts_inner(r, packet, length)

        if inner then
            return form
        elseif length <= room then
            best, sure = form, length == room and inner == nil
        end
    end
    if not sure then
        r:note("guessed", "Nothing shows where the proof ends, so its size is a guess")
    end
    return best
end

function HEADERS.atomos(r, packet, protocol)
    r:take_stamp("stamp")
    r:take("data_hash")
    r:take("session_id")
    if packet.full_binding then
        r:take("data_hash_tail")
    end
    local form = form_of_proof(r, packet, protocol.forms)

    derive(r.tree, protocol.forms.size, form.bits)
    for i, name in ipairs(protocol.forms.parts) do
        r:take(name, form[i])
    end
end

local function read_control_header(r, packet)
    r:take_stamp("stamp", true)
    packet.message_id = r:take("control.message_id"):uint64():tohex():lower()
    packet.sender = r:take("control.sender")
    packet.message_len = r:take("control.message_len")
    packet.piece = r:take("control.piece")
    packet.pieces = r:take("control.pieces")
    packet.info = ("control from node %d"):format(packet.sender)
    r:take("control.payload_hash")
    r:take("control.mac")
end

---------------------------------------------------------------------------------------------------
-- Messages of set-up

local function read_option(r, protocol)
    local range = r:pass(5, "Option")
    local place, value = range(0, 1):uint(), range(1, 4):uint()
    local option = (protocol.options or {})[place] or { ("option %d"):format(place) }
    local word = (option.words or {})[value + 1] or value
    local item = r.tree:add(fields["charter.option"], range, ("%s=%s"):format(option[1], word))

    item:add(fields["charter.option.place"], range(0, 1))
    item:add(fields["charter.option.value"], range(1, 4))
end

local function read_nanoseconds(r, name)
    local time = r:pass(8, "Time")
    local nanoseconds, second = time:uint64(), 1000000000

    r.tree:add(fields[name], time,
        NSTime.new((nanoseconds / second):tonumber(), (nanoseconds % second):lower()))
end

local function read_charter(r)
    local charter = { nodes = {} }

    read_nanoseconds(r, "charter.time")
    r:take("charter.epoch")
    charter.purpose = r:take_named("charter.purpose")
    local _, item, flags = r:take("charter.flags")

    item:add(fields["charter.backup"], flags)
    item:add(fields["charter.version"], flags, 1 + flags:bitfield(0, 4))
    charter.protocol = protocol_with((r:take_named("charter.protocol")))
    charter.hops = r:take("charter.hops")
    r:expect(charter.hops >= 1 and charter.hops <= MAX_HOPS, "A path must have 1 to 32 hops")
    r:take("charter.digest")
    charter.name = r:take_text("charter.name")
    for i = 0, charter.hops do
        charter.nodes[i] = r:take("charter.node")
    end
    if charter.protocol.family == "icing" then
        for _ = 0, charter.hops do
            r:take("charter.block")
        end
    end
    for _ = 1, r:take("charter.options") do
        read_option(r, charter.protocol)
    end
    r:take("charter.signature")
    return charter
end

-- Returns the id of the node that made an entry. A request's entries start at the end that asks,
-- and an answer's start where the request turned back.
local function author_of(charter, step, entry)
    local reach = charter.purpose == SESSION and charter.hops or charter.hops - 1
    local distance = step == REQUEST and entry or reach - entry

    return charter.nodes[charter.purpose == DESTINATIONS_AUDIT and charter.hops - distance
        or distance]
end

local function read_entry(r, author)
    if not author then
        r:stop("invalid", "There are more entries than nodes")
    end
    r.tree:append_text((" of node %d"):format(author))
    derive(r.tree, "entry.node", author)
    r:take_counted("entry.forward")
    r:take_counted("entry.reverse")
    r:take_counted("entry.sealed")
    r:take("entry.signature")
end

local function read_refusal(r)
    local node = r:take("refusal.node")

    r:take_named("refusal.cause")
    local words = ("by node %d: %s"):format(node, r:take_text("refusal.reason"))

    r:note("failure", "Refusal " .. words)
    r:take("refusal.signature")
    return words
end

local function read_message(r, packet)
    local step, step_name = r:take_named("message.step")

    packet.detail = step_name
    if not STEPS[step] or step > REFUSAL then
        return r:pass(r:left(), "Message")
    end
    local length = r:pass(2, "Charter"):uint()
    local charter = r:group("charter", r.within, length, "The charter", read_charter)

    packet.detail = ("%s for '%s' (%s%s)"):format(step_name, charter.name, charter.protocol[1],
        charter.purpose == SESSION and "" or ", audit")
    if step == REFUSAL then
        packet.detail = packet.detail .. " " .. r:group("refusal", read_refusal)
        return
    end
    local entry = 0

    while r:left() > 0 do
        r:group("entry", read_entry, author_of(charter, step, entry))
        entry = entry + 1
    end
end

-- The messages that have several pieces. Wireshark's first pass over a capture fills this table.
local messages = {}

function pathval.init()
    messages = {}
end

-- Keeps a piece, and returns what is known of its message. The first copy of each piece counts.
local function collect(packet, bytes)
    local pinfo = packet.pinfo
    local key = table.concat(
        { packet.sender, packet.message_id, packet.message_len, packet.pieces }, " ")
    local message = messages[key] or { parts = {}, frames = {}, missing = packet.pieces }
    local index = packet.piece + 1

    if not pinfo.visited and not pinfo.in_error_pkt and not message.parts[index] then
        messages[key] = message
        message.parts[index], message.frames[index] = bytes, pinfo.number
        message.missing = message.missing - 1
        if message.missing == 0 then
            message.whole_in = pinfo.number
        end
    end
    return message
end

-- Returns whether a piece's index and length agree with its message's length and count of pieces.
local function is_in_place(packet)
    local length, pieces = packet.message_len, packet.pieces
    local usual = math.ceil(length / pieces)

    return length <= MAX_MESSAGE and pieces <= MAX_PIECES and packet.piece < pieces
        and packet.payload_len > 0
        and packet.payload_len == math.min(usual, length - packet.piece * usual)
end

local function read_piece_of_several(r, packet)
    packet.detail = ("piece %d of %d of message 0x%s"):format(packet.piece + 1, packet.pieces,
        packet.message_id)
    local piece = r:pass(r:left(), "Piece")
    local message = collect(packet, r.tvb:raw(piece:offset(), piece:len()))

    if message.whole_in == packet.pinfo.number then
        local whole = ByteArray.new(table.concat(message.parts), true):tvb("Reassembled message")
        local reader = new_reader(whole, r.tree)

        for _, frame in ipairs(message.frames) do
            derive(r.tree, "control.piece_in", frame)
        end
        reader:try(reader.group, "message", reader.within, whole:len(), "The message",
            read_message, packet)
        r.stopped = reader.stopped
    elseif message.whole_in then
        derive(r.tree, "control.reassembled_in", message.whole_in)
    end
end

---------------------------------------------------------------------------------------------------
-- Readers for the payload of each kind but data. Each puts its Info text in packet.detail.

local PAYLOADS = {}

local DRAIN_NOTICE = 16
local HELLOS = { "hello, question", "hello, answer" }

PAYLOADS[CONTROL] = function(r, packet)
    if packet.pieces == 0 and HELLOS[packet.piece] then
        packet.detail = HELLOS[packet.piece]
        r:take("hello.received")
        r:take("hello.cookie")
    elseif packet.pieces == 0 and packet.piece == DRAIN_NOTICE then
        packet.detail = "drain notice of node " .. r:take("drain.router")
        r:take("drain.time_ns")
        r:take("drain.draining")
        r:take("drain.signature")
    elseif packet.pieces == 0 then
        packet.detail = "acknowledgment of message 0x" .. packet.message_id
    elseif packet.pieces == 1 and packet.piece + packet.message_len + packet.payload_len == 0 then
        packet.detail = "empty message 0x" .. packet.message_id
    elseif not is_in_place(packet) then
        r:stop("invalid", "The piece does not fit its message")
    elseif packet.pieces == 1 then
        r:group("message", read_message, packet)
    else
        read_piece_of_several(r, packet)
    end
end

local function read_receipt(r, proof_length)
    r:take_stamp("receipt.stamp")
    local flags, item, range = r:take("receipt.flags")
    local failed = flags % 2

    item:add(fields["receipt.failed"], range)
    if failed == 1 then
        r:note("failure", "The packet was dropped, since its end-to-end proof failed")
    end
    r:take("receipt.proof", proof_length)
    return failed
end

PAYLOADS[CONFIRMATION] = function(r, packet)
    local proof_length = packet.protocol.family == "epic" and 3 * packet.hops or 16
    local count, failed = 0, 0

    while r:left() > 0 do
        count, failed = count + 1, failed + r:group("receipt", read_receipt, proof_length)
    end
    packet.detail = ("confirmation of %d packet%s"):format(count, count == 1 and "" or "s")
    if failed > 0 then
        packet.detail = ("%s, %d failed"):format(packet.detail, failed)
    end
end

PAYLOADS[ERROR] = function(r, packet)
    local index = r:take("icing.error.index")
    local _, cause = r:take_named("icing.error.cause")

    packet.detail = ("error from hop %d: %s"):format(index, cause)
    r:note("failure", ("Hop %d dropped a packet as %s"):format(index, cause))
    r:take("icing.error.hash")
end

local PROBE_TAG_LEN = 57 -- with the fields between the value and the tag
local PROBE_NUMBERS = {
    "fallback", "length", "serial", "source_sent", "destination_delivered", "destination_sent",
    "rtt_us", "interval_ms", "mtu", "health",
}

PAYLOADS[PROBE] = function(r, packet)
    local _, name = r:take_named("probe.type")

    packet.detail = "probe, " .. name
    r:take("probe.value")
    if name == "request" then
        r:take("probe.sealed", r:left())
    elseif name == "measurement" then
        r:pass(r:left(), "Message")
    elseif r:left() >= PROBE_TAG_LEN then
        read_nanoseconds(r, "probe.time")
        for _, field in ipairs(PROBE_NUMBERS) do
            r:take("probe." .. field)
        end
        r:take("probe.tag")
        if r:left() > 0 then
            r:take("probe.padding", r:left())
        end
    end
end

---------------------------------------------------------------------------------------------------
-- A whole packet

local function has_kind(protocol, kind)
    return kind == DATA or kind == PROBE or kind == CONFIRMATION and protocol.confirms
        or kind == ERROR and protocol.family == "icing"
        or kind ~= CONTROL and protocol.family == "unknown"
end

local function read_common_header(r, packet)
    if r:take("version") ~= VERSION then
        r:stop("unknown", "Only version 1 is known")
    end
    local number, kind = r:take("protocol"), r:take("kind")
    local flags, _, range = r:take("flags")

    r.tree:add(fields.epoch_bits, range)
    packet.protocol, packet.kind = protocol_with(number), kind
    local has_binding = packet.protocol.has_binding

    packet.full_binding = has_binding and flags % 32 >= 16
    r:expect(flags < (has_binding and 32 or 16) or not PROTOCOL_NAMES[number],
        "The protocol has no such flag")
    packet.hop, packet.hops = r:take("hop"), r:take("hops")
    packet.payload_len = r:take("payload_len")
    if not PROTOCOL_NAMES[number] then
        r:note("unknown", "The protocol is unknown, so its own header is shown as bytes")
    end
    if not KINDS[kind] then
        r:stop("unknown", "The kind is unknown")
    elseif number == 0 and kind == CONTROL then
        packet.info = "control"
        r:expect(flags + packet.hop + packet.hops == 0, "A control packet has no epoch or hops")
        return
    elseif number == 0 or not has_kind(packet.protocol, kind) then
        r:stop("invalid", ("Protocol %s has no kind %s"):format(PROTOCOL_NAMES[number],
            KINDS[kind]))
    end
    packet.info = ("%s, hop %d of %d"):format(packet.protocol[1], packet.hop, packet.hops)
    if packet.hops < 1 or packet.hops > MAX_HOPS then
        r:stop("invalid", "A path must have 1 to 32 hops")
    end
    r:expect(packet.hop <= packet.hops and (packet.hop > 0 or kind == ERROR),
        "No such hop can validate next")
end

local IP_DISSECTORS = { [4] = Dissector.get("ip"), [6] = Dissector.get("ipv6") }

local function read_packet(r, packet)
    read_common_header(r, packet)
    if packet.kind == CONTROL then
        read_control_header(r, packet)
    else
        HEADERS[packet.protocol.family](r, packet, packet.protocol)
    end
    derive(r.tree, "header_len", r.at)

    local payload = r:ahead(packet.payload_len)

    if payload:len() > 0 then
        r.tree:add(fields.payload, payload)
    end
    if packet.kind == DATA then
        -- Even the start of an inner packet is worth showing.
        packet.inner = payload
        packet.ip = payload:len() > 0 and IP_DISSECTORS[payload(0, 1):bitfield(0, 4)]
        r.tree:set_len(r.at)
        r:pass(packet.payload_len, "The payload")
        r:expect(packet.ip, "The payload is no IPv4 or IPv6 packet")
    elseif packet.protocol.family == "unknown"
        and (packet.kind == CONFIRMATION or packet.kind == ERROR) then
        packet.detail = KINDS[packet.kind]
        r:pass(packet.payload_len, "The payload")
    else
        r:within(packet.payload_len, "The payload", PAYLOADS[packet.kind], packet)
        r.tree:set_len(r.at)
    end
    r:take("trailer", r.captured - r.at)
end

local nesting = 0

-- Passes the inner packet to Wireshark's dissector of IPv4 or IPv6.
local function hand_on(packet, item, root)
    if nesting >= MAX_NESTING then
        item:add_proto_expert_info(experts.undecoded, "The packets are nested too deeply")
        return
    end
    -- Wireshark turns a fault that it finds in the inner packet into an error of Lua.
    nesting = nesting + 1
    local done = pcall(packet.ip.call, packet.ip, packet.inner:tvb(), packet.pinfo, root)

    nesting = nesting - 1
    if not done then
        item:add_proto_expert_info(experts.undecoded)
    end
end

function pathval.dissector(tvb, pinfo, root)
    local item = root:add(pathval, tvb())
    local r, packet = new_reader(tvb, item), { pinfo = pinfo, info = "pathval" }

    r:try(read_packet, packet)
    local summary = packet.info .. (packet.detail and ": " .. packet.detail or "")

    if r.stopped then
        summary = ("%s [%s]"):format(summary, (r.stopped:gsub("_", " ")))
    end
    item:append_text(", " .. summary)
    pinfo.cols.protocol:set("pathval")
    pinfo.cols.info:set(summary)
    if packet.ip then
        pinfo.cols.info:append(": ")
        pinfo.cols.info:fence()
        hand_on(packet, item, root)
    end
    return tvb:len()
end

---------------------------------------------------------------------------------------------------
-- Links

local udp, udp_ports = DissectorTable.get("udp.port"), tostring(UDP_PORT)

pathval.prefs.udp_ports = Pref.range("UDP ports", udp_ports, "The udp_port of the links", 65535)

function pathval.prefs_changed()
    if udp_ports ~= "" then
        udp:remove(udp_ports, pathval)
    end
    udp_ports = pathval.prefs.udp_ports
    if udp_ports ~= "" then
        udp:add(udp_ports, pathval)
    end
end

udp:add(UDP_PORT, pathval)
DissectorTable.get("ip.proto"):add(IP_PROTOCOL, pathval)
DissectorTable.get("ethertype"):add(ETHERTYPE, pathval)
