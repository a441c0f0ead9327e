/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the pathval packet in a captured frame, and turns its header fields into JSON. */
#include <stdlib.h>

#include "apps/pvctl/dissect.h"
#include "capture/link_type.h"
#include "dataplane/net/underlay.h"
#include "inband/hello.h"
#include "protocols/list.h"
#include "util/cursor.h"
#include "util/parse.h"

static void set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_string(text));
}

static void set_number(json_t *object, const char *key, uint64_t number)
{
	json_object_set_new(object, key, json_integer((json_int_t)(number & INT64_MAX)));
}

static json_t *hex_of(struct pv_span bytes)
{
	char *text = malloc(2 * bytes.len + 1);
	json_t *json = NULL;

	if (text != NULL)
		json = json_string(sodium_bin2hex(text, 2 * bytes.len + 1, bytes.data, bytes.len));
	free(text);
	return json;
}

/* Adds a field to the packet's JSON, under "by_hop" if it belongs to a hop and else "fields". */
static void show_field(const struct pv_fields *fields, const char *name, enum pv_field_form form,
		       struct pv_span value)
{
	json_t *packet = fields->context, *hops = json_object_get(packet, "by_hop");
	json_t *object = json_object_get(packet, "fields");
	struct pv_reader in = { value, false };
	char key[PV_NAME_SIZE];

	if (fields->hop != PV_NO_HOP) {
		snprintf(key, sizeof(key), "%d", fields->hop);
		if (json_object_get(hops, key) == NULL)
			json_object_set_new(hops, key, json_object());
		object = json_object_get(hops, key);
	}
	if (form == PV_FIELD_NUMBER)
		set_number(object, name, pv_read_number(&in, value.len));
	else
		json_object_set_new(object, name, hex_of(value));
	if (form == PV_FIELD_STAMP) {
		snprintf(key, sizeof(key), "%s_ns", name);
		set_number(object, key, pv_stamp_time(pv_read_number(&in, sizeof(pv_be64))));
	}
}

/* Decodes the header of a piece, which is one fragment of a control message. */
static void dissect_piece(struct pv_fields *fields)
{
	pv_fields_take(fields, "stamp", PV_FIELD_STAMP, sizeof(pv_be64));
	pv_fields_take(fields, "message_id", PV_FIELD_BYTES, sizeof(pv_be64));
	pv_fields_take(fields, "sender", PV_FIELD_NUMBER, sizeof(pv_be32));
	pv_fields_take(fields, "message_len", PV_FIELD_NUMBER, sizeof(pv_be16));
	pv_fields_take(fields, "piece", PV_FIELD_NUMBER, 1);
	pv_fields_take(fields, "pieces", PV_FIELD_NUMBER, 1);
	pv_fields_take(fields, "payload_hash", PV_FIELD_BYTES, PV_BLOCK_LEN);
	pv_fields_take(fields, "mac", PV_FIELD_BYTES, PV_BLOCK_LEN);
}

/* Decodes the payload of a hello, which is what @fields have left. */
static void dissect_hello(json_t *packet, const struct pv_hello *hello, struct pv_fields fields)
{
	if (hello == NULL || hello->piece.index > PV_HELLO_ANSWER)
		return;
	set_text(packet, "hello", hello->piece.index == PV_HELLO_QUESTION ? "question" : "answer");
	pv_fields_take(&fields, "received", PV_FIELD_STAMP, sizeof(hello->received));
	pv_fields_take(&fields, "cookie", PV_FIELD_BYTES, sizeof(hello->cookie));
}

/* Parses @bytes into @ip, and adds the addresses to @object. Returns false if they are not IP. */
static bool dissect_ip(json_t *object, struct pv_span bytes, uint16_t type, struct pv_ip *ip)
{
	char text[PV_ADDRESS_TEXT_SIZE];
	struct pv_address address;

	if (pv_ip_read(bytes.data, bytes.len, type, ip) != PV_FORWARD)
		return false;
	address = pv_ip_source(ip);
	set_text(object, "from", pv_format_address(text, &address));
	address = pv_ip_destination(ip);
	set_text(object, "to", pv_format_address(text, &address));
	set_number(object, "ip_protocol", ip->protocol);
	return true;
}

static void dissect_payload(json_t *packet, const struct pv_header *header, struct pv_span payload)
{
	json_t *inner = json_object();
	struct pv_ip ip;

	if (header->kind == PV_KIND_DATA && payload.len != 0 &&
	    dissect_ip(inner, payload, pv_ether_type_of(payload.data), &ip))
		json_object_set(packet, "inner", inner);
	else
		json_object_set_new(packet, "payload", hex_of(payload));
	json_decref(inner);
}

/* Adds the pathval header and payload to @packet. Returns why they are malformed, or NULL. */
static const char *dissect_pathval(json_t *packet, struct pv_span bytes)
{
	static const char *const kinds[PV_KINDS] = { "data", "control", "confirmation", "error",
						     "probe" };
	const struct pv_header *header = (const struct pv_header *)bytes.data;
	struct pv_fields fields = {
		.common = header, .hop = PV_NO_HOP, .show = show_field, .context = packet
	};
	const struct pv_protocol *protocol;
	size_t payload_len;

	if (bytes.len < sizeof(*header))
		return "it ends inside the common header";
	protocol = pv_protocol_with_id(header->protocol);
	payload_len = pv_get16(&header->payload_len);
	if (header->version != PV_WIRE_VERSION || header->kind >= PV_KINDS ||
	    (header->kind == PV_KIND_CONTROL ? header->protocol != 0 : protocol == NULL))
		return "its version, protocol or kind is unknown";
	json_object_update_new(packet,
			       json_pack("{s:s?, s:s, s:i, s:i, s:i, s:i, s:{}, s:{}}", "protocol",
					 protocol != NULL ? protocol->name : NULL, "kind",
					 kinds[header->kind], "flags", header->flags, "hop",
					 header->hop, "hops", header->hops, "payload_len",
					 (int)payload_len, "fields", "by_hop"));
	if (protocol != NULL && header->hops - 1U >= PV_MAX_HOPS)
		return "its number of hops is impossible";
	fields.left = (struct pv_span){ bytes.data + sizeof(*header), bytes.len - sizeof(*header) };
	if (protocol != NULL)
		protocol->format.dissect(protocol, &fields);
	else
		dissect_piece(&fields);
	if (fields.cut || fields.left.len < payload_len)
		return "its lengths do not add up";
	dissect_hello(packet, pv_hello_in(bytes), fields);
	dissect_payload(packet, header, (struct pv_span){ fields.left.data, payload_len });
	return NULL;
}

/* Cuts @bytes down to a pathval packet. Returns false if they hold none. */
static bool find_pathval(json_t *packet, struct pv_span *bytes, uint16_t type,
			 const struct udp_ports *ports)
{
	struct pv_reader in;
	struct pv_ip ip;
	uint64_t port;

	if (type == PV_ETHER_TYPE)
		return true;
	if (!dissect_ip(packet, *bytes, type, &ip) || (ip.fragment & PV_IPV4_FRAGMENT) != 0)
		return false;
	in = (struct pv_reader){ { bytes->data, PV_MIN(bytes->len, ip.len) }, false };
	pv_read_bytes(&in, ip.header_len);
	if (ip.protocol == IPPROTO_UDP) {
		port = pv_read_number(&in, 4) & UINT16_MAX;
		pv_read_bytes(&in, 4);
		if (!(ports->bits[port / 8] >> port % 8 & 1))
			return false;
	}
	*bytes = in.left;
	return !in.failed && (ip.protocol == IPPROTO_UDP || ip.protocol == PV_IP_PROTOCOL);
}

json_t *dissect_record(const struct pv_capture_record *record, const struct udp_ports *ports)
{
	json_t *packet = json_object();
	const char *malformed;
	struct pv_span bytes;
	uint16_t type;

	set_number(packet, "time_ns", record->time_ns);
	set_number(packet, "bytes", record->bytes.len);
	if (!pv_capture_contents(record, &bytes, &type) ||
	    !find_pathval(packet, &bytes, type, ports))
		return packet;
	malformed = dissect_pathval(packet, bytes);
	if (malformed != NULL)
		set_text(packet, "malformed", malformed);
	return packet;
}
