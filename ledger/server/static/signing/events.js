// Signing one event: an in-toto Statement in a DSSE envelope, with its words in a salted blob.

import { base64, hex, joined, sha256, utf8 } from "./bytes.js";

const PAYLOAD_TYPE = "application/vnd.in-toto+json";

const random = () => hex(crypto.getRandomValues(new Uint8Array(16)));
const digestOf = async (bytes) => `sha256:${hex(await sha256(bytes))}`;

// RFC 8785 is JSON.stringify with sorted keys.
const canonical = (value) =>
  utf8(
    JSON.stringify(value, (_, item) =>
      item?.constructor === Object
        ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
        : item,
    ),
  );

// Gives the event's id, its run, and the request that appends it.
export async function signEvent(key, ledger, type, body, words) {
  const blob = canonical({ salt: random(), ...words });
  const digest = await digestOf(blob);
  const payload = canonical({
    _type: "https://in-toto.io/Statement/v1",
    subject: [{ digest: { sha256: body.run.slice("sha256:".length) } }],
    predicateType: `urn:kernel-ledger:${type}:v1`,
    predicate: {
      ledger,
      signer: key.public,
      nonce: random(),
      body: { ...body, text: { digest, size: blob.length, visibility: "public" } },
    },
  });
  const frame = utf8(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `);
  const message = joined(frame, payload);
  const signature = { keyid: key.fingerprint, sig: base64(await key.sign(message)) };
  const envelope = { payloadType: PAYLOAD_TYPE, payload: base64(payload), signatures: [signature] };
  return {
    id: await digestOf(message),
    run: body.run,
    request: { events: [envelope], blobs: { [digest]: base64(blob) } },
  };
}
